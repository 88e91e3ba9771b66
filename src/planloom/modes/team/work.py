"""A team's work: the lead's task list, the teammates, and the lead's decision on a failed task."""

from functools import partial
from typing import Any

from planloom.agent.calls import Action
from planloom.agent.loop import FirstMessages
from planloom.agent.outcomes import optional_call
from planloom.agent.prompting import as_data, prompt
from planloom.agent.schemas import TEXT, Text, Truth, schema_of
from planloom.agent.session import Session
from planloom.agent.truncation import cut, truncate_to_fit
from planloom.core.events import StepNote, TeamMessage
from planloom.core.messages import Frozen
from planloom.core.steps import StepState
from planloom.core.work import Work
from planloom.models.protocol import Request, Schema
from planloom.modes.team import rules
from planloom.stages.analyzer import judge
from planloom.stages.planner import PlanFormat
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.steps.messages import task_messages

MESSAGES_SHARE = 0.25  # of a teammate's prompt
REMEMBERED_TASKS = 5  # of its own, that a teammate keeps in mind
ROLE = (
    "You are {name}, one of a team. Tell teammates of decisions that affect their tasks, and add a task for "
    "needed work that none covers. Do not wait for replies."
)


class NewTask(Frozen):
    id: str
    task: str
    blocked_by: list[str]
    blocks: list[str]


class ListedTask(NewTask):
    model_hint: str | None


class TaskList(Frozen):
    steps: list[ListedTask]


class Reassignment(Frozen):
    retry: Truth
    advice: Text = ""


TASK_LIST = PlanFormat("modes/team/team.md", Schema.of(TaskList, "plan"), blocks=True)
ADD_TASK = Schema(
    "add_task",
    "Add a task to the team's list. It waits for the tasks in blocked_by; those in blocks wait for it.",
    Schema.of(NewTask).parameters | {"required": ["id", "task"]},
)
SEND = schema_of(
    "send_message",
    'Write to a teammate, to whoever has a task (give its id), or to "lead".',
    to=TEXT,
    content=TEXT,
)
BROADCAST = schema_of("broadcast", "Write to the whole team, those who start later too.", content=TEXT)


async def teammate(context: StepContext, inner: Inner) -> StepOutput:
    session, step, agent = context.session, context.step, context.agent
    agent.first_messages = partial(_messages, session, step)
    agent.actions, agent.news = _actions(session, step), partial(_news, session, step)
    return await inner()


async def _messages(session: Session, step: StepState, room: int) -> FirstMessages:
    steps = session.state.rounds[step.round - 1].steps
    own = [other for other in steps if other.agent == step.agent and other.status == "completed"]
    board = "\n".join(f"- {other.id}: {other.task[:200]}" for other in steps if other is not step)
    role, background = ROLE.format(name=step.agent), board and f"The team's tasks:\n{board}"
    return await task_messages(session, step, room, role, background, own[-REMEMBERED_TASKS:])


def _actions(session: Session, step: StepState) -> list[Action]:
    round_, sent = session.state.rounds[step.round - 1], rules.sent(session.state, step.round)

    async def add_task(arguments: dict[str, Any], call_id: str) -> str:
        if planned := rules.new_task(round_, arguments):
            session.record(planned)
        return f"The task '{arguments['id']}' is on the list."

    async def send(arguments: dict[str, Any], call_id: str) -> str:
        key = f"{step.work.key}#{call_id}"
        if all(message.key != key for message in sent):
            session.record(
                rules.new_message(round_, len(sent), step, arguments.get("to"), arguments["content"], key)
            )
        return "Sent."

    return [Action(ADD_TASK, add_task), Action(SEND, send), Action(BROADCAST, send)]


def _news(session: Session, step: StepState) -> StepNote | None:
    sent = rules.sent(session.state, step.round)
    if not (messages := rules.unread(sent, step)):
        return None
    room = int(session.token_budget(session.resources.roles[step.role]) * MESSAGES_SHARE)
    texts = cut([as_data(message.content) for message in messages], tokens=room, mark=lambda *_: "[Cut.]")
    lines = [f'<message from="{m.sender}">{text}</message>' for m, text in zip(messages, texts, strict=True)]
    return step.event(StepNote, kind="message", content="\n".join(lines), count=len(sent))


async def analyze(session: Session, work: Work) -> None:
    session.record(await judge(session, work, messages=_for_the_lead(session, work)[-20:]))


def _for_the_lead(session: Session, work: Work) -> list[TeamMessage]:
    return [message for message in rules.sent(session.state, work.round) if message.recipient == rules.LEAD]


async def reassign(session: Session, work: Work) -> None:
    round_ = session.state.rounds[work.round - 1]
    step = round_.graph.steps[work.step_id]
    assert step.pause
    error, findings = step.pause.error, step.pause.result
    messages = _for_the_lead(session, work)[-10:]

    def render(texts: list[str]) -> Request:
        values = {"goal": session.state.request(round_), "step": step, "error": error, "messages": messages}
        asked = prompt("modes/team/reassign.md", findings=texts[0], **values)
        return Request(asked, "reassignment", schema=Schema.of(Reassignment))

    def build(room: int) -> Request:
        return truncate_to_fit(render, [findings or ""], room)

    decision, role = Reassignment(retry=True), session.resources.roles["smart"]
    with optional_call():
        decision = await session.value(role, work, "reassignment", build, Reassignment.model_validate)
    if not decision.retry:
        return session.record(step.ending("failed", error=error, result=findings))
    return session.record(rules.second_try(session.state, step, decision.advice))
