// The view of a run whose plan the user is editing, so that the graph shows what would be approved.

import { produce } from "immer";
import type { Approval } from "./events";
import { addStep } from "./fold";
import { topSteps } from "./steps";
import type { PlanStep, RunView } from "./view";

export function planUnderReview({ done, exchanges }: RunView): Approval | undefined {
  const open = exchanges.flatMap((each) => (each.kind === "gate" && !each.answer ? each.asked : []));
  return done ? undefined : open.find(({ kind }) => kind === "plan");
}

export function withEditedPlan(view: RunView, round: number, steps: PlanStep[]): RunView {
  const ids = new Set(steps.map(({ id }) => id));
  const kept = topSteps(view).filter((step) => step.round < round && step.state === "completed");
  const roundOf = (need: string, { id }: PlanStep) =>
    ids.has(need) && need !== id ? round : (kept.findLast((step) => step.id === need)?.round ?? round);

  return produce(view, (run) => {
    for (const { key, planned } of topSteps(view, round)) if (planned.kind === "task") run.steps.delete(key);
    for (const step of steps) {
      const dependency_rounds = step.dependencies.map((need) => roundOf(need, step));
      addStep(run, { ...step, step_id: step.id, round, kind: "task", repetition: 0, dependency_rounds });
    }
  });
}
