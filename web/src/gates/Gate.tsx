import "./gates.css";
import { Text } from "@mantine/core";
import { IconArrowBackUp, IconCheck, IconHandStop, IconX } from "@tabler/icons-react";
import { post, route } from "../api/client";
import { useAction } from "../api/queries";
import { fileName } from "../parts/format";
import { Problem } from "../parts/Problem";
import type { Approval } from "../run/events";
import { useOpenRun } from "../run/useRun";
import { type Gate as GateView, stepKey } from "../run/view";
import { DoubtGate, ToolGate } from "./CallGates";
import type { Decision, GateProps } from "./Decide";
import { DocumentGate } from "./DocumentGate";
import { PlanGate } from "./PlanGate";

const KINDS: Record<Approval["kind"], { title: (asked: Approval) => string; Body: React.FC<GateProps> }> = {
  plan: { title: () => "Review the plan", Body: PlanGate },
  document: { title: ({ subject }) => `Review ${fileName(subject)}`, Body: DocumentGate },
  tool: { title: ({ tool }) => `Allow ${tool}?`, Body: ToolGate },
  in_doubt: { title: ({ tool }) => `Did ${tool} take effect?`, Body: DoubtGate },
};

const SETTLED = { rerun: "Chose to run again", done: "Marked as done", fail: "Marked as failed" };

/** A question to the user, or a line that says how it was answered. */
export function Gate({ gate: { asked, answer } }: { gate: GateView }) {
  const { id, run } = useOpenRun();
  const action = useAction((decision: Decision) =>
    post(route("runs", id, "approvals", asked.approval_id), decision),
  );
  if (answer) return <Answered asked={asked} answer={answer} />;

  const step = asked.step_id ? run.steps.get(stepKey(asked.round, asked.step_id)) : undefined;
  if (run.done) return null;

  const { title, Body } = KINDS[asked.kind] ?? KINDS.tool;
  return (
    <section className="card gate" aria-label={title(asked)}>
      <h3>
        <IconHandStop size={17} /> {title(asked)}
      </h3>
      {asked.tool && step && (
        <Text size="sm" c="dimmed" lineClamp={2}>
          For: {step.planned.task}
        </Text>
      )}
      <Body
        asked={asked}
        name={`${id}:${asked.approval_id}`}
        busy={action.isPending}
        decide={action.mutate}
      />
      <Problem text={action.error?.message} />
    </section>
  );
}

function Answered({ asked, answer }: { asked: Approval; answer: Approval }) {
  const granted = answer.status === "granted";
  const sentBack = !granted && answer.comment && !asked.tool;
  const edited = answer.plan || answer.document;
  const Icon = granted ? IconCheck : sentBack ? IconArrowBackUp : IconX;
  const verb = granted ? (edited ? "Edited and approved" : "Approved") : sentBack ? "Sent back" : "Denied";
  return (
    <Text className="aside-line" size="sm" c="dimmed">
      <Icon size={16} />
      <span>
        {answer.in_doubt ? SETTLED[answer.in_doubt] : verb}:{" "}
        {asked.tool ?? (asked.kind === "plan" ? "the plan" : fileName(asked.subject))}
        {answer.comment && <> · “{answer.comment}”</>}
      </span>
    </Text>
  );
}
