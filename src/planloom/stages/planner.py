"""Asks for a plan, and lets each step start as soon as it has been written."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

from planloom.agent.prompting import prompt
from planloom.agent.schemas import MAYBE_TEXT, TEXT, TEXTS, YES_OR_NO, record, schema_of
from planloom.agent.selection import BASIC_TOOLS
from planloom.agent.session import NO_LISTENER, Session
from planloom.agent.truncation import truncate_to_fit
from planloom.core.events import StepPlanned
from planloom.core.plan import (
    WRITTEN,
    Step,
    allowed_tools,
    as_offered,
    check_table,
    read_step,
    read_task_list,
    written_steps,
)
from planloom.core.revision import Resolver, Revision, adopt, as_step, earlier_steps, resolve, withdraw
from planloom.core.rounds import Round
from planloom.core.values import references
from planloom.core.work import Work
from planloom.errors import InvalidPlan, PlanloomError
from planloom.models.json_text import partial_json
from planloom.models.protocol import Listener, Request, Schema
from planloom.models.structured import Unreadable
from planloom.stages.context import StageContext, looking_back, tool_line
from planloom.stages.history import history_text
from planloom.stages.shape import workspace_shape
from planloom.stages.table_steps import earlier_tables_note, with_tables

REJECTED = "Your last plan was rejected. {reason} Write the whole plan again."
SENT_BACK = (
    "The user sent back this plan{edited}:\n{plan}\nTheir comment, which the new plan must honour: {comment}"
)
INTERRUPTED = (
    "You were interrupted after these steps, which have begun. Repeat them unchanged, then go on:\n{steps}"
)
Resolved = tuple[list[StepPlanned], list[str]]  # the steps, and warnings
STANDARD_ROLES = ("general", "smart", "fast", "reasoning")
FIELD_SCHEMAS: dict[object, dict[str, Any]] = {
    str: TEXT,
    str | None: MAYBE_TEXT,
    tuple[str, ...]: TEXTS,
    bool: YES_OR_NO,
}
PLANNED_FIELDS = {
    name: FIELD_SCHEMAS[str | None if name == "for_each" else field.annotation]
    for name, field in Step.model_fields.items()
    if WRITTEN[name].by_planner and name not in ("columns", "many", "save")  # those come with `with_tables`
}


@dataclass(frozen=True)
class PlanFormat:
    template: str
    schema: Schema
    blocks: bool = False  # a step may name those that wait for it, so none can start before the plan is whole


STEP = record(**PLANNED_FIELDS, tools=TEXTS | {"type": ["array", "null"]})
GRAPH = PlanFormat("stages/prompts/plan.md", schema_of("plan", steps={"type": "array", "items": STEP}))
# A local server lets a model leave fields out, and write arguments with no escaping. That halves its writing.
# It also enforces bounds, without which a small model can continue adding steps until its output limit.
SHORT_FIELDS: dict[str, Any] = {
    name: STEP["properties"][name] for name in ("id", "task", "dependencies", "tool_hint")
} | {
    "tool_arguments": {"type": "object"},
    "for_each": TEXT,
    "tools": TEXTS | {"maxItems": 6},
    "dependencies": TEXTS | {"maxItems": 10},
}
SHORT_STEP = record(**SHORT_FIELDS) | {"required": ["id", "task"], "additionalProperties": False}
SHORT_PLAN = record(steps={"type": "array", "items": SHORT_STEP, "minItems": 1, "maxItems": 10})
SHORT_GRAPH = Schema("plan", "", SHORT_PLAN | {"additionalProperties": False}, exact=True)
TABLES, SHORT_TABLES = with_tables(GRAPH.schema), with_tables(SHORT_GRAPH)


async def plan(session: Session, work: Work, form: PlanFormat = GRAPH) -> None:
    round_ = session.state.rounds[work.round - 1]
    context = StageContext(session, round_, await history_text(session), _notes(round_))
    context = replace(context, shape=await workspace_shape(session))
    session.record(*adopt(round_, *await valid_plan(context, work, form)))


def _notes(round_: Round) -> list[str]:
    notes = [
        SENT_BACK.format(
            edited=", with edits of their own that must stay" if gate.answer.plan else "",
            plan=(gate.answer.plan or gate.request.plan).model_dump_json(exclude_defaults=True),
            comment=gate.answer.comment,
        )
        for gate in round_.reviews
        if gate.answer and gate.sent_back and gate.request.plan
    ]
    if begun := [as_step(step).model_dump_json(exclude_defaults=True) for step in round_.steps]:
        notes.append(INTERRUPTED.format(steps="\n".join(begun)))
    return notes


async def valid_plan(context: StageContext, work: Work, form: PlanFormat = GRAPH) -> Resolved:
    """An invalid plan goes back to the planner once, with the reason."""
    try:
        return await _attempt(context, work, form, "plan")
    except InvalidPlan as error:
        again = replace(context, notes=[*context.notes, REJECTED.format(reason=error)])
    try:
        return await _attempt(again, work, form, "plan again")
    except InvalidPlan as error:
        raise PlanloomError(f"The model wrote an invalid plan twice. {error}") from None


async def _attempt(context: StageContext, work: Work, form: PlanFormat, name: str) -> Resolved:
    session, round_, part = context.session, context.round, context.part
    role = session.resources.roles["smart"]
    earlier = part.needs if part else earlier_steps(session.state, round_)
    stream = None if part or form.blocks else PlanStream(context)

    def parse(written: object) -> Resolved:
        listed = list(map(as_offered, written_steps(written)))
        steps = read_task_list(listed).steps if form.blocks else map(read_step, listed, count(1))
        return resolve((_checked(session, step) for step in steps), 0 if part else round_.number, earlier)

    try:
        build = partial(_request, context, form)
        return await session.value(role, work, name, build, parse, listener=stream or NO_LISTENER)
    except (InvalidPlan, Unreadable) as error:
        if stream and stream.heard:
            session.record(*withdraw(round_, round_.steps, f"the plan was rejected: {error}"))
        raise


def _checked(session: Session, step: Step) -> Step:
    """Without `for_each`, `${item}` would reach an agent or a tool as it stands."""
    check_table(step)
    tool = session.resources.tools.get(step.tool_hint or "")
    step = _undated(session, step, is_code=bool(tool and tool.code_parameter))
    arguments = "" if tool and tool.code_parameter else step.tool_arguments or ""  # code has its own `${…}`
    used = {
        name.partition(".")[0] for name in references(" ".join([step.task, arguments, *step.dependencies]))
    }
    if "item" in used and not step.for_each and "item" not in step.dependencies:
        raise InvalidPlan(
            f"Step '{step.id}' uses ${{item}} but has no `for_each`. Set `for_each` to the id of an earlier "
            "step that lists the items, or name each item in a step of its own."
        )
    return step


def _undated(session: Session, step: Step, *, is_code: bool) -> Step:
    """Puts `${today}` for the date, unless the user wrote it, so that the plan holds on another day."""
    state = session.state
    if (date := state.lifecycle.today) in state.request():
        return step
    texts = {"task": step.task, "tool_arguments": None if is_code else step.tool_arguments}
    dated = {name: text.replace(date, "${today}") for name, text in texts.items() if text and date in text}
    return step.model_copy(update=dated)


def _request(context: StageContext, form: PlanFormat, room: int) -> Request:
    session, part, role = context.session, context.part, context.session.resources.roles["smart"]
    tools = list(allowed_tools(part.spec.tools if part else None, session.resources.tools).values())
    values = context.about() | {
        **looking_back(session.state, context.round.number),
        **({"earlier": (), "reviews": (), "reason": None} if part else {}),
        "roles": [name for name in session.resources.roles.names if name not in STANDARD_ROLES],
        "code": any(tool.code_parameter for tool in tools),
        "tables": (tables := form is GRAPH and context.shape.has_items),
        "notes": [*(earlier_tables_note(session, context.round.number) if tables else ()), *context.notes],
        "part": part,
        "files": context.shape.listing(small=role.small),
        "short": (short := form is GRAPH and role.constrains_turns),
        "example": short and {"read_file", "list_files", "python"} <= {tool.name for tool in tools},
    }
    schema = SHORT_GRAPH if short else form.schema
    schema = (SHORT_TABLES if short else TABLES) if tables else schema
    if role.small:
        tools = [tool for tool in tools if tool.name in (*BASIC_TOOLS, "list_files") or not tool.builtin]

    def render(lines: list[str]) -> Request:
        return Request(prompt(form.template, tools=lines, **values), "plan", schema=schema)

    lines = [tool_line(tool, role.small) for tool in tools]
    return context.with_pictures(partial(truncate_to_fit, render, lines, mark=lambda *_: "…"), room)


class PlanStream(Listener):
    def __init__(self, context: StageContext) -> None:
        self._context = context
        self.heard = False
        self.restart()

    def restart(self) -> None:
        round_ = self._context.round
        self._text, self._read, self._broken = "", 0, False
        self._resolver = Resolver(round_.number, earlier_steps(self._context.session.state, round_))
        self._revision = Revision(round_)

    def text(self, piece: str) -> None:
        self.heard, before = True, self._text
        self._text += piece
        if self._broken or "}" not in piece:
            return
        # If this brace closed a step, the 0 becomes the list's last entry; if not, the unfinished step is.
        document = partial_json(before + piece[: piece.rindex("}") + 1] + ",0]")
        try:
            written = written_steps(document)[self._read : -1]
        except InvalidPlan:
            return
        try:
            for each in written:
                self._read += 1
                step = _checked(self._context.session, read_step(as_offered(each), self._read))
                for planned in self._resolver.add(step):
                    self._context.session.record(*self._revision.admit(planned))
        except InvalidPlan:
            self._broken = True  # the whole reply will give the reason
