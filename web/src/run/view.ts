// What the page knows of a run: the fold of its events.

import type {
  Approval,
  Coverage,
  Document,
  Done,
  ImageRef,
  ItemResult,
  PhaseName,
  RunStatus,
  Step as ServerStep,
  StepPaused,
  StepPlanned,
  TeamMessage,
  ToolCall,
  Usage,
  Verdict,
} from "./events";

export type Arguments = Record<string, unknown>;
/** A step of a plan under review. One that the user adds leaves the other fields to their defaults. */
export type PlanStep = Pick<ServerStep, "id" | "task" | "dependencies"> & Partial<ServerStep>;
/** A step as it was planned, or as the user is editing it. */
export type Planned = Pick<StepPlanned, "step_id" | "round" | "task" | "kind" | "repetition"> &
  Partial<StepPlanned>;

export type StepState = "pending" | "running" | "paused" | "completed" | "failed" | "skipped" | "stopped";

/** On the run's clock; with no `end`, it is still going on. */
export interface Span {
  start: number;
  end?: number;
}

export interface Call {
  kind: "call";
  id: string;
  tool: string;
  arguments?: Arguments | null;
  ok?: boolean;
  output?: string;
  images?: ImageRef[];
}

export interface Note {
  kind: "note";
  about: string;
  content: string;
}

export interface Pass {
  number: number;
  result: string;
}

export interface Table {
  total: number;
  headers: string[]; // a spreadsheet's own columns
  /** Finished items by index, in blocks, so that a new item copies one block and not the whole table. */
  blocks: (ItemResult | undefined)[][];
  removed: string[]; // the earlier table's items that are no longer there
  coverage?: Coverage;
  saved?: string; // its file, once that is written
}

export interface Step {
  key: string;
  id: string;
  round: number;
  version: number;
  planned: Planned;
  needs: string[]; // keys
  parent?: string; // a key
  divided?: boolean; // into items or a sub-plan
  table?: Table; // once a table step has listed its items
  state: StepState;
  waitsFor?: StepPaused["waits_for"];
  seconds?: number; // at work, its own or its items', before `since`; unset until it starts
  since?: number; // on the run's clock, while it is at work
  model?: string;
  agents: string[]; // the teammates who have held it, in order
  activity: (Call | Note)[];
  requested: ToolCall[]; // by its model's last reply
  requests: number; // made of models
  passes: Pass[]; // in a loop, the earlier ones
  usage: Usage;
  saved: Usage; // by reusing an earlier run's replies
  reused?: boolean;
  notTaken?: string | null; // why its branch was not
  result?: string | null;
  error?: string | null;
  doubts?: string | null;
}

export interface Round {
  number: number;
  seq: number; // of its first event
  reason?: string | null; // why the engine planned again
  withdrawn?: string; // why steps last left the graph
  verdict?: Verdict;
}

export interface PhaseSpan extends Span {
  name: PhaseName;
  round: number;
}

export interface Gate {
  kind: "gate";
  asked: Approval;
  answer?: Approval;
  overtaken?: boolean; // by a follow-up, so that the engine answers it
}

/** What passed between the user and the run, in order. */
export type Exchange = Gate | { kind: "follow_up" | "notice"; text: string };

export interface RunView {
  seq: number;
  time: number; // of the last event, in Unix seconds
  clock: number; // seconds of work up to it; time spent waiting or stopped is left out
  status: RunStatus;
  cancelling: boolean;
  halted: boolean; // by an error or a spent budget, with work left
  conversation?: string | null;
  mode?: string;
  routing?: string;
  phases: PhaseSpan[];
  rounds: Round[];
  steps: Map<string, Step>;
  exchanges: Exchange[];
  documents: Document[];
  messages: TeamMessage[];
  files: string[];
  undoable: boolean; // it has changed a file, or begun to
  attached: ImageRef[];
  answer: string;
  usage: Usage;
  saved: Usage;
  done?: Done;
}

export const NO_USAGE: Usage = { calls: 0, input_tokens: 0, output_tokens: 0, cached_tokens: 0, cost: 0 };

export const EMPTY_RUN: RunView = {
  seq: 0,
  time: 0,
  clock: 0,
  status: "running",
  cancelling: false,
  halted: false,
  phases: [],
  rounds: [],
  steps: new Map(),
  exchanges: [],
  documents: [],
  messages: [],
  files: [],
  undoable: false,
  attached: [],
  answer: "",
  usage: NO_USAGE,
  saved: NO_USAGE,
};

/** Models reuse ids, so a step is known by its round too. */
export const stepKey = (round: number, id: string) => `${round}:${id}`;

export const isLive = (status: RunStatus) => status === "running" || status === "waiting";
