// Questions that the page asks about a run's steps.

import type { Interval } from "./events";
import { type RunView, type Step, type StepState, stepKey } from "./view";

export const topSteps = (run: RunView, round?: number) =>
  [...run.steps.values()].filter((step) => !step.parent && (round === undefined || step.round === round));

const families = new WeakMap<RunView["steps"], Map<string | undefined, Step[]>>();

/** A fan-out's items, or a sub-plan's steps. */
export function childrenOf(run: RunView, parent: Step): Step[] {
  if (!families.has(run.steps))
    families.set(
      run.steps,
      Map.groupBy(run.steps.values(), (step) => step.parent),
    );
  return families.get(run.steps)?.get(parent.key) ?? [];
}

export const inputsOf = (run: RunView, step: Step) => step.needs.flatMap((key) => run.steps.get(key) ?? []);

/** Steps of earlier rounds whose results these steps use. */
export function keptBy(run: RunView, steps: Step[]): Step[] {
  return [
    ...new Set(steps.flatMap((step) => inputsOf(run, step).filter((input) => input.round < step.round))),
  ];
}

export const tableSteps = (run: RunView) => [...run.steps.values()].filter((step) => step.table);

export const countIn = (steps: Step[], state: StepState) =>
  steps.filter((step) => step.state === state).length;

/** The steps that the server names by round and id. */
export const stepsAt = (run: RunView, references: Interval["step"][]) =>
  references.flatMap((reference) => run.steps.get(stepKey(...reference)) ?? []);

/** Its time at work, without its waits for the user or a slot. */
export const secondsOf = ({ seconds = 0, since }: Step, clock: number) =>
  seconds + (clock - (since ?? clock));

/**
 * The round whose exported plan has this step, and its id there. The last plan has the earlier results too, and
 * renames one whose id was used again. A step that did not complete is only in its own round's plan.
 */
export function inExportedPlan(run: RunView, step: Step): { round?: number; id: string } {
  const steps = topSteps(run);
  if (step.state !== "completed") return { round: step.round, id: step.id };
  const last = Math.max(...new Set(steps.map(({ round }) => round)));
  const namesakes = steps.filter(
    ({ id, round, state }) => id === step.id && (round === last || state === "completed"),
  );
  return {
    id: namesakes.some(({ round }) => round > step.round) ? `${step.id}-round-${step.round}` : step.id,
  };
}
