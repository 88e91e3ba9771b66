"""Parses typed outputs: into their Python types if this engine has those, and otherwise into JSON values."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.core.values import type_key

StepTypes = Mapping[str, TypeAdapter[Any]]


def value_of(step: StepState, types: StepTypes) -> Any:
    if not step.data:
        return None
    if step.spec.for_each:
        return [value_of(item, types) for item in step.children if item.data]
    return _read(step.data, _adapter(step, types))


def output_of(state: RunState, answer: str, status: str, output_type: Any, types: StepTypes) -> Any:
    """Read from the answer, since a hook may have replaced that. Raises `ValueError` if it does not fit."""
    if status != "achieved" and not (
        status == "not_achieved" and state.output_step and not state.lifecycle.halt
    ):
        return None
    schema, own = state.options.output_schema, TypeAdapter(output_type) if output_type else None
    if not (step := state.output_step):
        return _read(answer, own) if schema else None
    if step.table and step.status == "completed":
        return list(step.table.records())
    if not step.data:
        return answer if step.status == "completed" else None
    adapter = _adapter(step, types) or (own if schema == step.spec.output_schema else None)
    if not step.spec.for_each:
        return _read(json.dumps(answer) if step.data.startswith('"') else answer, adapter)
    entries = TypeAdapter(list[dict[str, Any]]).validate_json(answer)
    return [_read(json.dumps(entry["result"]), adapter) for entry in entries if "result" in entry]


def _adapter(step: StepState, types: StepTypes) -> TypeAdapter[Any] | None:
    return types.get(type_key((step.parent or step).id, step.spec.output_schema))


def _read(data: str, adapter: TypeAdapter[Any] | None) -> Any:
    return adapter.validate_json(data) if adapter else json.loads(data)
