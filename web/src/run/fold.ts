import { enableMapSet, produce } from "immer";
import type {
  Approval,
  ModelCall,
  Phase,
  RunEvent,
  StepPlanned,
  StepProgress,
  ToolResult,
  Usage,
} from "./events";
import { secondsOf } from "./steps";
import { addItems, startTable } from "./table";
import {
  type Arguments,
  type Call,
  NO_USAGE,
  type Planned,
  type Round,
  type RunView,
  type Step,
  stepKey,
} from "./view";

enableMapSet();

type StepRef = Pick<StepProgress, "step_id" | "round" | "version">;
type StepEvent = Exclude<Extract<RunEvent, StepRef>, StepPlanned>;

/** The view after these events. Those already seen are skipped, and what they leave alone keeps its identity. */
export function fold(view: RunView, events: RunEvent[]): RunView {
  return produce(view, (run) => {
    for (const event of events) {
      if (event.seq <= run.seq) continue;
      const working = run.seq > 0 && run.status === "running" && event.type !== "run_resumed";
      if (working) run.clock += Math.max(0, event.time - run.time);
      run.seq = event.seq;
      run.time = Math.max(run.time, event.time);
      if (run.status === "waiting") run.status = "running";
      apply(run, event);
    }
  });
}

/** The view of a run whose process has died. No event says so: the server does. */
export function interrupted(view: RunView): RunView {
  return produce(view, (run) => {
    run.status = "interrupted";
    stopWork(run);
  });
}

function apply(run: RunView, event: RunEvent) {
  switch (event.type) {
    case "run_started":
      run.mode = event.mode;
      run.conversation = event.conversation_id;
      run.attached = event.options?.attachments?.flatMap((each) => each.images) ?? [];
      break;
    case "routing":
      run.mode = event.mode;
      run.routing = event.reasoning;
      break;
    case "saving": // the call's result reports the files
      run.undoable = true;
      break;
    case "run_waiting":
      run.status = "waiting";
      break;
    case "run_resumed":
      resume(run);
      break;
    case "phase":
      applyPhase(run, event);
      break;
    case "step_planned":
      addStep(run, event);
      break;
    case "steps_withdrawn":
      for (const id of event.step_ids) run.steps.delete(stepKey(event.round, id));
      roundOf(run, event.round).withdrawn = event.reason;
      break;
    case "step_progress":
    case "tool_result":
    case "table_started":
    case "table_rows":
    case "step_note":
    case "step_paused":
    case "step_resumed": {
      const step = stepOf(run, event);
      if (step) applyToStep(step, event, run.clock);
      if (event.type === "tool_result") {
        if (event.changes?.length) run.undoable = true;
        const gone = new Set(event.changes?.filter(({ after }) => !after).map(({ path }) => path));
        run.files = [...new Set([...run.files, ...(event.files ?? [])])].filter((path) => !gone.has(path));
      }
      break;
    }
    case "model_call":
      applyModelCall(run, event);
      break;
    case "gaps": // the answer ends with a note on them
      break;
    case "verdict":
      roundOf(run, event.round).verdict = event;
      break;
    case "document": {
      const index = run.documents.findIndex(
        ({ name, round }) => name === event.name && round === event.round,
      );
      run.documents[index < 0 ? run.documents.length : index] = event;
      break;
    }
    case "team_message":
      run.messages.push(event);
      break;
    case "follow_up":
      for (const gate of run.exchanges)
        if (gate.kind === "gate" && !gate.answer && !gate.asked.tool) gate.overtaken = true;
      run.exchanges.push({ kind: "follow_up", text: event.content });
      break;
    case "notice":
      run.exchanges.push({ kind: "notice", text: event.message });
      break;
    case "approval":
      applyApproval(run, event);
      break;
    case "cancel_requested":
      run.cancelling = true;
      break;
    case "halt":
      run.halted = true;
      break;
    case "answer":
      run.answer = event.status === "reset" ? "" : run.answer + (event.content ?? "");
      break;
    case "done":
      run.status = event.status;
      run.done = event;
      run.answer = event.answer;
      run.usage = event.usage;
      run.cancelling = false;
      // The error says it too, and goes once a resumed run has written the answer.
      if (event.stand_in)
        run.exchanges = run.exchanges.filter((each) => each.kind !== "notice" || each.text !== event.error);
      stopWork(run);
      break;
    default:
      event satisfies never; // a new type needs a case here; a newer server's is ignored
  }
}

