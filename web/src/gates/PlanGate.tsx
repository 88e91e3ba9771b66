import { Button, Text } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { Verbatim } from "../parts/Arguments";
import { Problem } from "../parts/Problem";
import { useKept } from "../parts/useKept";
import { itemsOf, rulesOf } from "../run/rules";
import { topSteps } from "../run/steps";
import { useOpenRun } from "../run/useRun";
import type { PlanStep } from "../run/view";
import { Decide, EditButtons } from "./Decide";
import type { GateProps } from "./decision";
import { StepEditor, Warnings } from "./StepEditor";

const NO_STEPS: PlanStep[] = [];

/** What came after the step now comes after what it needed, so that the order holds. */
function without(steps: PlanStep[], removed: PlanStep): PlanStep[] {
  const inherited = (need: string) => (need === removed.id ? removed.dependencies : need);
  return steps
    .filter((step) => step !== removed)
    .map((step) => ({
      ...step,
      dependencies: [...new Set(step.dependencies.flatMap(inherited))].filter((need) => need !== step.id),
      for_each: step.for_each === removed.id ? null : step.for_each,
    }));
}

/** The steps that can never start, because they wait for each other or for one that does. */
function stuck(steps: PlanStep[]): PlanStep[] {
  const ids = new Set(steps.map(({ id }) => id));
  const waiting = steps.filter(({ id, dependencies }) =>
    dependencies.some((need) => need !== id && ids.has(need)),
  );
  return waiting.length === steps.length ? waiting : stuck(waiting);
}

function freshId(taken: string[]): string {
  let number = taken.length + 1;
  while (taken.includes(`step_${number}`)) number++;
  return `step_${number}`;
}

export function PlanGate(gate: GateProps) {
  const { run } = useOpenRun();
  const proposed = gate.asked.plan?.steps ?? NO_STEPS;
  const [steps, setSteps] = useKept(`edit:${gate.name}`, proposed);
  const [editing, setEditing] = useKept(`editing:${gate.name}`, false);
  const changed = JSON.stringify(steps) !== JSON.stringify(proposed);
  const finished = topSteps(run).filter(
    ({ round, state }) => round < gate.asked.round && state === "completed",
  );
  const ids = [...new Set([...steps, ...finished].map(({ id }) => id))];
  const cycle =
    changed &&
    stuck(steps)
      .map(({ id }) => id)
      .join(", ");
  const originalOf = (step: PlanStep) => proposed.find(({ id }) => id === step.id);

  return (
    <>
      <ol className="plan-steps">
        {steps.map((step) => (
          <li key={step.id} aria-label={step.id}>
            {editing ? (
              <StepEditor
                step={step}
                original={originalOf(step)}
                ids={ids}
                onChange={(edited) => setSteps(steps.map((other) => (other === step ? edited : other)))}
                onRemove={() => setSteps(without(steps, step))}
              />
            ) : (
              <>
                <StepPreview step={step} />
                <Warnings step={step} original={originalOf(step)} />
              </>
            )}
          </li>
        ))}
      </ol>
      {editing && (
        <Button
          size="xs"
          variant="default"
          leftSection={<IconPlus size={14} />}
          onClick={() => setSteps([...steps, { id: freshId(ids), task: "", dependencies: [] }])}
        >
          Add a step
        </Button>
      )}
      {cycle && (
        <Problem
          color="yellow"
          text={`These steps can never start, because they wait in a circle: ${cycle}.`}
        />
      )}
      <Decide
        {...gate}
        busy={gate.busy || steps.some(({ task }) => !task.trim())}
        edit={changed ? { steps } : undefined}
      >
        <EditButtons
          editing={editing}
          changed={changed}
          onEditing={setEditing}
          onUndo={() => setSteps(proposed)}
        />
      </Decide>
    </>
  );
}

function StepPreview({ step }: { step: PlanStep }) {
  const facts = [
    step.id,
    step.dependencies.length > 0 && `after ${step.dependencies.join(", ")}`,
    step.for_each && `for ${itemsOf(step)}`,
    step.tool_hint,
    step.model_hint && `${step.model_hint} model`,
  ];
  return (
    <>
      <Text size="sm" className="as-typed">
        {step.task}
      </Text>
      <div className="figures">{facts.filter(Boolean).join(" · ")}</div>
      {rulesOf(step).map(({ text }) => (
        <div key={text} className="figures">
          {text}
        </div>
      ))}
      {step.tool_arguments && <Verbatim text={step.tool_arguments} />}
    </>
  );
}
