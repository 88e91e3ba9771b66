"""What the stages' prompts say about a run: the goal, the tools, the files and the earlier rounds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from planloom.agent.images import unseen_images, with_images
from planloom.agent.selection import definition
from planloom.agent.session import Session
from planloom.agent.truncation import clip
from planloom.common.concurrency import in_thread
from planloom.core.effects import Effect
from planloom.core.events import Gaps, TeamMessage
from planloom.core.gaps import Named, gaps_of
from planloom.core.reducers import ApprovalState
from planloom.core.rounds import Round
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.models.protocol import Request
from planloom.models.schemas import outline
from planloom.stages.shape import Shape
from planloom.tools.base import Tool
from planloom.tools.files.workspace import Workspace

EARLIER_RESULT_CHARS = 500
CALL_CHARS = 320
LISTED_STEPS = 200
LISTED_EFFECTS = 100


@dataclass(frozen=True)
class StageContext:
    """What a planner's, a verdict's or an answer's request is about."""

    session: Session
    round: Round
    history: str
    notes: Sequence[str] = ()  # for the planner: why its last plan came back
    part: StepState | None = None  # for the planner: the step that asked for a plan of its own
    shape: Shape = field(default_factory=Shape)  # for the planner: the workspace's
    criteria: Mapping[str, str] = field(default_factory=dict)  # for the analyzer: each is judged by itself
    messages: Sequence[TeamMessage] = ()  # for the analyzer: what agents said besides their results

    def about(self) -> dict[str, Any]:
        return about(self.session, self.round, self.history)

    def results(self) -> dict[str, StepState]:
        return self.session.state.results(self.round)

    def with_pictures(self, build: Callable[[int], Request], room: int) -> Request:
        """Adds what is attached to the goal, and the results that are images."""
        unseen, attachments = unseen_images(self.results().values()), self.session.state.options.attachments
        return with_images(build, room, unseen, attachments, self.session.notify_once)


def about(session: Session, round_: Round | None, history: str = "") -> dict[str, Any]:
    """The values that every prompt may use."""
    state = session.state
    standing = [state.options.instructions, *state.options.background.instructions]
    moment = datetime.fromtimestamp(state.lifecycle.started).astimezone()
    return {
        "goal": state.brief(round_),
        "history": history,
        "in_conversation": bool(state.conversation_id),
        "instructions": "\n\n".join(filter(None, standing)),
        "git": state.options.background.git,
        "language": state.rules.planloom_language or "the user's language",
        "domain": state.domain,
        "skills": "read_skill" in session.resources.tools,
        "can_ask": "ask_user" in session.resources.tools and state.approvals.policy == "ask",
        "now": moment.strftime("%A %Y-%m-%d"),
        "today": state.lifecycle.today,
        "dated": state.dated,
    }


def tool_line(tool: Tool, brief: bool = False) -> str:
    description = " ".join(tool.description.split())
    effects = "" if tool.read_only else " (has side effects)"
    arguments = outline(definition(tool, brief).parameters)
    return f"{tool.name} {arguments}{effects}: {description}\n{tool.catalog}".rstrip()


async def named_files(session: Session, texts: Sequence[str]) -> Named:
    """The files that the texts name, less those that are attached or that an earlier turn read."""
    if "read_file" not in session.resources.tools:
        return {}
    from planloom.tools.files import mentions

    if not mentions.may_name_files(texts):
        return {}
    workspace = Workspace(session.resources.workspace, session.resources.settings)
    named = await in_thread(mentions.named_files, texts, workspace)
    shown = (each.path for each in session.state.options.attachments if each.images or each.text)
    known = {*shown, *session.memory.read, *session.memory.written, *session.state.outputs.files}
    return {path: [file for file in files if file not in known] for path, files in named.items()}


async def record_gaps(session: Session, round_: Round) -> None:
    """Checks the work so far against the log, for the verdict and for the reader."""
    state = session.state
    tasks = [step.task for step in state.results(round_).values()]
    named = await named_files(session, [state.request(round_), *tasks])
    found = gaps_of(state.steps, named, state.approvals.all.values())
    if found != round_.gaps:
        session.record(Gaps(round=round_.number, gaps=found))


def catalogs(session: Session) -> list[str]:
    return [f"{tool.name}:\n{tool.catalog}" for tool in session.resources.tools.values() if tool.catalog]


def looking_back(state: RunState, number: int) -> dict[str, Any]:
    """For whoever plans again: what the earlier rounds did, and why that was not enough."""
    rounds = state.rounds[: number - 1]
    round_ = state.rounds[number - 1] if rounds else Round(1, 0, own=True)
    steps = [step for before in rounds for step in before.steps if step.status != "skipped"]
    judged = rounds[-1].verdict if rounds and not round_.own else None
    effects = [effect for effect in state.effects.calls.values() if effect.step.round < round_.number]
    return {
        "earlier": [(step, clip(step.result, EARLIER_RESULT_CHARS)) for step in steps[-LISTED_STEPS:]],
        "unlisted": max(len(steps) - LISTED_STEPS, 0),
        "effects": [_effect_line(effect) for effect in effects[-LISTED_EFFECTS:]],
        "reviews": [line for before in rounds for gate in before.reviews for line in _review(state, gate)],
        "reason": round_.reasoning and f"{round_.reasoning}\n{judged.reasoning if judged else ''}".strip(),
    }


def _review(state: RunState, gate: ApprovalState) -> Iterator[str]:
    """What the user changed, or asked to have changed, in an earlier round."""
    answer, subject = gate.answer, gate.request.subject
    if not answer or answer.withdrawn:
        return
    if answer.plan:
        yield f"The user edited {subject} to: {answer.plan.model_dump_json(exclude_defaults=True)}"
    if answer.document:
        shown = any(each.content == answer.document for each in state.outputs.documents.values())
        yield f"The user edited {subject}" + ("." if shown else f" to:\n{answer.document}")
    if gate.sent_back:
        yield f"The user said of {subject}: {answer.comment}"


def _effect_line(effect: Effect) -> str:
    outcome = "" if effect.result and effect.result.ok else " (failed)"
    if effect.unknown:
        outcome = " (its outcome is unknown; it may have happened)"
    return clip(effect.signature, CALL_CHARS) + outcome
