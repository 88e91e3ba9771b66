"""`output_type`: the result is checked, and a wrong one goes back to the agent."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic import TypeAdapter, ValidationError

from planloom.agent.outcomes import StepFailed
from planloom.agent.transcript import Transcript
from planloom.core.events import StepNote
from planloom.core.values import as_text, parsed, same, type_key
from planloom.errors import ToolError
from planloom.models.json_text import compact, json_values
from planloom.models.structured import problem_of
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.tools.schemas import schema_validator

RETRIES = 3
MAX_SEARCHED = 5000  # characters at the end of a reply; the search for a list is not linear
FENCED = re.compile(r"(```|~~~)(?:[A-Za-z]\w*[ \t]*\r?\n|json\b)?(.*?)\1", re.DOTALL)
# On a line of its own or after a colon. Within a sentence, `[1]` is more likely a footnote.
LONE_LIST = re.compile(r"(?:^|:)[ \t`]*(\[[^:]*?\])[`.]*[ \t\r]*$", re.MULTILINE)
ASK = "Your final reply must be JSON alone, and fit this JSON Schema: {schema}"
MEND = (
    "That result cannot be used: {problem}. Repeat no action, and give it again as JSON that fits the schema."
)


async def typed_output(context: StepContext, inner: Inner) -> StepOutput:
    step = context.step
    if step.spec.output_schema is None:
        return await inner()

    async def review(result: str, turn_left: bool) -> StepNote | None:
        try:
            typed(context, StepOutput(result))
        except StepFailed as error:
            if turn_left and Transcript(step).notes("output") < RETRIES:
                return step.event(StepNote, kind="output", content=MEND.format(problem=error.__cause__))
        return None

    context.agent.instructions.append(ASK.format(schema=compact(step.spec.output_schema)))
    context.agent.reviews.append(review)
    return typed(context, await inner())


def typed(context: StepContext, output: StepOutput) -> StepOutput:
    """The output with its value. Raises `StepFailed` if it does not fit the step's type."""
    if (schema := context.step.spec.output_schema) is None:
        return output
    problems: list[ValueError] = []
    for reading in _readings(output.text, schema):
        try:
            value = _checked(context, reading, schema)
        except ValueError as problem:
            problems.append(problem)
        else:
            return StepOutput(as_text(value), output.doubts, json.dumps(value, ensure_ascii=False))
    raise StepFailed(f"Its result does not fit its output type: {problems[0]}.", output.text) from problems[0]


def _readings(text: str, schema: dict[str, Any]) -> Iterator[Any]:
    """As JSON, as the JSON within it, as plain text, and as one of the schema's choices in any case."""
    if (value := parsed(text)) is not text:
        yield value
    elif schema.get("type") != "string" or schema.keys() & {"enum", "format"}:
        blocks = [block.strip() for _, block in FENCED.findall(text)[:5]] or [text.strip().strip("`")]
        yield from (value for block in blocks if (value := parsed(block)) is not block)
        yield from islice(json_values(text), 5)
        lists = LONE_LIST.findall(text[-MAX_SEARCHED:])
        if len(lists) == 1 and (value := parsed(lists[0])) is not lists[0]:
            yield value
    yield text
    yield from (choice for choice in schema.get("enum", ()) if same(text.strip().strip("\"'`*."), choice))


def _to_store(adapter: TypeAdapter[Any], written: Any) -> Any:
    """The JSON from which the type gives the validated value, since whoever reads the log validates it.

    That is the value's own JSON, with its defaults, unless a validator or an alias would change it again.
    """
    checked = adapter.validate_json(json.dumps(written))
    with suppress(Exception):  # the user's validators may raise anything on input that they never expected
        dumped = adapter.dump_python(checked, mode="json", by_alias=True, round_trip=True, warnings=False)
        if adapter.validate_json(json.dumps(dumped)) == checked:
            return dumped
    return written


def _checked(context: StepContext, value: Any, schema: dict[str, Any]) -> Any:
    """By the type where this process has it, and otherwise by its schema."""
    step = context.step
    adapter = context.session.resources.step_types.get(type_key((step.parent or step).id, schema))
    try:
        if adapter:
            return _to_store(adapter, value)
        return schema_validator("the result", schema)(value)
    except ValidationError as error:
        raise ValueError(problem_of(error)) from None
    except ToolError as error:
        raise ValueError(str(error).rstrip(".")) from None
