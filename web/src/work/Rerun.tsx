import { Button, Group, Stack, Text } from "@mantine/core";
import { IconPencil, IconRefresh } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { CONFIRM_TOKENS, get, post, route } from "../api/client";
import { useAction } from "../api/queries";
import { StepEditor } from "../gates/StepEditor";
import { plural, usageLine } from "../parts/format";
import { Problem } from "../parts/Problem";
import type { Plan } from "../run/events";
import { inExportedPlan } from "../run/steps";
import { useOpenRun } from "../run/useRun";
import type { PlanStep, Step } from "../run/view";
import { goTo } from "../shell/place";

type EditedPlan = Partial<Omit<Plan, "steps">> & { steps: PlanStep[] };

/** Starts a run with the same goal, which keeps this one's finished work. */
function useRerun() {
  const { id, run, showStep } = useOpenRun();
  return useAction(async (changes: { plan?: EditedPlan; redo?: string[] }) => {
    const body = { ...changes, confirm_tokens: CONFIRM_TOKENS };
    const { run_id } = await (await post(route("runs", id, "rerun"), body)).json();
    showStep("");
    if (!run.conversation) goTo({ run: run_id });
  });
}

/** For a run that has ended: a way to run it again, and what it saved by reuse itself. */
export function RunAgain({ children }: { children?: ReactNode }) {
  const { run } = useOpenRun();
  const rerun = useRerun();
  const steps = [...run.steps.values()];
  // A later plan took care of a step that failed, but not of the items of a result that it kept.
  const standing = steps.filter(({ round, planned }) => planned.item || round === run.rounds.at(-1)?.number);
  const failed = standing.some(
    ({ state, table }) => state === "failed" || table?.coverage?.failed || table?.coverage?.lost,
  );
  const reused = steps.filter((step) => step.reused).length;
  const facts = [
    reused > 0 && `Reused ${reused} of ${plural(steps.length, "step")}`,
    run.saved.calls > 0 && `Saved ${usageLine(run.saved)}`,
  ];
  return (
    <>
      <Group gap={8}>
        <Button
          size="compact-xs"
          variant="default"
          leftSection={<IconRefresh size={13} />}
          title="Only what failed or has changed is done again"
          loading={rerun.isPending}
          onClick={({ detail }) => detail < 2 && rerun.mutate({})}
        >
          {failed ? "Retry failed" : "Run again"}
        </Button>
        {children}
        <span className="figures">{facts.filter(Boolean).join(" · ")}</span>
      </Group>
      <Problem text={rerun.error?.message} />
    </>
  );
}

/** An exported plan leaves defaults out, and has arguments as objects. */
async function planOf(runId: string, round?: number): Promise<EditedPlan> {
  const plan = await get<EditedPlan>(route("runs", runId, "plan") + (round ? `?round=${round}` : ""));
  const steps = plan.steps.map((step) => ({
    ...step,
    dependencies: step.dependencies ?? [],
    tool_arguments:
      typeof step.tool_arguments === "object" ? JSON.stringify(step.tool_arguments) : step.tool_arguments,
  }));
  return { ...plan, steps };
}

export function RunFromHere({ step }: { step: Step }) {
  const [editing, setEditing] = useState(false);
  if (editing) return <Editor step={step} onClose={() => setEditing(false)} />;
  return (
    <Button
      size="xs"
      variant="default"
      mr="auto"
      leftSection={<IconPencil size={14} />}
      onClick={() => setEditing(true)}
    >
      Edit and run from here
    </Button>
  );
}

function Editor({ step, onClose }: { step: Step; onClose: () => void }) {
  const { id, run } = useOpenRun();
  const { round, id: stepId } = inExportedPlan(run, step);
  const { data: plan, error } = useQuery({ queryKey: ["plan", id, round], queryFn: () => planOf(id, round) });
  const [edited, setEdited] = useState<PlanStep>();
  const rerun = useRerun();
  if (!plan) return <Problem text={error?.message} />;

  const ids = plan.steps.map((each) => each.id);
  const own = plan.steps.find((each) => each.id === stepId);
  if (!own)
    return <Problem color="yellow" text="A follow-up replaced this step. Edit one of the later plan's." />;
  const shown = edited ?? own;
  const steps = plan.steps.map((each) => (each === own ? shown : each));
  return (
    <Stack component="section" aria-label="Edit and run from here" className="card" gap={6} p="sm" w="100%">
      <StepEditor step={shown} original={own} ids={ids} onChange={setEdited} />
      <Text size="xs" c="dimmed">
        This step runs anew, with its side effects. So does any later one whose inputs then differ.
        {round && round < (run.rounds.at(-1)?.number ?? 0) && " The new run starts from this round's plan."}
      </Text>
      <Group gap={8}>
        <Button
          size="xs"
          loading={rerun.isPending}
          onClick={() => rerun.mutate({ plan: { ...plan, steps }, redo: [own.id] })}
        >
          Run from here
        </Button>
        <Button size="xs" variant="default" onClick={onClose}>
          Cancel
        </Button>
      </Group>
      <Problem text={rerun.error?.message} />
    </Stack>
  );
}
