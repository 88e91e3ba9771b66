"""Has a model judge the citations in a step's result, and sends the result back once if they are doubtful."""

from planloom.agent.outcomes import optional_call
from planloom.agent.prompting import prompt
from planloom.agent.schemas import Text, Truth
from planloom.agent.session import Session
from planloom.agent.transcript import Transcript
from planloom.agent.truncation import truncate_to_fit
from planloom.core.events import StepNote
from planloom.core.gaps import EMPTY
from planloom.core.messages import Frozen
from planloom.core.steps import StepState
from planloom.models.protocol import Request, Schema
from planloom.steps.citation_patterns import find_citations
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.tools.files.changes import listed

LISTED = 100
PROSE = (".md", ".txt", ".html", ".rst", ".tex")
UNCHECKED = "its citations could not be checked."
CORRECT = (
    "A reviewer doubts your citations:\n{corrections}\n\nCheck them with your read-only tools if you can. "
    "Correct or remove those that are wrong, repeat no action, and give the whole result again."
)
CORRECT_FILES = " First correct them in the files that you wrote: {}."


class Check(Frozen):
    sound: Truth
    corrections: Text = ""


async def citation_check(context: StepContext, inner: Inner) -> StepOutput:
    check = CitationCheck(context.session, context.step)
    if context.agent.checks_result and context.session.state.rules.dag_citation_verification:
        context.agent.reviews.append(check.review)
    return (await inner()).doubted(check.doubts)


class CitationCheck:
    def __init__(self, session: Session, step: StepState) -> None:
        self._session, self._step = session, step
        self.doubts: str | None = None

    async def review(self, result: str, turn_left: bool) -> StepNote | None:
        self.doubts = None
        files = await self._files()
        result = "\n\n".join([result, *(f"The file {name}:\n{text}" for name, text in files.items())])
        if not (citations := find_citations(result)):
            return None
        transcript = Transcript(self._step)
        with optional_call():
            if not (corrections := await self._judge(result, citations, len(transcript.turns))):
                return None
            if turn_left and not transcript.notes("citations"):
                content = CORRECT.format(corrections=corrections) + CORRECT_FILES.format(
                    listed([*files])
                ) * bool(files)
                return self._step.event(StepNote, kind="citations", content=content)
            self.doubts = f"some citations are doubtful. {corrections}"
            return None
        self.doubts = UNCHECKED
        return None

    async def _files(self) -> dict[str, str]:
        """The text of the files with citations that the step wrote, as the log has it."""
        latest = {change.path: change for result in self._step.tool_results() for change in result.changes}
        texts = {}
        for name, change in latest.items():
            if name.lower().endswith(PROSE) and change.after and change.after != EMPTY:
                data = await self._session.journal.content(change.masked.get(change.after, change.after))
                texts[name] = data.decode(errors="replace")
        return {name: text for name, text in texts.items() if find_citations(text)}

    async def _judge(self, result: str, citations: list[str], turn: int) -> str:
        step = self._step
        evidence = [each.content for each in step.tool_results() if each.ok]
        evidence += [need.result or "" for need in step.needs]

        def render(texts: list[str]) -> Request:
            values = {
                "task": step.task,
                "citations": citations[:LISTED],
                "result": texts[0],
                "evidence": texts[1:],
            }
            schema = Schema.of(Check, "citation_check")
            return Request(prompt("steps/prompts/citations.md", **values), "citations", schema=schema)

        def build(room: int) -> Request:
            return truncate_to_fit(render, [result, *evidence], room)

        role = self._session.resources.roles["smart"]
        check = await self._session.value(role, step.work, f"citations/{turn}", build, Check.model_validate)
        return "" if check.sound else check.corrections or "The reviewer gave no details."
