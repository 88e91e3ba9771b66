import "./gates.css";
import { Text } from "@mantine/core";
import { IconArrowBackUp, IconCheck, IconHandStop, IconX } from "@tabler/icons-react";
import { useEffect, useState } from "react";
import { hasStatus, post, route } from "../api/client";
import { useAction } from "../api/queries";
import { gistOf } from "../parts/Arguments";
import { fileName } from "../parts/format";
import { Problem } from "../parts/Problem";
import { useKept } from "../parts/useKept";
import type { Approval } from "../run/events";
import { useOpenRun } from "../run/useRun";
import { type Gate as GateView, stepKey } from "../run/view";
import { DoubtGate, isFileTool, ToolGate } from "./CallGates";
import { DocumentGate } from "./DocumentGate";
import type { Decision, GateProps } from "./decision";
import { EstimateGate } from "./EstimateGate";
import { PlanGate } from "./PlanGate";
import { QuestionGate } from "./QuestionGate";
import { Unsent } from "./Unsent";

const KINDS: Record<Approval["kind"], { title: (asked: Approval) => string; Body: React.FC<GateProps> }> = {
  plan: { title: () => "Review the plan", Body: PlanGate },
  document: { title: ({ subject }) => `Review ${fileName(subject)}`, Body: DocumentGate },
  tool: {
    title: ({ tool, held }) => (held && !isFileTool(tool) ? "Keep these changes?" : `Allow ${tool}?`),
    Body: ToolGate,
  },
  in_doubt: { title: ({ tool }) => `Did ${tool} take effect?`, Body: DoubtGate },
  question: { title: () => "A question for you", Body: QuestionGate },
  estimate: { title: () => "Continue with the rest?", Body: EstimateGate },
};

type AnsweredGate = { asked: Approval; answer: Approval; overtaken?: boolean };

const SETTLED = { rerun: "Chose to run again", done: "Marked as done", fail: "Marked as failed" };

const STEADY_MS = 500;

/** A call's card takes no click just after it came or moved up: that click was meant for another card. */
function useSteady({ kind, seq }: Approval): boolean {
  const { exchanges } = useOpenRun().run;
  const place = exchanges.filter(
    (each) => each.kind === "gate" && !each.answer && each.asked.seq < seq,
  ).length;
  const [steadyAt, setSteadyAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setSteadyAt(place), STEADY_MS);
    return () => clearTimeout(timer);
  }, [place]);
  return steadyAt === place || (kind !== "tool" && kind !== "in_doubt");
}

/** A question to the user, or a line that says how it was answered. */
export function Gate({ gate: { asked, answer, overtaken } }: { gate: GateView }) {
  const { id, run } = useOpenRun();
  const name = `${id}:${asked.approval_id}`;
  const [closed, setClosed] = useKept(`closed:${name}`, false); // by this tab's answer, or a dismissal
  const action = useAction(async (decision: Decision) => {
    await post(route("runs", id, "approvals", asked.approval_id), decision);
    setClosed(true);
  });
  const steady = useSteady(asked);
  if (answer)
    return (
      <>
        <Answered asked={asked} answer={answer} overtaken={overtaken} />
        {!closed && !action.isPending && (
          <Unsent
            name={name}
            asked={asked}
            answer={answer}
            refusal={hasStatus(action.error, 409) ? action.error?.message : undefined}
            onDismiss={() => setClosed(true)}
          />
        )}
      </>
    );
  if (run.done) return null;

  const step = asked.step_id ? run.steps.get(stepKey(asked.round, asked.step_id)) : undefined;
  const { title, Body } = KINDS[asked.kind] ?? KINDS.tool;
  return (
    <section className="card gate" aria-label={title(asked)}>
      <h3>
        <IconHandStop size={17} /> {title(asked)}
      </h3>
      {asked.tool && step && asked.kind !== "question" && (
        <Text size="sm" c="dimmed" lineClamp={2}>
          For: {step.planned.task}
        </Text>
      )}
      <Body asked={asked} name={name} busy={action.isPending || !steady} decide={action.mutate} />
      <Problem text={action.error?.message} />
    </section>
  );
}

function outcomeOf({ asked, answer, overtaken }: AnsweredGate) {
  const granted = answer.status === "granted";
  if (answer.withdrawn && !overtaken) return { Icon: IconArrowBackUp, verb: "Withdrawn" };
  if (asked.kind === "question")
    return answer.comment ? { Icon: IconCheck, verb: "Replied" } : { Icon: IconX, verb: "No reply" };
  if (answer.in_doubt) return { Icon: granted ? IconCheck : IconX, verb: SETTLED[answer.in_doubt] };
  if (granted && answer.always && asked.grant) return { Icon: IconCheck, verb: "Always allowed" };
  if (granted)
    return { Icon: IconCheck, verb: answer.plan || answer.document ? "Edited and approved" : "Approved" };
  if (overtaken) return { Icon: IconArrowBackUp, verb: "Set aside for a follow-up" };
  return answer.comment && !asked.tool
    ? { Icon: IconArrowBackUp, verb: answer.plan || answer.document ? "Edited and sent back" : "Sent back" }
    : { Icon: IconX, verb: "Denied" };
}

function Answered(gate: AnsweredGate) {
  const { asked, answer, overtaken } = gate;
  const { Icon, verb } = outcomeOf(gate);
  const subject =
    asked.kind === "question"
      ? asked.subject
      : (asked.tool ??
        (["plan", "estimate"].includes(asked.kind) ? `the ${asked.kind}` : fileName(asked.subject)));
  const gist = asked.review
    ? [...asked.review.files.map(({ path }) => path), ...asked.review.git].join(", ")
    : gistOf(asked.arguments);
  return (
    <Text component="div" className="aside-line" size="sm" c="dimmed">
      <Icon size={16} />
      <div>
        {verb}: {subject}
        {answer.comment && !overtaken && <> · “{answer.comment}”</>}
        {gist && <div className="figures one-line">{gist}</div>}
      </div>
    </Text>
  );
}
