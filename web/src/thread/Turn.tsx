import { Spoiler, Text } from "@mantine/core";
import { useInViewport, useMergedRef } from "@mantine/hooks";
import { IconInfoCircle } from "@tabler/icons-react";
import { useEffect, useMemo, useRef, useState } from "react";
import { createPortal } from "react-dom";
import { Gate } from "../gates/Gate";
import { Markdown } from "../parts/Markdown";
import { Pictures } from "../parts/Pictures";
import { Problem } from "../parts/Problem";
import { useKept } from "../parts/useKept";
import { planUnderReview, withEditedPlan } from "../run/edited";
import type { RunSummary } from "../run/events";
import { RunContext, useRun } from "../run/useRun";
import type { PlanStep, RunView } from "../run/view";
import { elementWith } from "../shell/search";
import { StepDrawer } from "../work/StepDrawer";
import { Work } from "../work/Work";
import { Outcome } from "./Outcome";
import { Progress } from "./Progress";

interface Props {
  summary: RunSummary;
  live: boolean;
  /** Where the work goes on a wide screen. Without it, the work opens in the thread. */
  panel?: HTMLElement | null;
  shown: boolean;
  /** A term of the user's search. `onFound` gets the element that has it, once the run's log is read. */
  sought?: string;
  onShow: () => void;
  onFound: (element: Element) => void;
}

function useUnsentEdit(id: string, run: RunView): RunView {
  const asked = planUnderReview(run);
  const [steps] = useKept<PlanStep[] | null>(`edit:${id}:${asked?.approval_id}`, null);
  return useMemo(() => (asked && steps ? withEditedPlan(run, asked.round, steps) : run), [run, asked, steps]);
}

/** One run: its goal, its progress, what it asked and was told, and its answer. */
export function Turn({ summary, live, panel, shown, sought, onShow, onFound }: Props) {
  const id = summary.run_id;
  const { ref, inViewport } = useInViewport();
  const [halt, setHalt] = useState<string>();
  const logged = useRun(summary, live ? "live" : shown || inViewport ? "log" : "none", setHalt);
  const run = useUnsentEdit(id, logged);
  const [stepKey, showStep] = useKept(`step:${id}`, "");
  const [unfolded, setUnfolded] = useState<boolean>();
  const context = useMemo(() => ({ id, run, showStep }), [id, run, showStep]);

  const article = useRef<HTMLElement>(null);
  const busy = run.seq < summary.last_seq;
  useEffect(() => {
    if (!sought || busy || !article.current) return;
    const texts = article.current.querySelectorAll(".said, [aria-label=Answer]");
    onFound(elementWith(sought, texts) ?? article.current);
  });

  const inline = panel === undefined;
  const open = run.rounds.length > 0 && (inline ? (unfolded ?? shown) : shown);
  // Until a finished run's log is read, its summary stands in for it.
  const answer = run.done || live ? run.answer : summary.answer || run.answer;

  return (
    <RunContext value={context}>
      <article
        className="turn"
        ref={useMergedRef(ref, article)}
        aria-label={summary.goal.slice(0, 80)}
        aria-busy={busy}
      >
        <Said text={summary.goal} />
        <Pictures images={run.attached} />
        <div className="card progress-card">
          <Progress
            summary={summary}
            open={open}
            inline={inline}
            onClick={inline ? () => setUnfolded(!open) : onShow}
          />
          {open && (inline ? <Work /> : panel && createPortal(<Work />, panel))}
        </div>
        {run.exchanges.map((exchange, n) => {
          if (exchange.kind === "gate") return <Gate key={n} gate={exchange} />;
          if (exchange.kind === "follow_up") return <Said key={n} text={exchange.text} />;
          return (
            <Text key={n} className="aside-line" size="sm" c="dimmed">
              <IconInfoCircle size={16} /> {exchange.text}
            </Text>
          );
        })}
        {answer && (
          <section aria-label="Answer" aria-busy={run.status === "running"}>
            <Markdown text={answer} />
          </section>
        )}
        <Problem text={halt} />
        <Outcome />
      </article>
      <StepDrawer step={run.steps.get(stepKey)} />
    </RunContext>
  );
}

function Said({ text }: { text: string }) {
  return (
    <div className="said as-typed" dir="auto">
      <Spoiler maxHeight={220} showLabel="Show all" hideLabel="Show less" transitionDuration={0}>
        {text}
      </Spoiler>
    </div>
  );
}
