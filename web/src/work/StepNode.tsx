import { IconRepeat } from "@tabler/icons-react";
import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { duration, grouped } from "../parts/format";
import { StateIcon, shownState, Tally } from "../parts/State";
import { childrenOf, countIn, secondsOf } from "../run/steps";
import { useClock, useOpenRun } from "../run/useRun";
import type { Step } from "../run/view";
import { StepId } from "./StepId";

export type StepNodeType = Node<{ step: Step; kept: boolean }, "step">;

export function Elapsed({ step }: { step: Step }) {
  const clock = useClock(step.since !== undefined);
  if (step.seconds === undefined) return null;
  return <span className="figures elapsed">{step.reused ? "reused" : duration(secondsOf(step, clock))}</span>;
}

const WAITS = {
  approval: "waiting for you",
  plan: "waiting for the whole plan",
  lead: "back with the lead",
  provider: "the provider failed; resume to retry",
  children: "",
  repeat: "going round again",
};

/** Who or what does the step: a teammate and a model, or only a tool. */
function doer(step: Step): string {
  const call = step.activity.findLast((entry) => entry.kind === "call");
  if (step.state === "paused" && step.waitsFor) return WAITS[step.waitsFor];
  if (step.notTaken) return `not taken: ${step.notTaken}`;
  if (step.seconds === undefined && step.error) return step.error; // why it never started
  if (step.table) return `${grouped(step.table.coverage?.done ?? 0)}/${grouped(step.table.total)} items`;
  if (step.planned.repeat) return `repeats from ${step.planned.repeat}`;
  if (step.state === "running" && call && call.ok === undefined) return `${call.tool}…`;
  const { tool_arguments, tool_hint, model_hint } = step.planned;
  if (tool_arguments && step.requests === 0) return `${tool_hint} · no model`;
  return [step.agents.at(-1), step.model ?? model_hint].filter(Boolean).join(" · ");
}

export function StepNode({ data: { step, kept } }: NodeProps<StepNodeType>) {
  const { run } = useOpenRun();
  const children = childrenOf(run, step);
  const failed = countIn(children, "failed");
  const state = shownState(step);
  const round = run.rounds.findIndex(({ number }) => number === step.round) + 1;
  return (
    <>
      <Handle type="target" position={Position.Top} isConnectable={false} />
      <button
        type="button"
        className="node"
        data-state={state}
        data-kept={kept}
        data-started={step.seconds !== undefined}
        data-stack={children.length > 0}
        data-not-taken={Boolean(step.notTaken)}
        data-step={step.id}
      >
        <span className="node-line">
          <StateIcon state={state} size={15} />
          <StepId id={step.id} />
          <Elapsed step={step} />
        </span>
        <span className="node-task">{step.planned.task.slice(0, 200)}</span>
        <span className="node-line node-foot">
          {step.planned.repetition > 0 && (
            <span className="node-pass">
              <IconRepeat size={12} /> pass {step.planned.repetition + 1}
            </span>
          )}
          {children.length > 0 && !kept ? (
            <>
              <Tally steps={children} />
              {countIn(children, "completed")}/{children.length} {step.planned.for_each ? "items" : "steps"}
              {failed > 0 && <span className="node-failed">{failed} failed</span>}
            </>
          ) : (
            <span className="one-line">{kept ? `kept from round ${round}` : doer(step)}</span>
          )}
        </span>
      </button>
      <Handle type="source" position={Position.Bottom} isConnectable={false} />
    </>
  );
}
