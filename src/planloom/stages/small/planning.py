"""A plan as a bare list of calls. Ids, tasks and dependencies follow from it, so it cannot be a bad graph."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from planloom.core.plan import Plan, Step, written_steps
from planloom.errors import InvalidPlan
from planloom.models.embedded.grammars import arguments_of, object_of
from planloom.models.protocol import Request, Schema
from planloom.models.schemas import JsonSchema
from planloom.stages.small.examples import after_examples
from planloom.stages.small.offer import likely_files, likely_tools, named_files
from planloom.tools.base import Tool
from planloom.tools.workspace import Workspace

WORK_OUT, NO_TOOL = "Work out: ", "Answer without tools: "
MOST_CALLS, DESCRIPTION_CHARS = 6, 160


def request(goal: str, tools: Mapping[str, Tool], workspace: Workspace, notes: Sequence[str]) -> Request:
    files = (named_files(goal, workspace) or likely_files(goal, workspace)) if "read_file" in tools else []
    others = likely_tools(goal, tools.values())
    calls = [form for tool in others for form in _forms(tool)]
    if files:
        calls.append(object_of(tool={"const": "read_file"}, path={"enum": files}))
    if "python" in tools:
        calls.append(object_of(tool={"const": "python"}))
    if not files:
        calls.append(object_of(tool={"const": "none"}))
    most = len(files) + (MOST_CALLS if others else 1)
    steps = {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": most}
    lines = ["Tools:", *map(signature, others)] if others else []
    lines += [f"Files: {', '.join(files)}"] if files else []
    schema = Schema("plan", "The calls to make, in order.", object_of(steps=steps), exact=True)
    return after_examples("plan", "\n".join([*lines, f"Goal: {goal}", *notes]), purpose="plan", schema=schema)


def signature(tool: Tool) -> str:
    description = tool.description.strip().partition("\n")[0][:DESCRIPTION_CHARS]
    return f"{tool.name}({', '.join(tool.parameters.get('properties', ()))}): {description}"


def _forms(tool: Tool) -> list[JsonSchema]:
    """With its arguments; or without, to be filled in when the earlier steps have their results."""
    later, arguments = object_of(tool={"const": tool.name}), arguments_of(tool.parameters)
    fields = arguments.get("properties", {})
    if not fields or "tool" in fields or tool.name == "write_file":
        return [later]
    required = ["tool", *arguments.get("required", ())]
    return [later | {"properties": later["properties"] | fields, "required": required}, later]


def read_step(written: object, position: int, goal: str, tools: Mapping[str, Tool]) -> Step:
    if not isinstance(written, dict) or not isinstance(name := written.get("tool"), str):
        raise InvalidPlan(f"Step {position} names no tool.")
    step: dict[str, Any] = {"id": position, "dependencies": list(range(1, position))}
    if name == "none":
        return Step.model_validate(step | {"task": NO_TOOL + goal})
    if not (tool := tools.get(name)):
        raise InvalidPlan(f"Step {position} names the tool '{name}', which does not exist.")
    arguments = {key: value for key, value in written.items() if key != "tool"}
    step["tool_hint"] = name
    if not arguments and tool.parameters.get("required"):
        return Step.model_validate(step | {"task": WORK_OUT + goal})
    if tool.read_only:
        step["dependencies"] = []
    task = f"Read {arguments.get('path')}" if name == "read_file" else f"Call {as_call(name, arguments)}"
    return Step.model_validate(step | {"task": task, "tool_arguments": arguments})


def as_call(name: str, arguments: Mapping[str, Any]) -> str:
    values = (v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in arguments.values())
    return f"{name}({', '.join(values)})"


def read_plan(written: object, goal: str, tools: Mapping[str, Tool]) -> Plan:
    """Small models repeat themselves, so a call that is listed twice runs once."""
    calls = written_steps(written)
    once = [call for position, call in enumerate(calls) if call not in calls[:position]]
    return Plan(steps=tuple(read_step(call, n, goal, tools) for n, call in enumerate(once, 1)))
