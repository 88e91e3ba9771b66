"""What `plan` and `spec` modes share: documents are drafted and reviewed in turn, and the last one runs."""

from functools import partial
from itertools import takewhile

from planloom.agent.loop import FirstMessages
from planloom.agent.session import Session
from planloom.core import phases
from planloom.core.events import Approval, Document, Event, Halt, StepPlanned
from planloom.core.messages import ToolCall
from planloom.core.reducers import ApprovalState
from planloom.core.revision import adopt, resolve_round
from planloom.core.rounds import Round
from planloom.core.state import Mode, RunState
from planloom.core.steps import StepState
from planloom.errors import InvalidPlan
from planloom.modes.documents import checklist
from planloom.stages.analyzer import analyze
from planloom.stages.answer import answer
from planloom.stages.context import catalogs, looking_back
from planloom.stages.history import history_text
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.steps.messages import first_messages
from planloom.steps.run import run_step

MAX_ITEMS = 200
MAX_CHARS = 200_000
DRAFTS_IN_A_ROW = 3  # that cannot be used, before the run fails
SENT_BACK = (
    "Revise the {name} document, and give it in full. The user says: {comment}\n\n<draft>\n{text}</draft>"
)
UNUSABLE = "{task}\n\nYour last attempt cannot be used. {problem}\n\n<attempt>\n{text}</attempt>"


def name_of(draft_id: str) -> str:
    return draft_id.partition("-")[0]


async def author(context: StepContext, inner: Inner) -> StepOutput:
    """Sets up the agent that drafts a document. It may only read, and the user does the checking."""
    if context.step.spec.kind == "draft":
        agent = context.agent
        agent.first_messages, agent.checks_result = partial(_messages, context.session, context.step), False
        agent.tools = {name: tool for name, tool in agent.tools.items() if tool.read_only}
    return await inner()


async def _messages(session: Session, step: StepState, room: int) -> FirstMessages:
    state, name = session.state, name_of(step.id)
    values = looking_back(state, step.round) | {
        "name": name,
        "history": await history_text(session),
        "catalogs": catalogs(session),
        "tool_names": list(session.resources.tools),
    }
    others = [
        each for each in state.outputs.documents.values() if each.name != name or each.round < step.round
    ]
    return await first_messages(session, step, room, "modes/documents/draft.md", values, documents=others)


