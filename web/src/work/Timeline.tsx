import "./timeline.css";
import { Button, UnstyledButton } from "@mantine/core";
import { Fragment, useMemo, useState } from "react";
import { duration } from "../parts/format";
import { Problem } from "../parts/Problem";
import { STATES, shownState } from "../parts/State";
import type { Interval } from "../run/events";
import { childrenOf, topSteps } from "../run/steps";
import { useClock, useOpenRun, useReport } from "../run/useRun";
import { type RunView, type Step, stepKey } from "../run/view";
import { PHASES } from "../thread/Progress";
import { StepId } from "./StepId";
import { labelOf } from "./StepList";

const ROWS_AT_FIRST = 60;
const MAX_LANES = 12;
const NAMED_PARTS = 3;

type Extent = { start: number; end?: number | null };

const ACTIVITIES: Record<Interval["kind"], string> = {
  work: "At work",
  children: "Its items or its own plan at work",
  slot: "Waiting for a slot",
  approval: "Waiting for you",
  plan: "Waiting for the whole plan",
  lead: "With the lead",
  repeat: "Going round again",
  provider: "Waiting for the provider",
};

const partsOf = (run: RunView, step: Step): Step[] =>
  childrenOf(run, step).flatMap((child) => [child, ...partsOf(run, child)]);

const keyOf = ({ step }: Interval) => stepKey(...step);
const isWork = ({ kind }: Interval) => kind === "work";
const isWait = ({ kind }: Interval) => kind !== "work" && kind !== "children";

/** As few lanes as can hold them without overlap. */
function lanesOf(intervals: Interval[]): Interval[][] {
  const lanes: Interval[][] = [];
  for (const interval of intervals.toSorted((a, b) => a.start - b.start)) {
    const free = lanes.find((lane) => (lane.at(-1)?.end ?? Number.POSITIVE_INFINITY) <= interval.start);
    if (free) free.push(interval);
    else lanes.push([interval]);
  }
  return lanes;
}

/** Round numbers of seconds, four or five of them. */
function ticksUpTo(total: number): number[] {
  const power = 10 ** Math.floor(Math.log10(total / 5));
  const gap = power * ([1, 2, 5].find((factor) => total / (power * factor) <= 5) ?? 10);
  return Array.from({ length: Math.ceil((total * 0.94) / gap) }, (_, n) => Number((n * gap).toPrecision(3)));
}

