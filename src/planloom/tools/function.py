"""Tools made from Python functions."""

import inspect
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypedDict, TypeVar, Unpack, overload

from planloom.errors import UsageError
from planloom.tools.base import Tool, ToolContext, ToolOutput
from planloom.tools.docstrings import split_docstring
from planloom.tools.frameworks import FrameworkTool, context_maker, from_framework
from planloom.tools.lingering import in_tool_thread
from planloom.tools.results import check_count, result_of
from planloom.tools.schemas import normalize_schema, schema_validator
from planloom.tools.signatures import Function, fixed_arguments, read_signature, typed_arguments
from planloom.tools.watchdog import supervise

Approval = bool | Callable[[dict[str, Any], ToolContext], bool]
P = ParamSpec("P")
Rest = ParamSpec("Rest")
R = TypeVar("R")


@dataclass(frozen=True)
class FunctionTool(Tool, Generic[P, R]):
    """A tool that is still its function: it can be called, and in a class it is a method."""

    unbound: bool = False

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = super().__call__(*args, **kwargs)
        return result

    @property
    def __wrapped__(self) -> Function | None:
        return self.function

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(
        self: "FunctionTool[Concatenate[Any, Rest], R]", instance: object, owner: type | None = None
    ) -> "FunctionTool[Rest, R]": ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None or not self.unbound:
            return self
        assert self.function and isinstance(self.run, partial)
        method = self.function.__get__(instance, owner)
        return replace(self, function=method, run=partial(_run, method, *self.run.args[1:]), unbound=False)


class ToolOptions(TypedDict, total=False):
    name: str | None
    description: str | None
    read_only: bool
    approval: Approval
    pinned: bool
    parameters: Mapping[str, Any] | None


@overload
def tool(function: Callable[P, R], /, **options: Unpack[ToolOptions]) -> FunctionTool[P, R]: ...
@overload
def tool(function: FrameworkTool, /, **options: Unpack[ToolOptions]) -> Tool: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    read_only: bool = False,
    approval: Approval = False,
    pinned: bool = False,
    parameters: Mapping[str, Any] | None = None,
) -> Any:
    """Makes a tool of a function, sync or async. Its signature and docstring are what the model sees.

    Args:
        function: Or a tool of LangChain, Pydantic AI or the OpenAI Agents SDK. Leave it out for a decorator.
        name: The function's name by default.
        description: The docstring by default.
        read_only: It has no side effects, so it may start early, run beside other calls and run again.
        approval: Each call waits for the user; or a function of the arguments and context that decides.
        pinned: It stays on offer when a step's tools are narrowed down.
        parameters: A JSON Schema to use in place of the signature, for a function that takes `**kwargs`.
    """

    def make(function: Any) -> Tool:
        if inspect.ismethod(function) and isinstance(function.__func__, FunctionTool):  # under @classmethod
            return function.__func__.__get__(function.__self__)
        if isinstance(function, Tool):
            return function
        if made := from_framework(function):
            return replace(
                made,
                name=name or made.name,
                description=description or made.description,
                read_only=read_only,
                approval=approval or made.approval,
                pinned=pinned,
            )
        if not callable(function):
            raise UsageError(f"A tool must be a function, but {function!r} is not. Pass the function itself.")
        original = function.func if isinstance(function, partial) else function
        tool_name = name or getattr(original, "__name__", type(original).__name__)
        if tool_name == "<lambda>":
            raise UsageError('A lambda needs a name to be a tool: tool(function, name="...").')
        signature = read_signature(function, tool_name)
        unbound = _is_method(function, signature)
        signature = signature[unbound:]
        # What is said of a parameter that is not in the schema stays in the description.
        in_schema = [each.name for each in signature if each.kind is not each.VAR_KEYWORD and not parameters]
        summary, notes = split_docstring(_docstring(original), [*in_schema, *fixed_arguments(function)])
        if parameters is None:
            schema, validate = typed_arguments(tool_name, signature, notes)
        else:
            schema = normalize_schema(parameters)
            validate = schema_validator(tool_name, schema)
        return FunctionTool(
            name=tool_name,
            description=description or summary,
            parameters=schema,
            validate=validate,
            run=partial(_run, function, tool_name, signature),
            read_only=read_only,
            approval=approval,
            pinned=pinned,
            takes_context=any(context_maker(each.annotation) for each in signature),
            function=function,
            unbound=unbound,
        )

    return make if function is None else make(function)


def builtin_tool(function: Function, **options: Unpack[ToolOptions]) -> Tool:
    """A tool whose schema gives only names and types, since every turn of every step pays for it.

    Defaults and bounds still apply: a call that breaks a bound gets an error that states it.
    """
    made = tool(function, **options)
    properties = {
        name: {key: value for key, value in schema.items() if key in ("type", "items")}
        for name, schema in made.parameters["properties"].items()
    }
    return replace(made, parameters=made.parameters | {"properties": properties}, takes_context=False)


def _docstring(function: Any) -> str:
    is_instance = not inspect.isroutine(function) and not inspect.isclass(function)
    texts = [inspect.getdoc(function), is_instance and inspect.cleandoc(function.__call__.__doc__ or "")]
    return "\n\n".join(text for text in texts if text and text != "Call self as a function.")


def _is_method(function: Function, signature: list[inspect.Parameter]) -> bool:
    """Whether it is written in a class, and still lacks its instance."""
    scope = function.__qualname__.rpartition(".")[0] if inspect.isfunction(function) else ""
    in_class = bool(scope) and not scope.endswith("<locals>")
    return in_class and bool(signature) and signature[0].name in ("self", "cls")


async def _run(
    function: Function,
    name: str,
    signature: list[inspect.Parameter],
    arguments: dict[str, Any],
    context: ToolContext,
) -> ToolOutput:
    keywords = arguments | fixed_arguments(function)
    for each in signature:
        if make_context := context_maker(each.annotation):
            keywords[each.name] = make_context(context, name)
    rest = next(
        (each.name for each in signature if each.kind is each.VAR_POSITIONAL and keywords.get(each.name)), ""
    )
    leading = []
    for each in signature:
        if each.kind is each.VAR_POSITIONAL:
            leading += keywords.pop(each.name, ())
        elif each.kind is each.POSITIONAL_ONLY or (rest and each.kind is each.POSITIONAL_OR_KEYWORD):
            leading.append(keywords.pop(each.name))
    call = partial(function, *leading, **keywords)
    if not inspect.iscoroutinefunction(function):
        result = await in_tool_thread(call)
    elif getattr(function, "__module__", "").startswith("planloom."):
        result = await call()
    else:
        result = await supervise(name, call())
    if inspect.isawaitable(result):
        result = await supervise(name, result)
    if inspect.isasyncgen(result):
        result = await supervise(name, _collect(result))
    return await result_of(name, result)


async def _collect(items: AsyncIterator[Any]) -> list[Any]:
    found = []
    async for item in items:
        found.append(item)
        check_count(len(found))
    return found
