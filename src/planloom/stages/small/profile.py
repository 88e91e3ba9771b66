"""Ties the small prompts to a run's state."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from planloom.agent.session import Session
from planloom.agent.shapes import field_of, truth
from planloom.core.events import StepProgress, Verdict
from planloom.core.messages import Message
from planloom.core.plan import Plan, Step
from planloom.core.steps import StepState
from planloom.models.embedded.grammars import arguments_of, object_of
from planloom.models.protocol import Request, Schema
from planloom.settings import Settings
from planloom.stages import briefing
from planloom.stages.profile import Occasion, Profile
from planloom.stages.small import planning
from planloom.stages.small.calculation import Calculation
from planloom.stages.small.conclusion import Conclusion, tidy
from planloom.stages.small.examples import after_examples
from planloom.stages.small.facts import Facts, gather
from planloom.stages.small.words import numbers, without_files
from planloom.tools.base import Tool
from planloom.tools.workspace import Workspace

WEB_SETTINGS = ("PLANLOOM_WEB_SEARCH", "SEARXNG_URL", "BRAVE_API_KEY", "TAVILY_API_KEY")
REFERS_BACK = re.compile(r"(?i)^(and|now|then)\b|\b(that|it|this|those|them|result|previous|earlier|my)\b")
ASKS_FOR_CODE = re.compile(r"(?i)\b(code|script|program|function)\b")
FIRST_CHUNK = re.compile(r"\n\[Chunk 1 of \d+\.[^\n]*$")
QUOTED_CHARS = 400
CONFIDENCE = 0.9  # enough to stop: asked again, the model would write the same plan


class SmallProfile(Profile):
    routes = checks = answers_early = False

    def offers(self, tool: Tool, settings: Settings) -> bool:
        return not tool.name.startswith("web_") or any(map(settings.get, WEB_SETTINGS))

    def plan(self, occasion: Occasion, room: int) -> Request:
        if not _is_dag(occasion):
            return super().plan(occasion, room)
        kit = occasion.session.kit
        workspace = Workspace(kit.workspace, kit.settings)
        return planning.request(_goal(occasion), kit.tools, workspace, occasion.notes)

    def read_step(self, occasion: Occasion, written: object, position: int) -> Step:
        if not _is_dag(occasion):
            return super().read_step(occasion, written, position)
        return planning.read_step(written, position, _goal(occasion), occasion.session.kit.tools)

    def read_plan(self, occasion: Occasion, written: object) -> Plan:
        if not _is_dag(occasion):
            return super().read_plan(occasion, written)
        return planning.read_plan(written, _goal(occasion), occasion.session.kit.tools)

    def single_call(
        self, session: Session, step: StepState, tool: Tool, room: int
    ) -> tuple[Request, Callable[[Any], dict[str, Any]]] | None:
        task = step.task.removeprefix(planning.WORK_OUT)
        facts = _facts(session, task, step.needs)
        failed = [result.content[-QUOTED_CHARS:] for result in step.tool_results() if not result.ok]
        has_numbers = numbers(without_files(task)) or any(numbers(each.shown()) for each in facts)
        if tool.name == "python" and has_numbers and not failed and not ASKS_FOR_CODE.search(task):
            calculation = Calculation(task, facts)
            return calculation.request(), calculation.arguments
        shape = arguments_of(tool.parameters)
        if tool.name == "read_file" and step.spec.tool_arguments:  # the model would read some other file
            shape = object_of(path={"const": json.loads(step.spec.tool_arguments).get("path")})
        asked = [f"Tool: {planning.signature(tool)}", f"Task: {task}", *(f"Failed: {why}" for why in failed)]
        prompt = "\n\n".join([*(each.shown() for each in facts), "\n".join(asked)])
        return after_examples("call", prompt, schema=Schema("arguments", "", shape, exact=True)), _arguments

    def single_reply(self, session: Session, step: StepState, room: int) -> Request | None:
        if not step.task.startswith(planning.NO_TOOL):
            return None
        task = step.task.removeprefix(planning.NO_TOOL)
        system = Message(role="system", content=" ".join(["Answer briefly.", *_wishes(session)]))
        notes = [each.shown() for each in _facts(session, task, step.needs)]
        return Request([system, Message(role="user", content="\n\n".join([*notes, task]))])

    def verdict(self, occasion: Occasion, room: int) -> Request | Verdict:
        if occasion.session.state.mode == "spec":
            return super().verdict(occasion, room)
        if flaw := _flaw(_steps(occasion)):
            return Verdict(round=occasion.round.number, reasoning=flaw, confidence=CONFIDENCE)
        return _conclusion(occasion).verdict()

    def read_verdict(self, occasion: Occasion, written: object) -> Verdict:
        if occasion.session.state.mode == "spec":
            return super().read_verdict(occasion, written)
        achieved, steps = truth(field_of(written, "achieved", (bool, str))), _steps(occasion)
        finding = "and the model finds that they answer" if achieved else "but the model finds no answer to"
        return Verdict(
            round=occasion.round.number,
            reasoning=f"The steps completed, {finding} the goal.",
            achieved=achieved,
            confidence=CONFIDENCE,
            final_answer=tidy(steps[-1].result or "") if achieved else None,
        )

    def answer(self, occasion: Occasion, room: int) -> Request | str:
        last = _steps(occasion)[-1]
        if last.task.startswith(planning.NO_TOOL) and last.result:
            return last.result
        return _conclusion(occasion).answer(_wishes(occasion.session))


def _is_dag(occasion: Occasion) -> bool:
    """The other modes plan from documents or task lists, for which there are no small prompts."""
    return occasion.session.state.mode in ("auto", "dag")


def _goal(occasion: Occasion) -> str:
    return occasion.session.state.request(occasion.round)


def _steps(occasion: Occasion) -> list[StepState]:
    return briefing.judged_steps(occasion.session.state, occasion.round)


def _wishes(session: Session) -> list[str]:
    language = session.state.rules.planloom_language
    return list(filter(None, [session.state.options.instructions, language and f"Write in {language}."]))


def _arguments(written: Any) -> dict[str, Any]:
    if not isinstance(written, dict):
        raise ValueError("the arguments are not an object")
    return written


def _source(step: StepState) -> str:
    calls = [entry for entry in step.journal if isinstance(entry, StepProgress) and entry.tool]
    if not calls or calls[-1].tool != step.spec.tool_hint:
        return step.task[:QUOTED_CHARS]
    tool, arguments = calls[-1].tool or "", calls[-1].arguments or {}
    if tool == "python":
        return "Result"
    return (
        str(arguments.get("path"))
        if tool == "read_file"
        else planning.as_call(tool, arguments)[:QUOTED_CHARS]
    )


def _facts(session: Session, goal: str, steps: Sequence[StepState]) -> list[Facts]:
    facts = gather(goal, [(_source(step), tidy(step.result or "")) for step in steps])
    last_turn = session.state.options.history[-2:]
    # Unless the goal needs it, the last turn would only offer wrong numbers.
    if last_turn and REFERS_BACK.search(goal) and len(numbers(goal)) < 2:
        facts.insert(0, Facts("Earlier", [message.content[:QUOTED_CHARS] for message in last_turn]))
    return facts


def _conclusion(occasion: Occasion) -> Conclusion:
    goal, steps = _goal(occasion), _steps(occasion)
    if steps[-1].spec.tool_hint == "python" and len(result := steps[-1].result or "") <= QUOTED_CHARS:
        return Conclusion(goal, _facts(occasion.session, goal, steps[:-1]), tidy(result))
    return Conclusion(goal, _facts(occasion.session, goal, steps), None)


def _flaw(steps: Sequence[StepState]) -> str | None:
    """What the steps themselves show to be wrong. A small model would call it a success."""
    for step in steps:
        if step.status != "completed":
            return f"Step {step.id} did not complete. {step.error or ''}".strip()
        if step.spec.tool_hint == "python" and not (step.result or "").strip():
            return f"The code of step {step.id} gave no result."
        if step.spec.tool_hint == "python" and any(FIRST_CHUNK.search(n.result or "") for n in step.needs):
            return f"Step {step.id} saw only the start of a long file. A larger model can read all of it."
    return None