/** What ran when, and what it waited for. Time in which the whole run waited, or was stopped, is left out. */
export function Timeline() {
  const { run, showStep } = useOpenRun();
  const { data: report, error } = useReport(run.seq);
  const now = Math.max(useClock(), 0.01);
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  const byStep = useMemo(() => Map.groupBy(report?.intervals ?? [], keyOf), [report]);
  if (!report) return <Problem text={error?.message} />;

  const length = ({ start, end }: Extent) => Math.max(0, (end ?? now) - start);
  const total = (some: Interval[]) => some.reduce((sum, interval) => sum + length(interval), 0);
  const along = (seconds: number) => `${Math.min(seconds / now, 1) * 100}%`;
  const extent = (span: Extent) => ({ left: along(span.start), width: along(length(span)) });
  const intervalsOf = (step: Step) => byStep.get(step.key) ?? [];
  const busy = (step: Step) => total(intervalsOf(step).filter((interval) => !isWait(interval)));
  const isCritical = (step: Step) =>
    [step, ...partsOf(run, step)].flatMap(intervalsOf).some(({ critical }) => critical);

  const ran = topSteps(run).filter(({ key }) => byStep.has(key));
  const listed = new Set([...ran.slice(0, limit), ...ran.filter(isCritical).slice(0, limit)]);
  const ticks = ticksUpTo(now);

  const phaseRows = (round: number, names: string[]) =>
    run.phases
      .filter((phase) => phase.round === round && names.includes(phase.name))
      .map((phase, n) => (
        <div key={n} className="time-row" data-phase>
          <span className="one-line">{PHASES[phase.name]}</span>
          <span className="track">
            <span className="bar" style={extent(phase)} />
          </span>
          <span className="figures">{duration(length(phase))}</span>
        </div>
      ));

  const bar = (interval: Interval, n: number) => (
    <span
      key={n}
      className="bar"
      title={`${interval.step[1]}: ${ACTIVITIES[interval.kind]}, ${duration(length(interval))}`}
      data-kind={interval.kind}
      data-state={isWork(interval) ? run.steps.get(keyOf(interval))?.state : undefined}
      data-critical={interval.critical}
      style={extent(interval)}
    />
  );

  const row = (step: Step, lanes: Interval[][] = []) => (
    <UnstyledButton
      key={step.key}
      className="time-row"
      title={labelOf(step)}
      data-part={step.parent !== undefined}
      aria-label={`${step.id}, ${STATES[shownState(step)].label}${isCritical(step) ? ", on the critical path" : ""}`}
      onClick={() => showStep(step.key)}
    >
      <StepId id={step.planned.item ? labelOf(step) : step.id} />
      <span>
        <span className="track">{intervalsOf(step).map(bar)}</span>
        {lanes.slice(0, MAX_LANES).map((lane, n) => (
          <span key={n} className="track packed">
            {lane.map(bar)}
          </span>
        ))}
      </span>
      <span className="figures">{duration(busy(step))}</span>
    </UnstyledButton>
  );

  /** A step with its parts packed below it, and then the slowest of them and the first that failed. */
  const rowsOf = (step: Step) => {
    const parts = partsOf(run, step).filter((part) => intervalsOf(part).some(isWork));
    const slowest = parts.toSorted((a, b) => busy(b) - busy(a)).slice(0, NAMED_PARTS);
    const failed = parts.filter(({ state }) => state === "failed").slice(0, NAMED_PARTS);
    const named = [...new Set([...slowest, ...failed])];
    return [row(step, lanesOf(parts.flatMap(intervalsOf).filter(isWork))), ...named.map((part) => row(part))];
  };

  return (
    <>
      <dl className="stats">
        <Stat label="Elapsed" value={duration(now)} />
        <Stat label="Work in steps" value={duration(total(report.intervals.filter(isWork)))} />
        <Stat
          label="Critical path"
          value={duration(total(report.intervals.filter(({ critical }) => critical)))}
        />
        <Stat label="Most at once" value={String(report.most_at_once)} />
      </dl>
      <div className="card timeline">
        <div className="ticks" aria-hidden>
          {ticks.map((tick) => (
            <span key={tick} className="figures" style={{ left: along(tick) }}>
              {tick} s
            </span>
          ))}
        </div>
        {run.rounds.map(({ number }, index) => (
          <Fragment key={number}>
            {run.rounds.length > 1 && <h3 className="caption">Round {index + 1}</h3>}
            {phaseRows(number, ["planning"])}
            {ran.filter((step) => step.round === number && listed.has(step)).flatMap(rowsOf)}
            {phaseRows(number, ["analyzing", "answering"])}
          </Fragment>
        ))}
      </div>
      {listed.size < ran.length && (
        <Button variant="default" size="xs" onClick={() => setLimit(limit * 4)}>
          Show more of the {ran.length} steps
        </Button>
      )}
      <div className="legend figures">
        <span className="bar" data-critical /> Critical path
        <span className="bar" data-state="completed" /> Other steps
        <span className="bar" data-state="failed" /> Failed
        <span className="bar" data-kind="slot" /> Waiting for a slot
        <span className="bar" data-kind="approval" /> Waiting for you
        <span className="bar" /> Engine
      </div>
    </>
  );
}

function Stat({ label, value }: { label: string; value: string }) {
  return (
    <div className="card">
      <dt className="caption">{label}</dt>
      <dd>{value}</dd>
    </div>
  );
}
