import { Text } from "@mantine/core";
import { IconRefresh } from "@tabler/icons-react";
import { useEffect, useRef } from "react";
import { plural } from "../parts/format";
import { StateIcon } from "../parts/State";
import { keptBy, stepsAt, topSteps } from "../run/steps";
import { useOpenRun, useReport } from "../run/useRun";
import type { Round } from "../run/view";
import { Graph, isTooLarge } from "./Graph";
import { StepDetails } from "./StepDetails";
import { StepList } from "./StepList";

/** Each round's graph, with why it was planned and how it was judged. */
export function Rounds() {
  const { run } = useOpenRun();
  return run.rounds.map((round, index) => <RoundSection key={round.number} round={round} index={index} />);
}

function RoundSection({ round, index }: { round: Round; index: number }) {
  const { run } = useOpenRun();
  const all = topSteps(run, round.number);
  const tasks = all.filter(({ planned }) => planned.kind !== "draft");
  const drafts = all.filter(({ planned }) => planned.kind === "draft");
  const report = useReport(round.seq, index > 0).data;
  const kept = stepsAt(run, report?.kept[round.number - 1] ?? []);
  const drawn = new Set(isTooLarge(run, tasks) ? [] : keptBy(run, tasks));
  const undrawn = kept.filter((step) => !drawn.has(step));
  const agent = tasks.find(({ planned }) => planned.kind === "react");
  const { verdict } = round;
  const next = run.rounds[index + 1];

  const section = useRef<HTMLElement>(null);
  const growing = index > 0 && !next && run.status === "running" && tasks.length > 0;
  useEffect(() => {
    if (growing && section.current?.closest(".panel")) section.current.scrollIntoView({ behavior: "smooth" });
  }, [growing]);

  const facts = [
    !agent && tasks.length > 0 && plural(tasks.length, "step"),
    kept.length > 0 && `keeps ${plural(kept.length, "result")}`,
  ];
  return (
    <section className="round" ref={section} aria-label={`Round ${index + 1}`}>
      <h3>
        {run.rounds.length > 1 ? `Round ${index + 1}` : agent ? "One agent" : "Plan"}
        <span className="figures">{facts.filter(Boolean).join(" · ")}</span>
      </h3>
      {index > 0 && round.reason && (
        <p className="remark" data-state="running">
          <IconRefresh size={16} />
          <span>
            <strong>Planned again.</strong> {round.reason}
          </span>
        </p>
      )}
      {drafts.length > 0 && <StepList steps={drafts} />}
      {agent ? <StepDetails step={agent} /> : tasks.length > 0 && <Graph steps={tasks} />}
      {all.length === 0 && (
        <Text size="sm" c="dimmed">
          {run.status === "running" && !next ? "The planner is writing…" : "No steps were planned."}
        </Text>
      )}
      {undrawn.length > 0 && (
        <section aria-label="Kept results">
          <h4 className="caption">{drawn.size > 0 ? "Also kept" : "Kept"} from earlier rounds</h4>
          <StepList steps={undrawn} />
        </section>
      )}
      {round.withdrawn && <div className="figures">Some steps were withdrawn: {round.withdrawn}</div>}
      {verdict && (
        <p className="remark" data-state={verdict.achieved ? "achieved" : "not_achieved"}>
          <StateIcon state={verdict.achieved ? "achieved" : "not_achieved"} />
          <span>
            <strong>{verdict.achieved ? "Goal met" : "Goal not met"}</strong>
            {verdict.complete && `, ${Math.round(verdict.confidence * 100)}% sure`}.{" "}
            {verdict.reasoning !== next?.reason && verdict.reasoning}
          </span>
        </p>
      )}
    </section>
  );
}