function roundOf(run: RunView, number: number): Round {
  if (!run.rounds.some((round) => round.number === number)) run.rounds.push({ number, seq: run.seq });
  return run.rounds.find((round) => round.number === number) as Round;
}

/** Nothing for a step that was withdrawn, or planned again since. */
function stepOf(run: RunView, event: StepRef): Step | undefined {
  const step = run.steps.get(stepKey(event.round, event.step_id));
  return step?.version === (event.version ?? 0) ? step : undefined;
}

function applyPhase(run: RunView, event: Phase) {
  const open = run.phases.findLast(
    ({ name, round, end }) => name === event.name && round === event.round && end === undefined,
  );
  if (event.status === "done" && open) open.end = run.clock;
  if (event.status === "start" && !open)
    run.phases.push({ name: event.name, round: event.round, start: run.clock });
  if (event.name === "replanning") roundOf(run, event.round).reason ??= event.reasoning;
  if (event.name === "planning") roundOf(run, event.round);
}

export function addStep(run: RunView, planned: Planned) {
  const { round, step_id: id } = planned;
  const key = stepKey(round, id);
  roundOf(run, round);
  const attempt = run.steps.get(key); // a reassigned task, or a step in a loop, keeps its history
  if (attempt) dropChildren(run, attempt);
  const passes = attempt?.passes ?? [];
  if (attempt && planned.repetition && attempt.result != null)
    passes.push({ number: attempt.planned.repetition + 1, result: attempt.result });
  run.steps.set(key, {
    key,
    id,
    round,
    version: planned.version ?? 0,
    planned,
    needs: (planned.dependencies ?? []).map((need, n) =>
      stepKey(planned.dependency_rounds?.[n] ?? round, need),
    ),
    parent: planned.parent ? stepKey(round, planned.parent) : undefined,
    state: "pending",
    seconds: attempt?.seconds,
    agents: attempt?.agents ?? [],
    activity: attempt?.activity ?? [],
    requested: [],
    requests: attempt?.requests ?? 0,
    passes,
    usage: attempt?.usage ?? NO_USAGE,
    saved: attempt?.saved ?? NO_USAGE,
  });
  const parent = planned.parent && run.steps.get(stepKey(round, planned.parent));
  if (parent) parent.divided = true;
  for (const blocked of planned.blocks ?? []) run.steps.get(stepKey(round, blocked))?.needs.push(key);
}

function dropChildren(run: RunView, parent: Step) {
  if (!parent.divided) return;
  for (const step of run.steps.values()) {
    if (step.parent !== parent.key) continue;
    dropChildren(run, step);
    run.steps.delete(step.key);
  }
}

function applyModelCall(run: RunView, event: ModelCall) {
  const step = event.step_id ? stepOf(run, { ...event, step_id: event.step_id }) : undefined;
  for (const account of step ? [run, step] : [run]) {
    account.usage = addUsage(account.usage, event.usage);
    if (event.reused && event.reply) account.saved = addUsage(account.saved, event.reply.usage);
  }
  if (!step) return;
  step.requests++;
  if (event.purpose === "turn" && event.reply) step.requested = event.reply.tool_calls;
}

