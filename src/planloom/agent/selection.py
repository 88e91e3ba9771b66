"""Which tools a step's agent is offered. If those are not all, it can ask for more."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from planloom.agent.calls import Action
from planloom.agent.outcomes import optional_call
from planloom.agent.prompting import prompt
from planloom.agent.schemas import TEXTS, Text, schema_of
from planloom.agent.session import Session
from planloom.agent.truncation import truncate_to_fit
from planloom.core.events import StepNote
from planloom.core.messages import Frozen
from planloom.core.steps import StepState
from planloom.errors import ToolError
from planloom.models.protocol import Request, Schema
from planloom.models.roles import Role
from planloom.tools.base import Tool

MOST_TOOLS = 12
NAMED_TOOLS = 15  # with more than these left, `request_tools` lists them only when it is asked to
BASIC_TOOLS = ("read_file", "write_file", "python", "kb_search")  # the built-in ones that a small model gets
SUMMARY_CHARS = 200


class Selection(Frozen):
    tools: list[Text]


def offered_at_first(
    session: Session, role: Role, step: StepState | None, tools: Mapping[str, Tool]
) -> tuple[str, ...] | None:
    """None if there are so many that a model must choose."""
    planned = step.spec.offered_tools if step else None
    if planned is not None and (not planned or tools.keys() & planned):
        wanted = {*planned, *_always(session, step)}
        return tuple(n for n, tool in tools.items() if n in wanted or (tool.pinned and not tool.builtin))
    # Built-in tools do not count, so that an ordinary run never pays for a selection.
    if sum(not tool.builtin for tool in tools.values()) > MOST_TOOLS:
        return None
    if not role.small:
        return tuple(tools)
    wanted = {*BASIC_TOOLS, *_always(session, step)}
    return tuple(name for name, tool in tools.items() if name in wanted or not tool.builtin)


def definition(tool: Tool, brief: bool) -> Schema:
    """A `brief` built-in tool has only its required parameters, if it has any."""
    parameters = tool.parameters
    if brief and tool.builtin and (required := parameters.get("required")):
        parameters = parameters | {"properties": {name: parameters["properties"][name] for name in required}}
    return Schema(tool.name, tool.description, parameters)


def definitions(tools: Sequence[Tool], brief: bool) -> list[Schema]:
    """Instructions that several tools share stand with the first of them."""
    schemas, shown = [], {""}
    for tool in tools:
        schema = definition(tool, brief)
        if tool.instructions not in shown:
            shown.add(tool.instructions)
            schema = replace(schema, description=f"{schema.description}\n\n{tool.instructions}")
        schemas.append(schema)
    return schemas


def _always(session: Session, step: StepState | None) -> set[str | None]:
    for_domain = ("read_skill", "web_search") if session.state.domain else ()
    return {step.spec.tool_hint if step else None, *for_domain}


async def select_tools(session: Session, step: StepState, tools: Mapping[str, Tool]) -> None:
    """Settles the step's tools in the log. If the model cannot choose, all are offered."""
    state = session.state
    always = _always(session, step)

    def render(summaries: list[str]) -> Request:
        listed = dict(zip(tools, summaries, strict=True))
        goal = state.request(state.rounds[step.round - 1])
        messages = prompt("agent/prompts/selection.md", tools=listed, goal=goal, task=step.task)
        return Request(messages, "selection", schema=Schema.of(Selection, "tool_selection"))

    def build(room: int) -> Request:
        return truncate_to_fit(render, [_summary(tool) for tool in tools.values()], room, mark=lambda *_: "…")

    offered = tuple(tools)
    with optional_call():
        role = session.resources.roles[step.role]
        chosen = (await session.value(role, step.work, "selection", build, Selection.model_validate)).tools
        if not chosen or any(name in chosen for name in tools):
            offered = tuple(name for name, tool in tools.items() if tool.pinned or name in (*always, *chosen))
    session.record(step.event(StepNote, kind="tools", tools=offered))


def more_tools_action(
    session: Session, step: StepState, tools: Mapping[str, Tool], offered: Callable[[], Sequence[str]]
) -> Action:
    async def add(arguments: dict[str, Any], call_id: str) -> str:
        others = "\n".join(
            f"{name}: {_summary(tool)}" for name, tool in tools.items() if name not in offered()
        )
        if unknown := [name for name in arguments["names"] if name not in tools]:
            raise ToolError(f"There is no tool '{unknown[0]}'. The others are:\n{others}")
        if not arguments["names"]:
            return others
        session.record(
            step.event(StepNote, kind="tools", tools=(*dict.fromkeys([*offered(), *arguments["names"]]),))
        )
        return f"You can now call: {', '.join(arguments['names'])}."

    return Action(more_tools_schema(tools, offered()), add)


def more_tools_schema(tools: Mapping[str, Tool], offered: Sequence[str]) -> Schema:
    description = "More tools exist. Give no names to list them, or names to add them to yours."
    if len(left := tools.keys() - set(offered)) <= NAMED_TOOLS:
        description = f"Get more tools: {', '.join(name for name in tools if name in left)}."
    return schema_of("request_tools", description, names=TEXTS)


def _summary(tool: Tool) -> str:
    return " ".join(tool.description.split())[:SUMMARY_CHARS]
