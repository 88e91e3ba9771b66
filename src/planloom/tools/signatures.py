"""Builds a JSON Schema and an argument validator from a function's signature."""

import inspect
import json
import operator
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from inspect import Parameter
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints, is_typeddict

import typing_extensions
from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo

from planloom.errors import UsageError
from planloom.tools.base import ToolContext
from planloom.tools.frameworks import context_maker
from planloom.tools.schemas import Schema, Validate, normalize_schema, pydantic_validator

Function = Callable[..., Any]
CONTEXT_BY_NAME = re.compile(r"(\w+\.)?ToolContext\b")


def read_signature(function: Function, name: str) -> list[Parameter]:
    """The parameters that are still to be filled, with their annotations evaluated."""
    options: dict[str, Any] = {}
    if sys.version_info >= (3, 14):
        options["annotation_format"] = typing_extensions.Format.FORWARDREF
    try:
        parameters = inspect.signature(function, **options).parameters.values()
        names = _namespace(function)
        return [
            each.replace(annotation=_evaluate(each.annotation, names))
            for each in parameters
            if each.name not in fixed_arguments(function)
            and (each.kind is not each.VAR_POSITIONAL or each.annotation is not each.empty)
        ]
    except (NameError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        raise UsageError(
            f"The signature of the tool '{name}' cannot be read ({error}). "
            "Define or import the types that it names at the top of its module."
        ) from None


def fixed_arguments(function: Function) -> dict[str, Any]:
    """The arguments that `functools.partial` has fixed, which a model must not override."""
    return function.keywords if isinstance(function, partial) else {}


def _namespace(function: Function) -> dict[str, Any]:
    source = inspect.unwrap(function.func if isinstance(function, partial) else function)
    module = sys.modules.get(getattr(source, "__module__", None) or "")
    names = dict(getattr(source, "__globals__", vars(module) if module else {}))
    with suppress(TypeError, ValueError):
        names |= inspect.getclosurevars(source).nonlocals
    return names


def _evaluate(annotation: Any, names: dict[str, Any]) -> Any:
    if annotation is Parameter.empty:
        return annotation
    holder: Any = SimpleNamespace(__annotations__={"it": annotation})
    try:
        return get_type_hints(holder, names, include_extras=True)["it"]
    except NameError as error:
        # What a context holds is never checked, so its type may be imported for type checkers alone.
        outer = re.split(r"[\[ |]", getattr(annotation, "__forward_arg__", str(annotation)))[0]
        if outer != annotation and "[" not in outer and outer in names and context_maker(names[outer]):
            return names[outer]
        if CONTEXT_BY_NAME.fullmatch(outer):
            return ToolContext
        raise error


def typed_arguments(name: str, signature: list[Parameter], notes: dict[str, str]) -> tuple[Schema, Validate]:
    hidden = {each.name for each in signature if context_maker(each.annotation)}
    named = [each for each in signature if each.kind is not each.VAR_KEYWORD and each.name not in hidden]
    takes_more = any(each.kind is each.VAR_KEYWORD for each in signature)
    config = ConfigDict(extra="allow" if takes_more else "forbid", coerce_numbers_to_str=True)
    try:
        # Fields go by alias, since pydantic reserves names that a parameter may have, such as `_id`.
        fields: dict[str, Any] = {f"field_{each.name}": _field(each) for each in named}
        model = create_model("Arguments", __config__=config, **fields)
        schema = normalize_schema(model.model_json_schema())
    except (PydanticUserError, NameError) as error:
        raise UsageError(
            f"The tool '{name}' has a parameter that a model cannot fill in. Use JSON types, dataclasses or "
            f"pydantic models, and pass other objects through ToolContext. ({str(error).split('. ')[0]})"
        ) from None
    if not takes_more:
        del schema["additionalProperties"]  # `validate` enforces it, at no cost in tokens
    for each in named:
        described = schema["properties"].get(each.name, {})
        said = [notes.get(each.name), *_remarks(each.annotation), described.get("description")]
        if any(said):
            described["description"] = "\n".join(dict.fromkeys(filter(None, said)))

    def parse(arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            checked = model.model_validate(arguments)
        except ValidationError:
            # A strict model takes a date or an enum as text only from JSON.
            checked = model.model_validate_json(json.dumps(arguments, default=str))
        more = {key: value for key, value in (checked.model_extra or {}).items() if key not in hidden}
        return more | {each.name: getattr(checked, f"field_{each.name}") for each in named}

    return schema, pydantic_validator(name, schema, parse)


def _field(parameter: Parameter) -> tuple[Any, Any]:
    annotation: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
    if sys.version_info < (3, 12):
        annotation = _with_newer_typed_dicts(annotation, {})
    if parameter.kind is parameter.VAR_POSITIONAL:
        return list[annotation], Field(default_factory=list, alias=parameter.name)
    default = ... if parameter.default is parameter.empty else parameter.default
    if isinstance(default, FieldInfo):
        annotation, default = Annotated[annotation, default], ...
    return annotation, Field(default, alias=parameter.name)


def _remarks(annotation: Any) -> list[str]:
    """The texts in `Annotated[int, "In cents"]`, which pydantic passes over."""
    if get_origin(annotation) is Annotated:
        texts = (getattr(each, "documentation", each) for each in annotation.__metadata__)
        return [text for text in texts if isinstance(text, str)] + _remarks(annotation.__origin__)
    return [text for each in get_args(annotation) for text in _remarks(each)]


def _with_newer_typed_dicts(annotation: Any, copies: dict[Any, Any]) -> Any:
    """Before Python 3.12, pydantic takes only the TypedDict of typing_extensions."""
    if is_typeddict(annotation):
        if annotation not in copies:
            hints = get_type_hints(annotation, include_extras=True)
            make: Any = typing_extensions.TypedDict
            copy = copies[annotation] = make(annotation.__name__, hints)  # first, since it may hold itself
            copy.__annotations__ = {key: _with_newer_typed_dicts(hint, copies) for key, hint in hints.items()}
            for key in ("__doc__", "__module__", "__required_keys__", "__optional_keys__"):
                setattr(copy, key, getattr(annotation, key))
        return copies[annotation]
    origin, old = get_origin(annotation), get_args(annotation)
    new = tuple(_with_newer_typed_dicts(each, copies) for each in old)
    if all(map(operator.is_, old, new)):
        return annotation
    return reduce(operator.or_, new) if origin in (Union, UnionType) else origin[new if new[1:] else new[0]]
