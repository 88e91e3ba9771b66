"""What a program gives a run that the log cannot hold: its context, and the Python types of its outputs."""

import dataclasses
import hashlib
import inspect
import secrets
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from enum import Enum
from functools import reduce
from numbers import Number
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from pydantic import BaseModel, TypeAdapter

from planloom.api.arguments import output_schema
from planloom.core.options import Options
from planloom.core.plan import Plan, Step
from planloom.core.values import type_key
from planloom.errors import InvalidPlan, UsageError

MAX_CONTEXTS = 10_000
ContextFor = Callable[[Any], Any]  # given the run's owner; plain or async


class MissingContext(UsageError):
    pass


def context_digest(context: Any, earlier: str | None = None) -> str | None:
    """For `Unstored.context`. It takes the salt of an earlier digest, so that the two can be compared."""
    if context is None:
        return None
    salt = earlier.partition(":")[0] if earlier else secrets.token_hex(16)
    try:
        return f"{salt}:{hashlib.sha256((salt + _serialised(context)).encode()).hexdigest()}"
    except (TypeError, RecursionError):
        return ""


def _serialised(value: Any) -> str:
    """Not pydantic's JSON, which hides secrets and excluded fields, and uses up iterators."""
    if isinstance(value, str | bytes | Number | date | time | timedelta | UUID | PurePath | Enum | None):
        return repr(value)
    parts: list[Any]
    if isinstance(value, Mapping):
        parts = sorted(map(_serialised, value.items()))
    elif isinstance(value, set | frozenset):
        parts = sorted(map(_serialised, value))
    elif isinstance(value, list | tuple):
        parts = list(map(_serialised, value))
    elif isinstance(value, BaseModel):
        parts = [_serialised(dict(value)), _serialised(value.__pydantic_private__)]
    elif isinstance(value, SimpleNamespace):
        parts = [_serialised(vars(value))]
    else:  # raises TypeError for anything but a dataclass
        parts = [_serialised(getattr(value, field.name, None)) for field in dataclasses.fields(value)]
    return f"{type(value).__name__}({', '.join(parts)})"


class Contexts:
    """The contexts of the runs that this engine has driven, kept until they are over."""

    def __init__(self, context_for: ContextFor | None) -> None:
        self._context_for = context_for
        self._kept: dict[str, Any] = {}

    @property
    def portable(self) -> bool:
        """Whether another process can come by a run's context."""
        return self._context_for is not None

    def keep(self, run_id: str, context: Any) -> None:
        self._kept[run_id] = context
        if len(self._kept) > MAX_CONTEXTS:
            del self._kept[next(iter(self._kept))]

    def forget(self, run_id: str) -> None:
        self._kept.pop(run_id, None)

    async def find(self, run_id: str, options: Options, scoped: Any = None) -> Any:
        """The one that the run began with, else a scoped engine's own, else what `context_for` returns."""
        context = scoped if self._kept.get(run_id) is None else self._kept[run_id]
        if context is None and run_id not in self._kept and self._context_for:
            try:
                context = self._context_for(options.owner)
                context = await context if inspect.isawaitable(context) else context
            except Exception as error:
                raise MissingContext(f"`context_for` failed for the run {run_id}: {error!r}") from error
        if context is None and options.unstored.context is not None:
            raise MissingContext(
                f"The run {run_id} began with a context, which this engine lacks. "
                "Make the engine with `context_for=`, or first call `resume(run_id, context=…)`."
            )
        return context


class OutputTypes:
    def __init__(self) -> None:
        self._known: dict[str, Any] = {}
        self._steps: dict[str, Mapping[str, TypeAdapter[Any]]] = {}

    def keep_steps(self, run_id: str, types: Mapping[str, TypeAdapter[Any]]) -> None:
        """A run's handle may be dropped while it waits, so the engine keeps the types of its steps."""
        if types:
            self._steps[run_id] = types
        if len(self._steps) > MAX_CONTEXTS:
            del self._steps[next(iter(self._steps))]

    def of_steps(self, run_id: str) -> Mapping[str, TypeAdapter[Any]]:
        return self._steps.get(run_id, {})

    def register(self, output_type: Any) -> str | None:
        """The name under which the log refers to it; None for a schema."""
        if output_type is None or isinstance(output_type, Mapping):
            return None
        is_class = isinstance(output_type, type)
        name = f"{output_type.__module__}:{output_type.__qualname__}" if is_class else repr(output_type)
        self._known[name] = output_type
        return name

    def find(self, options: Options) -> Any:
        """The run's type if the program has it unchanged. A name in the log never causes an import."""
        module, _, path = (options.unstored.output_type or "").partition(":")
        with suppress(KeyError, TypeError, UsageError):
            found: Any = self._known.get(options.unstored.output_type or "") or reduce(
                lambda scope, name: vars(scope)[name], path.split("."), sys.modules[module]
            )
            if output_schema(found) == options.output_schema:
                return found
        return None


def step_types(plan: Plan | None) -> dict[str, TypeAdapter[Any]]:
    steps = [step for step in plan.steps if not isinstance(step.output_type, Mapping | None)] if plan else []
    adapters = {
        id(kind): TypeAdapter(kind) for kind in {id(s.output_type): s.output_type for s in steps}.values()
    }
    return {type_key(step.id, step.output_schema): adapters[id(step.output_type)] for step in steps}


def with_output_type(plan: Plan | None, output_type: Any) -> Plan | None:
    """A run's `output_type` is that of the plan's output step, unless that has its own."""
    if not plan or not plan.output or output_type is None:
        return plan

    def typed(step: Step) -> Step:
        takes_it = step.id == plan.output and step.output_schema is None
        if takes_it and step.for_each:
            raise InvalidPlan(
                f"The output step '{step.id}' is a fan-out. Give it the `output_type` of one item."
            )
        return Step.model_validate(dict(step) | {"output_type": output_type}) if takes_it else step

    return plan.model_copy(update={"steps": tuple(map(typed, plan.steps))})
