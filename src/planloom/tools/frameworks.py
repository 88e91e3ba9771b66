"""Tools and contexts of LangChain, Pydantic AI and the OpenAI Agents SDK.

None of them is imported first: whoever holds such a tool has imported its package already.
"""

import asyncio
import copy
import inspect
import json
import sys
from collections.abc import Awaitable, Callable
from types import UnionType
from typing import Annotated, Any, Protocol, Union, get_args, get_origin

from planloom.errors import ToolError, UsageError
from planloom.tools.base import Tool, ToolContext, ToolOutput
from planloom.tools.lingering import in_tool_thread
from planloom.tools.results import result_of
from planloom.tools.schemas import normalize_schema, pydantic_validator, schema_validator
from planloom.tools.watchdog import supervise

Invoke = Callable[[dict[str, Any], ToolContext], Awaitable[Any]]


class FrameworkTool(Protocol):
    @property
    def name(self) -> str: ...


def _derives(kind: Any, module: str, name: str) -> bool:
    base = getattr(sys.modules.get(module), name, None)
    return base is not None and base in getattr(kind, "__mro__", ())


def context_maker(annotation: Any) -> Callable[[ToolContext, str], Any] | None:
    """If a parameter of this type takes the run's context: what makes it, given the tool's name."""
    kind = get_origin(annotation) or annotation
    if kind in (Union, UnionType, Annotated):
        return next(filter(None, map(context_maker, get_args(annotation))), None)
    if kind is ToolContext:
        return lambda context, name: context
    if _derives(kind, "pydantic_ai", "RunContext"):
        return _run_context
    return _agents_context if _derives(kind, "agents", "RunContextWrapper") else None


def from_framework(given: Any) -> Tool | None:
    """The tool, if `given` is one of another framework's."""
    if _derives(type(given), "langchain_core.tools.base", "BaseTool"):
        return _langchain(given)
    if _derives(type(given), "pydantic_ai", "Tool"):
        return _pydantic_ai(given)
    return _agents(given) if _derives(type(given), "agents", "FunctionTool") else None


def _tool(given: Any, schema: dict[str, Any], invoke: Invoke, **options: Any) -> Tool:
    async def run(arguments: dict[str, Any], context: ToolContext) -> ToolOutput:
        return await result_of(given.name, await supervise(given.name, invoke(arguments, context)))

    options.setdefault("validate", schema_validator(given.name, normalize_schema(schema), lenient=True))
    return Tool(given.name, given.description or "", normalize_schema(schema), run=run, **options)


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _langchain(given: Any) -> Tool:
    from langchain_core.tools import BaseTool, InjectedToolCallId
    from langchain_core.tools.base import get_all_basemodel_annotations
    from langchain_core.utils.function_calling import convert_to_openai_tool

    schema = convert_to_openai_tool(given)["function"]["parameters"]
    declared = get_all_basemodel_annotations(given.args_schema) if isinstance(given.args_schema, type) else {}
    injected = declared.keys() - schema.get("properties", {}).keys()
    # A whole tool call gives its id and tells a handled error, but has LangChain print the result.
    as_call = given.handle_tool_error or any(InjectedToolCallId in get_args(t) for t in declared.values())
    is_async = getattr(given, "coroutine", type(given)._arun is not BaseTool._arun)

    async def invoke(arguments: dict[str, Any], context: ToolContext) -> Any:
        held = context.context if isinstance(context.context, dict) else {}
        call = {key: value for key, value in arguments.items() if key not in injected}
        call |= {key: held[key] for key in injected & held.keys()}
        if as_call:
            call = {"type": "tool_call", "name": given.name, "id": context.idempotency_key, "args": call}
        config = {"configurable": dict(held)}
        result = await (
            given.ainvoke(call, config) if is_async else in_tool_thread(given.invoke, call, config)
        )
        if not _derives(type(result), "langchain_core.messages.tool", "ToolMessage"):
            return result
        if result.status == "error":
            raise ToolError(str(result.content))
        return result.content

    return _tool(given, schema, invoke)


def _run_context(context: ToolContext, name: str, approved: bool = False) -> Any:
    from pydantic_ai import RunContext, RunUsage

    no_model: Any = None
    return RunContext(
        deps=context.context,
        model=no_model,
        usage=RunUsage(),
        run_id=context.run_id,
        tool_name=name,
        tool_call_id=context.idempotency_key,
        tool_call_approved=approved,
    )


def _pydantic_ai(given: Any) -> Tool:
    function = given.function_schema
    schema = normalize_schema(function.json_schema)
    validate = pydantic_validator(
        given.name, schema, lambda arguments: dict(function.validator.validate_json(json.dumps(arguments)))
    )

    async def invoke(arguments: dict[str, Any], context: ToolContext) -> Any:
        run = _run_context(context, given.name, given.requires_approval)
        if await given.prepare_tool_def(run) is None:
            raise ToolError(f"{given.name} is not available in this run.")
        if given.args_validator:
            await _awaited(given.args_validator(run, **arguments))
        async with asyncio.timeout(given.timeout):
            if function.is_async:
                return await function.call(arguments, run)
            # Its own thread pool would hold up the exit.
            leading, keywords = function._call_args(arguments, run)
            return await _awaited(await in_tool_thread(function.function, *leading, **keywords))

    return _tool(given, schema, invoke, validate=validate, approval=given.requires_approval)


def _agents_context(context: ToolContext, name: str, arguments: str = "{}") -> Any:
    from agents.tool_context import ToolContext as AgentsContext

    call_id = context.idempotency_key
    return AgentsContext(context.context, tool_name=name, tool_call_id=call_id, tool_arguments=arguments)


def _agents(given: Any) -> Tool:
    if given.tool_input_guardrails or given.tool_output_guardrails or given.is_enabled is not True:
        raise UsageError(
            f"The tool '{given.name}' has guardrails or `is_enabled`, which need the Agents SDK's own agent. "
            "Make those checks inside the function, or use `approval=` and `deny_tools=`."
        )
    from agents.tool import set_function_tool_failure_error_function

    if given._use_default_failure_error_function:  # it would report a failure as a result
        given = set_function_tool_failure_error_function(copy.copy(given), None)

    async def invoke(arguments: dict[str, Any], context: ToolContext) -> Any:
        text = json.dumps(arguments)
        async with asyncio.timeout(given.timeout_seconds):
            return await given.on_invoke_tool(_agents_context(context, given.name, text), text)

    return _tool(given, given.params_json_schema, invoke, approval=bool(given.needs_approval))
