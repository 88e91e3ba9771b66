"""With many tools, a step is offered the few that fit, and can ask for more."""

from collections.abc import Mapping
from typing import Any

from planloom.agent.calls import Action
from planloom.agent.outcomes import dispensable
from planloom.agent.prompting import prompt
from planloom.agent.schemas import TEXTS, Text, schema_of
from planloom.agent.session import Session
from planloom.agent.transcript import Transcript
from planloom.agent.truncation import truncate_to_fit
from planloom.core.events import StepNote
from planloom.core.messages import Frozen
from planloom.core.steps import StepState
from planloom.errors import ToolError
from planloom.models.protocol import Request, Schema
from planloom.tools.base import Tool

MOST_TOOLS = 12
SUMMARY_CHARS = 200


class Selection(Frozen):
    tools: list[Text]


def too_many(tools: Mapping[str, Tool]) -> bool:
    """Built-in tools do not count, so that an ordinary run never pays for a selection."""
    return sum(not tool.builtin for tool in tools.values()) > MOST_TOOLS


async def select_tools(session: Session, step: StepState, tools: Mapping[str, Tool]) -> None:
    """Settles the step's tools in the log. If the model cannot choose, all are offered."""
    state = session.state
    always = {step.spec.tool_hint, *(("read_skill", "web_search") if state.domain else ())}

    def render(summaries: list[str]) -> Request:
        listed = dict(zip(tools, summaries, strict=True))
        goal = state.request(state.rounds[step.round - 1])
        messages = prompt("agent/prompts/selection.md", tools=listed, goal=goal, task=step.task)
        return Request(messages, "selection", schema=Schema.of(Selection, "tool_selection"))

    def build(room: int) -> Request:
        return truncate_to_fit(render, [_summary(tool) for tool in tools.values()], room, mark=lambda *_: "…")

    offered = tuple(tools)
    with dispensable():
        role = session.resources.roles[step.role]
        chosen = (await session.value(role, step.work, "selection", build, Selection.model_validate)).tools
        if not chosen or any(name in chosen for name in tools):
            offered = tuple(name for name, tool in tools.items() if tool.pinned or name in (*always, *chosen))
    session.record(step.event(StepNote, kind="tools", tools=offered))


def more_tools_action(session: Session, step: StepState, tools: Mapping[str, Tool]) -> Action:
    async def add(arguments: dict[str, Any], call_id: str) -> str:
        offered = Transcript(step).tools or ()
        others = "\n".join(f"{name}: {_summary(tool)}" for name, tool in tools.items() if name not in offered)
        if unknown := [name for name in arguments["names"] if name not in tools]:
            raise ToolError(f"There is no tool '{unknown[0]}'. The others are:\n{others}")
        if not arguments["names"]:
            return others
        session.record(
            step.event(StepNote, kind="tools", tools=(*dict.fromkeys([*offered, *arguments["names"]]),))
        )
        return f"You can now call: {', '.join(arguments['names'])}."

    description = "More tools exist. Give no names to list them, or names to add them to yours."
    return Action(schema_of("request_tools", description, names=TEXTS), add)


def _summary(tool: Tool) -> str:
    return " ".join(tool.description.split())[:SUMMARY_CHARS]
