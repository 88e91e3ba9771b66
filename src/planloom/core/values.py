"""References such as `${name}` and `${id.field}`: to a saved plan's parameters, and to steps' results.

The conditions of `when` and `until` use them too.
"""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from planloom.core.plan import REFERENCE, Condition, Step

TODAY = "today"  # `${today}` is the date, unless a parameter or a dependency has that name


def split_path(reference: str, names: Collection[str]) -> tuple[str, list[str]] | None:
    """The name that a reference such as `sort.kind` begins with, and its fields. Names may hold dots."""
    parts = reference.split(".")
    ends = (end for end in range(len(parts), 0, -1) if ".".join(parts[:end]) in names)
    return (".".join(parts[:end]), parts[end:]) if (end := next(ends, 0)) else None


def type_key(step_id: str, schema: dict[str, Any] | None) -> str:
    """A step's Python type holds only while its schema is the same, which an edit of the plan may change."""
    return json.dumps([step_id, schema], sort_keys=True)


def parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def look_up(reference: str, results: Mapping[str, str]) -> Any:
    """A whole result as its text, and a field as its value. Raises `LookupError` with the reason."""
    if not (found := split_path(reference, results)):
        raise LookupError(
            f"names nothing that this step was given. Its inputs are: {', '.join(results) or 'none'}"
        )
    name, fields = found
    value = parsed(results[name]) if fields else results[name]
    for field in fields:
        if isinstance(value, list) and field.isdecimal() and int(field) < len(value):
            value = value[int(field)]
        elif isinstance(value, dict) and field in value:
            value = value[field]
        else:
            raise LookupError(f"finds no `{field}` in the result of '{name}'")
    return value


def mismatch(condition: Condition, results: Mapping[str, str]) -> str | None:
    """Why a condition does not hold; None if it does."""
    for reference, wanted in condition.items():
        try:
            value = look_up(reference, results)
        except LookupError:
            return f"there is no {reference}"
        choices = wanted if isinstance(wanted, list) else [wanted]
        if not any(same(value, choice) for choice in choices):
            expected = " or ".join(repr(as_text(choice)) for choice in choices)
            return f"{reference} is {as_text(value).strip()[:80]!r}, not {expected}"
    return None


def same(value: Any, wanted: Any) -> bool:
    """Text matches in any case, trimmed. A number matches however it is written."""
    if as_text(value).strip().casefold() == as_text(wanted).strip().casefold():
        return True
    number = parsed(value) if isinstance(value, str) else value
    return {type(number), type(wanted)} <= {int, float} and number == wanted


def references(text: str | None) -> list[str]:
    return [name.strip() for name in REFERENCE.findall(text or "")]


def inputs(step: Step) -> set[str]:
    """The names that stand for a dependency's result or a fan-out's item, and so outrank parameters."""
    return {*step.dependencies} - {step.for_each} | ({"item"} if step.for_each else set())


def fill(text: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a value may itself look like a parameter."""

    def value(found: re.Match[str]) -> str:
        try:
            return as_text(look_up(found[1].strip(), values))
        except LookupError:
            return found[0]

    return REFERENCE.sub(value, text)


def filled(step: Step, values: Mapping[str, str]) -> Step:
    """The step with the values in its task and paths. Tool arguments get theirs as each call is made."""
    if not values or not ("${" in step.task or step.source):
        return step
    own = inputs(step)
    given = {name: value for name, value in values.items() if name not in own}
    update: dict[str, Any] = {"task": fill(step.task, given)}
    if step.source:
        paths = {name: fill(path, given) for name, path in step.source.model_dump().items()}
        update |= {
            "for_each": step.source.model_copy(update=paths),
            "save": step.save and fill(step.save, given),
        }
    return step.model_copy(update=update)
