"""Ties the small prompts to the stages."""

import json
import re
from dataclasses import replace
from typing import Any

from planloom.agent.loop import Brief
from planloom.agent.session import Session, as_it_is
from planloom.core.events import Verdict
from planloom.core.plan import Plan, Step
from planloom.core.steps import StepState
from planloom.models.embedded.grammars import arguments_of, object_of
from planloom.models.protocol import Request, Schema
from planloom.settings import Settings
from planloom.stages.profile import Occasion, Profile
from planloom.stages.small import agents, judging, planning
from planloom.stages.small.calculation import Calculation
from planloom.stages.small.conclusion import Computed
from planloom.stages.small.examples import after_examples
from planloom.stages.small.results import QUOTED_CHARS, facts_of, wishes_of
from planloom.stages.small.words import without_files
from planloom.tools.base import Tool
from planloom.tools.workspace import Workspace

WEB_SETTINGS = ("PLANLOOM_WEB_SEARCH", "SEARXNG_URL", "BRAVE_API_KEY", "TAVILY_API_KEY")
ASKS_FOR_CODE = re.compile(r"(?i)\b(python code|script|function|primes?|fibonacci)\b")


class SmallProfile(Profile):
    routes = checks = answers_early = False

    def offers(self, tool: Tool, settings: Settings) -> bool:
        return not tool.name.startswith("web_") or any(map(settings.get, WEB_SETTINGS))

    def plan(self, occasion: Occasion, room: int) -> Request:
        if not _is_own(occasion):
            return super().plan(occasion, room)
        kit, round_ = occasion.session.kit, occasion.round
        workspace = Workspace(kit.workspace, kit.settings)
        again = judging.is_retry(round_)  # only ever for want of a calculation
        return planning.request(_goal(occasion), kit.tools, workspace, occasion.notes, calculate=again)

    def read_step(self, occasion: Occasion, written: object, position: int) -> Step:
        if not _is_own(occasion):
            return super().read_step(occasion, written, position)
        return planning.read_step(written, position, _goal(occasion), occasion.session.kit.tools)

    def read_plan(self, occasion: Occasion, written: object) -> Plan:
        if not _is_own(occasion):
            return super().read_plan(occasion, written)
        again = judging.is_retry(occasion.round)
        return planning.read_plan(written, _goal(occasion), occasion.session.kit.tools, calculate=again)

    async def single_call(
        self, session: Session, step: StepState, tool: Tool, name: str
    ) -> dict[str, Any] | None:
        role, task = session.kit.roles[step.role], step.task.removeprefix(planning.WORK_OUT)
        facts = facts_of(session, task, step.needs)
        failed = [result.content[-QUOTED_CHARS:] for result in step.tool_results() if not result.ok]
        is_sum = (facts or planning.FIGURES.search(without_files(task))) and not ASKS_FOR_CODE.search(task)

        async def ask(request: Request) -> str:
            reply = await session.text(role, step.work, f"{name}-{request.max_tokens}", as_it_is(request))
            return reply.text if reply.finish == "stop" else ""

        if tool.name == "python" and is_sum:
            # If the sum failed, as by dividing by zero, code of the model's own would only hide that.
            return {"code": await Calculation(task, facts).code(ask)}
        shape = arguments_of(tool.parameters)
        if tool.name == "read_file" and step.spec.tool_arguments:  # the model would read some other file
            shape = object_of(path={"const": json.loads(step.spec.tool_arguments).get("path")})
        asked = [f"Tool: {planning.signature(tool)}", f"Task: {task}", *(f"Failed: {why}" for why in failed)]
        prompt = "\n\n".join([*(each.shown() for each in facts), "\n".join(asked)])
        request = after_examples("call", prompt, schema=Schema("arguments", "", shape, exact=True))
        return await session.value(role, step.work, name, as_it_is(request), _arguments)

    def adapt(self, session: Session, step: StepState, brief: Brief) -> Brief:
        return agents.adapted(session, step, brief)

    def evident_verdict(self, occasion: Occasion) -> Verdict | None:
        return judging.evident(occasion) if _is_own(occasion) or occasion.round.given else None

    def verdict(self, occasion: Occasion, room: int) -> Request:
        if not _is_own(occasion):
            return super().verdict(occasion, room)
        found = judging.conclusion(occasion)
        return found.verdict() if isinstance(found, Computed) else found.verdict(wishes_of(occasion.session))

    def read_verdict(self, occasion: Occasion, written: object) -> Verdict:
        return (
            judging.read(occasion, written) if _is_own(occasion) else super().read_verdict(occasion, written)
        )

    def answer(self, occasion: Occasion, room: int) -> Request | str:
        session, verdict = occasion.session, occasion.round.verdict
        if not verdict:  # the output of a `react` run
            found = next((step.result for step in reversed(occasion.round.steps) if step.result), "")
        else:
            found = verdict.final_answer or ""
        if schema := session.state.options.output_schema:
            fields = ", ".join(schema.get("properties", ()))
            notes = f"Question: {_goal(occasion)}\nAnswer: {found}\nFields: {fields}"
            return replace(after_examples("output", notes), purpose="answer")
        if _is_own(occasion) and isinstance(computed := judging.conclusion(occasion), Computed):
            wishes = wishes_of(session)
            return computed.plainly() if computed.origins() and not wishes else computed.answer(wishes)
        return found or super().answer(occasion, room)


def _is_own(occasion: Occasion) -> bool:
    """Documents, task lists and plans written by others have no small prompts."""
    return occasion.session.state.mode in ("auto", "dag") and not occasion.round.given


def _goal(occasion: Occasion) -> str:
    return occasion.session.state.request(occasion.round)


def _arguments(written: Any) -> dict[str, Any]:
    if not isinstance(written, dict):
        raise ValueError("the arguments are not an object")
    return written
