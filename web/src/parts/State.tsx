import {
  IconAlertTriangleFilled,
  IconCircleCheckFilled,
  IconCircleDashed,
  IconCircleMinus,
  IconCircleXFilled,
  IconHandStop,
  IconLoader2,
  IconPlayerStopFilled,
  IconPlugConnectedX,
} from "@tabler/icons-react";
import type { RunStatus } from "../run/events";
import { countIn } from "../run/steps";
import type { Step, StepState } from "../run/view";

export const STATES = {
  pending: { label: "Not started", icon: IconCircleDashed },
  running: { label: "Running", icon: IconLoader2 },
  paused: { label: "Paused", icon: IconHandStop },
  completed: { label: "Completed", icon: IconCircleCheckFilled },
  failed: { label: "Failed", icon: IconCircleXFilled },
  skipped: { label: "Skipped", icon: IconCircleMinus },
  stopped: { label: "Stopped", icon: IconPlayerStopFilled },
  waiting: { label: "Waiting for you", icon: IconHandStop },
  interrupted: { label: "Interrupted", icon: IconPlugConnectedX },
  achieved: { label: "Achieved", icon: IconCircleCheckFilled },
  not_achieved: { label: "Not achieved", icon: IconAlertTriangleFilled },
  cancelled: { label: "Cancelled", icon: IconPlayerStopFilled },
};

export function StateIcon({ state, size = 16 }: { state: StepState | RunStatus; size?: number }) {
  const { label, icon: Icon } = STATES[state] ?? STATES.pending;
  return (
    <span className="state-icon" data-state={state} role="img" aria-label={label}>
      <Icon size={size} aria-hidden />
    </span>
  );
}

/** To the user, a step that waits for its own items or sub-plan is at work. */
export const shownState = (step: Step): StepState =>
  step.state === "paused" && step.waitsFor === "children" ? "running" : step.state;

const ORDER: StepState[] = ["completed", "failed", "stopped", "running", "paused", "skipped", "pending"];

/** A bar with a segment for each step or, when they are many, for each state. */
export function Tally({ steps }: { steps: Step[] }) {
  const segments =
    steps.length <= 24
      ? steps.map((step) => ({ state: shownState(step), count: 1 }))
      : ORDER.map((state) => ({ state, count: countIn(steps, state) })).filter(({ count }) => count);
  return (
    <span className="tally" aria-hidden>
      {segments.map(({ state, count }, n) => (
        <span key={n} data-state={state} style={{ flex: count }} />
      ))}
    </span>
  );
}
