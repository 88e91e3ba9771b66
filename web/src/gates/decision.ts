import type { Approval, InDoubt } from "../run/events";
import type { PlanStep } from "../run/view";

export interface Decision {
  granted: boolean;
  always?: boolean;
  comment?: string;
  plan?: { steps: PlanStep[] } | string;
  in_doubt?: InDoubt;
}

export interface GateProps {
  asked: Approval;
  name: string; // under which unsent edits are kept
  busy: boolean;
  decide: (decision: Decision) => void;
}

/** By run, the user's edit of the plan or document under review, so that a follow-up can take it along. */
export const unsentEdits = new Map<string, { plan: Decision["plan"]; onSent: () => void }>();

/** By run, the ids of its open questions, so that a message can reply to one. */
export const openQuestions = new Map<string, string[]>();