class DocumentMode(Mode):
    work = {"step": partial(run_step, own=author), "analyze": analyze, "answer": answer}

    def documents(self, round_: Round) -> tuple[str, ...]:
        """The names of those that the round needs. The last is the checklist."""
        raise NotImplementedError

    def criteria(self, item: str) -> tuple[str, ...]:
        """Those that an item of the checklist serves."""
        return ()

    def check(self, state: RunState, round_: Round, name: str, text: str) -> None:
        """Raises `InvalidPlan` for a draft or an edit that could not be run."""
        if not text.strip() or len(text) > MAX_CHARS:
            raise InvalidPlan(f"The {name} document must have between 1 and {MAX_CHARS:,} characters.")
        open_items = sum(not item.ticked for item in checklist.items(text))
        if name == self.documents(round_)[-1] and not 0 < open_items <= MAX_ITEMS:
            raise InvalidPlan(
                f"The {name} document needs 1 to {MAX_ITEMS} open items, written as `- [ ] Do this`."
            )

    def decide(self, state: RunState) -> list[Event]:
        round_ = state.rounds[-1]
        plan = self._given_plan if round_.given else self._plan
        return phases.begin_planning(round_) or plan(state, round_) or phases.execute(state, round_)

    def awaits_approval(self, state: RunState, round_: Round) -> bool:
        unseen = state.options.approve and not any(approval.granted for approval in round_.reviews)
        return bool(round_.given) and round_.planned and unseen

    def updates(self, state: RunState) -> list[Event]:
        """The checklist anew, if an item has completed since it was last ticked."""
        if not state.rounds or not (round_ := state.rounds[-1]).planned or not round_.steps:
            return []
        document = state.outputs.documents[self.documents(round_)[-1]]
        completed = {step.id for step in round_.steps if step.status == "completed"}
        numbered = enumerate(checklist.items(document.content), 1)
        given = dict(enumerate((step.id for step in round_.given.steps), 1)) if round_.given else {}
        due = [
            n for n, item in numbered if not item.ticked and given.get(n, _item_id(round_, n)) in completed
        ]
        content = checklist.tick(document.content, due) if due else document.content
        return [document.model_copy(update={"content": content})] if content != document.content else []

    def read_edit(self, state: RunState, review: ApprovalState, text: str, *, granted: bool) -> str:
        asked, text = review.request, checklist.tidy(text)
        if granted and text != asked.document:
            self.check(state, state.rounds[asked.round - 1], name_of(asked.step_id or ""), text)
        return text

    def prose(self, state: RunState) -> dict[str, str]:
        if len(state.rounds) == 1 and state.rounds[0].given:
            return super().prose(state)
        texts = {name: document.content for name, document in state.outputs.documents.items()}
        if (name := self.documents(state.rounds[-1])[-1]) in texts:
            steps = {index for item in checklist.items(texts[name]) for index in item.lines}
            texts[name] = "\n".join(line for n, line in enumerate(texts[name].split("\n")) if n not in steps)
        return {name: text.strip() for name, text in texts.items() if text.strip()}

    def heading(self, step: StepState) -> str:
        return f"{step.id}: {step.task}".splitlines()[0]  # an item's id is only its position

    def _given_plan(self, state: RunState, round_: Round) -> list[Event]:
        """For a run that reuses another: its documents stand, and what their authors read is read again."""
        assert round_.given
        if round_.planned:
            return phases.plan(state, round_)
        reads = state.options.reuse.reads if state.options.reuse else ()
        drafts = [
            _read(round_, n, read) for n, read in enumerate(reads, 1) if f"read-{n}" not in round_.graph.steps
        ]
        if drafts or any(step.spec.kind == "draft" for step in round_.graph.unfinished):
            return [*drafts]
        texts, last = dict(round_.given.documents or self.prose(state)), self.documents(round_)[-1]
        items = ("- [ ] " + step.task.replace("\n", "\n  ") for step in round_.given.steps)
        texts[last] = checklist.tidy("\n".join([texts.get(last, ""), "", *items]))
        documents = [_document(state, round_, name, text) for name, text in texts.items()]
        steps, warnings = resolve_round(state, round_, round_.given)
        steps = [step.model_copy(update={"criteria": self.criteria(step.task)}) for step in steps]
        return [*documents, *adopt(round_, steps, warnings)]

    def _plan(self, state: RunState, round_: Round) -> list[Event]:
        if round_.planned:
            return []
        for name in self.documents(round_):
            if (events := self._review(state, round_, name)) is not None:
                return events
        return adopt(round_, self._steps(state, round_))

    def _review(self, state: RunState, round_: Round, name: str) -> list[Event] | None:
        """The next move for one document; None once it is approved."""
        drafts = [s for s in round_.graph.steps.values() if s.spec.kind == "draft" and name_of(s.id) == name]
        if not drafts:
            return [_draft(round_, name, 1, f"Write the {name} document.")]
        last = drafts[-1]
        if not last.finished:
            return []
        approval = _review_of(round_, last)
        text = checklist.tidy(
            (approval and approval.answer and approval.answer.document) or last.result or ""
        )
        if not approval and (problem := self._problem(state, round_, last, text)):
            unusable = list(takewhile(lambda draft: not _review_of(round_, draft), reversed(drafts)))
            if len(unusable) >= DRAFTS_IN_A_ROW * (state.lifecycle.resumes + 1):
                return [Halt(cause="error", error=f"The model wrote no usable {name} document. {problem}")]
            # The first of them holds what was asked for, such as the user's comment.
            task = UNUSABLE.format(task=unusable[-1].task, problem=problem, text=text)
            return [_draft(round_, name, len(drafts) + 1, task)]
        shown = state.outputs.documents.get(name)
        if not shown or (shown.round, shown.content) != (round_.number, text):
            return [_document(state, round_, name, text)]
        if approval and approval.answer and approval.sent_back:
            task = SENT_BACK.format(name=name, comment=approval.answer.comment, text=text)
            return [_draft(round_, name, len(drafts) + 1, task)]
        if approval and (approval.granted or not approval.answer):
            return None if approval.granted else []
        return [
            Approval(
                approval_id=f"{name}-{len(state.approvals.all) + 1}",
                status="requested",
                kind="document",
                subject=shown.path,
                round=round_.number,
                step_id=last.id,
                document=text,
            )
        ]

    def _problem(self, state: RunState, round_: Round, draft: StepState, text: str) -> str | None:
        if draft.status != "completed":
            return draft.error
        try:
            self.check(state, round_, name_of(draft.id), text)
        except InvalidPlan as error:
            return str(error)
        return None

    def _steps(self, state: RunState, round_: Round) -> list[StepPlanned]:
        """Each open item depends on all the work before it, so they run in order and see those results."""
        text = state.outputs.documents[self.documents(round_)[-1]].content
        before = {step.id: step.round for step in state.kept(round_)}
        steps = []
        for position, item in enumerate(checklist.items(text), 1):
            if not item.ticked:
                step = StepPlanned(
                    step_id=_item_id(round_, position),
                    round=round_.number,
                    task=item.text,
                    dependencies=tuple(before),
                    dependency_rounds=tuple(before.values()),
                    criteria=self.criteria(item.text),
                )
                steps.append(step)
                before[step.step_id] = round_.number
        return steps


def _review_of(round_: Round, draft: StepState) -> ApprovalState | None:
    return next(
        (approval for approval in reversed(round_.reviews) if approval.request.step_id == draft.id), None
    )


def _document(state: RunState, round_: Round, name: str, text: str) -> Document:
    suffix = f"-{round_.number}" if round_.number > 1 else ""
    path = f"{state.options.documents_folder}/{state.run_id}/{name}{suffix}.md"
    return Document(round=round_.number, name=name, path=path, content=text)


def _read(round_: Round, number: int, call: ToolCall) -> StepPlanned:
    direct = {"tool_hint": call.name, "tool_arguments": call.arguments, "fallback": False}
    return _draft(round_, "read", number, f"Call {call.name} again.").model_copy(
        update=direct | {"step_id": f"read-{number}"}
    )


def _draft(round_: Round, name: str, number: int, task: str) -> StepPlanned:
    id_ = name if number == 1 else f"{name}-{number}"
    return StepPlanned(step_id=id_, round=round_.number, kind="draft", task=task, model_hint="smart")


def _item_id(round_: Round, position: int) -> str:
    return str(position) if round_.number == 1 else f"{round_.number}.{position}"
