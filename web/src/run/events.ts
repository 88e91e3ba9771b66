// The parts of planloom/core/events.py that the page reads. Other types and fields are ignored.

export type Mode = "auto" | "dag" | "react" | "direct" | "plan" | "spec" | "team";
export type EndStatus = "achieved" | "not_achieved" | "failed" | "cancelled";
export type RunStatus = EndStatus | "running" | "waiting" | "interrupted";
export type PhaseName = "planning" | "executing" | "analyzing" | "replanning" | "answering";
export type InDoubt = "rerun" | "done" | "fail";
export type Arguments = Record<string, unknown>;

export interface Usage {
  calls: number;
  input_tokens: number;
  output_tokens: number;
  cost: number | null;
}

export interface Source {
  kind: "web" | "file" | "knowledge";
  location: string;
  title?: string | null;
}

export interface PlanStep {
  id: string;
  task: string;
  dependencies: string[];
  tool_hint?: string | null;
  model_hint?: string | null;
  tool_arguments?: string | null;
  for_each?: string | null;
}

export interface StepRef {
  step_id: string;
  round: number;
  version?: number;
}

export interface StepPlanned extends StepRef {
  type: "step_planned";
  task: string;
  dependencies?: string[];
  dependency_rounds?: number[];
  tool_hint?: string | null;
  model_hint?: string | null;
  tool_arguments?: string | null;
  for_each?: string | null;
  parent?: string | null;
  item?: string | null;
  kind?: "task" | "react" | "draft";
  criteria?: string[];
  blocks?: string[];
}

export interface StepProgress extends StepRef {
  type: "step_progress";
  event: "started" | "iteration" | "completed";
  model?: string | null;
  agent?: string | null;
  call_id?: string | null;
  tool?: string | null;
  arguments?: Arguments | null;
  status?: "completed" | "failed" | "skipped" | null;
  result?: string | null;
  error?: string | null;
  doubts?: string | null;
}

export interface ToolResult extends StepRef {
  type: "tool_result";
  call_id: string;
  tool: string;
  ok: boolean;
  content: string;
  files?: string[];
}

export interface StepNote extends StepRef {
  type: "step_note";
  kind: string;
  content?: string;
}

export interface StepPaused extends StepRef {
  type: "step_paused";
  waits_for: "approval" | "plan" | "children" | "lead";
  error?: string | null;
}

export type StepEvent =
  StepProgress | ToolResult | StepNote | StepPaused | ({ type: "step_resumed" } & StepRef);

export interface Phase {
  type: "phase";
  name: PhaseName;
  status: "start" | "done";
  round: number;
  reasoning?: string | null;
}

export interface ModelCall {
  type: "model_call";
  model: string;
  usage: Usage;
  step_id?: string | null;
  round: number;
  version?: number;
}

export interface Verdict {
  type: "verdict";
  round: number;
  complete: boolean;
  reasoning: string;
  achieved: boolean;
  confidence: number;
  criteria?: { id: string; met: boolean; evidence: string }[];
}

export interface Document {
  type: "document";
  round: number;
  name: string;
  path: string;
  content: string;
}

export interface TeamMessage {
  type: "team_message";
  sender: string;
  recipient?: string | null;
  content: string;
}

export interface Approval {
  type: "approval";
  approval_id: string;
  status: "requested" | "granted" | "denied";
  subject: string;
  kind: "plan" | "document" | "tool" | "in_doubt";
  round: number;
  step_id?: string | null;
  tool?: string | null;
  arguments?: Arguments | null;
  plan?: { steps: PlanStep[] } | null;
  document?: string | null;
  comment?: string | null;
  in_doubt?: InDoubt | null;
}

export interface Done {
  type: "done";
  status: EndStatus;
  answer: string;
  error?: string | null;
  usage: Usage;
  partial?: boolean;
  files?: string[];
  sources?: Source[];
}

export type EventBody =
  | { type: "run_started"; goal: string; mode: Mode }
  | { type: "run_resumed" }
  | { type: "run_waiting" }
  | { type: "routing"; mode: Mode; domain_hint?: string | null; reasoning?: string }
  | { type: "steps_withdrawn"; round: number; step_ids: string[]; reason: string }
  | { type: "follow_up"; content: string }
  | { type: "cancel_requested" }
  | { type: "halt" }
  | { type: "notice"; message: string }
  | { type: "answer"; status: "delta" | "reset"; content?: string }
  | Phase
  | StepPlanned
  | StepEvent
  | ModelCall
  | Verdict
  | Document
  | TeamMessage
  | Approval
  | Done;

export type RunEvent = EventBody & { seq: number; time: number };