function applyToStep(step: Step, event: StepEvent, clock: number) {
  switch (event.type) {
    case "step_progress":
      applyProgress(step, event, clock);
      break;
    case "tool_result":
      applyResult(step, event);
      if (step.table) step.table.saved ??= event.files[0];
      break;
    case "step_note":
      step.activity.push({ kind: "note", about: event.kind, content: event.content ?? "" });
      break;
    case "step_paused":
      step.state = "paused";
      step.waitsFor = event.waits_for;
      if (event.waits_for !== "children") stopClock(step, clock);
      if (event.waits_for === "repeat") step.result = event.result;
      if (event.error) step.activity.push({ kind: "note", about: "failure", content: event.error });
      break;
    case "step_resumed":
      start(step, clock);
      break;
    case "table_started":
      step.table = startTable(step.table, event);
      break;
    case "table_rows":
      if (step.table) addItems(step.table, event);
      break;
    default:
      event satisfies never;
  }
}

function applyProgress(step: Step, event: StepProgress, clock: number) {
  if (event.event === "started") {
    start(step, clock);
    step.model = event.model ?? step.model;
    if (event.agent && event.agent !== step.agents.at(-1)) step.agents.push(event.agent);
  } else if (event.event === "iteration") {
    step.state = "running";
    if (event.tool) callOf(step, event.call_id ?? "", event.tool).arguments = event.arguments;
  } else if (event.event === "completed") {
    step.state = event.status ?? "completed";
    step.waitsFor = undefined;
    step.result = event.result;
    step.error = event.error;
    step.doubts = event.doubts;
    step.notTaken = event.reason;
    step.reused = event.reused;
    stopClock(step, clock);
  }
}

function start(step: Step, clock: number) {
  step.state = "running";
  step.waitsFor = undefined;
  step.seconds ??= 0;
  step.since ??= clock;
}

function stopClock(step: Step, clock: number) {
  if (step.since !== undefined) step.seconds = secondsOf(step, clock);
  step.since = undefined;
}

function applyResult(step: Step, { call_id, tool, ok, content, images }: ToolResult) {
  const call = Object.assign(callOf(step, call_id, tool), { ok, output: content, images });
  // A call that was refused never began, so no event gave its arguments.
  const requested = step.requested.find(({ id }) => id === call_id);
  call.arguments ??= readArguments(requested?.arguments ?? step.planned.tool_arguments);
}

function readArguments(written?: string | null): Arguments | undefined {
  if (!written) return undefined;
  try {
    const value = JSON.parse(written);
    return value && typeof value === "object" ? value : { arguments: written };
  } catch {
    return { arguments: written };
  }
}

/** A call that runs again after a restart keeps its place. */
function callOf(step: Step, id: string, tool: string): Call {
  const begun = step.activity.findLast(
    (entry) => entry.kind === "call" && entry.id === id && entry.ok === undefined,
  );
  if (!begun) step.activity.push({ kind: "call", id, tool });
  return (begun ?? step.activity.at(-1)) as Call;
}

function applyApproval(run: RunView, event: Approval) {
  const gate = run.exchanges.find(
    (entry) => entry.kind === "gate" && entry.asked.approval_id === event.approval_id,
  );
  if (event.status === "requested") {
    if (!gate) run.exchanges.push({ kind: "gate", asked: event });
  } else if (gate?.kind === "gate") {
    gate.answer ??= event; // the first answer counts
  }
}

function stopWork(run: RunView) {
  for (const step of run.steps.values()) {
    if (step.state === "running" || step.state === "paused") step.state = "stopped";
  }
}

function resume(run: RunView) {
  run.status = "running";
  run.done = undefined;
  run.halted = false;
  for (const step of run.steps.values()) {
    if (step.state === "stopped") step.state = step.waitsFor ? "paused" : "running";
  }
}

function addUsage(a: Usage, b: Usage): Usage {
  return {
    calls: a.calls + b.calls,
    input_tokens: a.input_tokens + b.input_tokens,
    output_tokens: a.output_tokens + b.output_tokens,
    cached_tokens: a.cached_tokens + b.cached_tokens,
    cost: a.cost == null || b.cost == null ? null : a.cost + b.cost,
  };
}
