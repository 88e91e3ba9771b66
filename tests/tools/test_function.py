import asyncio
import datetime
import decimal
import enum
import functools
import json
import subprocess
import sys
import threading
from dataclasses import dataclass
from typing import Annotated, Literal

import jsonschema
import pytest
from pydantic import BaseModel, Field

from planloom import Engine
from planloom.common.settings import Settings
from planloom.errors import ToolError, UsageError
from planloom.tools.base import OutcomeUnknown, ToolContext
from planloom.tools.call import call_tool
from planloom.tools.function import tool
from planloom.tools.schemas import normalize_schema


async def call(made, arguments=None, context=None, **settings):
    validated = made.validate(arguments or {})
    succeeded, output = await call_tool(made, validated, ToolContext(context), Settings(settings))
    return succeeded, output.shown


class Unit(enum.Enum):
    KG = "kg"


class Book(BaseModel):
    title: str
    unit: Unit


class Tree(BaseModel):
    branches: list["Tree"] = []


@dataclass
class Point:
    x: int


def test_the_schema_is_short_and_comes_from_the_signature_and_docstring():
    @tool(read_only=True)
    def order(book: Book, context: ToolContext, speed: Literal["slow", "fast"] = "slow"):
        """Orders a book.

        Args:
            book: What to order.
        """
        return "ordered"

    assert (order.name, order.description, order.read_only) == ("order", "Orders a book.", True)
    assert order.parameters == {
        "type": "object",
        "properties": {
            "book": {
                "type": "object",
                "properties": {"title": {"type": "string"}, "unit": {"type": "string", "enum": ["kg"]}},
                "required": ["title", "unit"],
                "description": "What to order.",
            },
            "speed": {"type": "string", "enum": ["slow", "fast"], "default": "slow"},
        },
        "required": ["book"],
    }
    assert order(None, None) == "ordered"
    assert tool(order) is order


def test_a_recursive_type_keeps_references_that_resolve():
    def prune(tree: Tree): ...

    schema = tool(prune).parameters
    jsonschema.validate({"tree": {"branches": [{"branches": []}]}}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"tree": {"branches": [{"branches": [1]}]}}, schema)


def test_references_that_double_at_each_level_stay_small():
    levels = {f"n{n}": {"anyOf": [{"$ref": f"#/$defs/n{n + 1}"}] * 2} for n in range(40)} | {"n40": {}}
    schema = normalize_schema({"$defs": levels, "properties": {"a": {"$ref": "#/$defs/n0"}}})
    assert len(json.dumps(schema)) < 20_000


async def test_arguments_arrive_as_their_types_whatever_their_names():
    async def look(
        day: datetime.date,
        /,
        schema: Point,
        _id: str,
        context: ToolContext | None,
        model_config: int = Field(3),
    ):
        return repr((day.year, schema, _id, context.context, model_config))

    arguments = {"day": "2024-03-01", "schema": {"x": "2"}, "_id": 7, "model_config": None}
    assert await call(tool(look), arguments, "db") == (True, "(2024, Point(x=2), '7', 'db', 3)")


def test_bad_arguments_are_named_with_what_the_tool_takes():
    def area(width: Annotated[int, Field(gt=0)], unit: str = "m"): ...

    with pytest.raises(ToolError, match=r"width: .*greater than 0; hight: .*takes: width, unit \(optional\)"):
        tool(area).validate({"width": 0, "hight": 2})


async def test_a_model_cannot_set_the_context_or_a_bound_argument():
    def send(text: str, context: ToolContext, account: str = "", **more):
        return f"{account} {context.context} {more}"

    made = tool(functools.partial(send, account="ours"))
    assert list(made.parameters["properties"]) == ["text"]
    arguments = {"text": "hi", "context": "theirs", "account": "theirs", "extra": 1}
    assert await call(made, arguments, "db") == (True, "ours db {'extra': 1}")


async def test_a_raw_schema_may_have_a_dotted_name_and_loose_types():
    properties = {
        "type": {"type": "String"},
        "sides": {"type": "tuple", "items": {"type": "float"}},
        "tag": {"type": "any"},
    }
    raw = {"type": "dict", "properties": properties, "required": ["sides"]}
    made = tool(lambda **arguments: arguments, name="geometry.area", parameters=raw)
    jsonschema.Draft202012Validator.check_schema(made.parameters)
    assert await call(made, {"sides": [1, 2.5], "type": None}) == (True, '{"sides": [1, 2.5]}')
    with pytest.raises(ToolError, match=r"sides\.0: 'a' is not of type 'number'"):
        made.validate({"sides": ["a"]})


def test_what_cannot_be_a_tool_is_refused_with_the_fix():
    def locks(lock: threading.Event): ...
    def unknown(value: "Missing"): ...  # noqa: F821

    for function, fix in [
        (locks, "ToolContext"),
        (unknown, "Missing"),
        (lambda: 1, "name="),
        ("x", "function"),
    ]:
        with pytest.raises(UsageError, match=fix):
            tool(function)


@pytest.mark.parametrize(
    ("result", "text"),
    [
        (None, "(no output)"),
        (0, "0"),
        (False, "false"),
        (decimal.Decimal("1.10"), "1.10"),
        ({"市": [Point(1), datetime.date(2024, 1, 2)]}, '{"市": [{"x": 1}, "2024-01-02"]}'),
        (b"\xff", "b'\\xff'"),
        ((n for n in (1, 2)), "[1, 2]"),
        ("a\ud800b \ud83d\ude00", "a\ufffdb 😀"),
    ],
    ids=range(8),
)
async def test_any_result_becomes_text(result, text):
    assert await call(tool(lambda: result, name="get")) == (True, text)


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (ToolError("No such city."), "No such city."),
        (KeyError("x"), "KeyError: 'x'"),
        (SystemExit(3), "SystemExit: 3"),
        (StopIteration(), "RuntimeError: coroutine raised StopIteration"),
        (ExceptionGroup("", [ValueError("a"), OSError()]), "ValueError: a; OSError"),
        (asyncio.CancelledError(), "Something that the tool waited for was cancelled."),
    ],
)
async def test_any_failure_becomes_text(error, text):
    def fail():
        raise error

    assert await call(tool(fail)) == (False, text)


async def test_a_lost_outcome_is_not_reported_as_a_failure():
    def pay():
        raise OutcomeUnknown

    with pytest.raises(OutcomeUnknown):
        await call(tool(pay))


async def test_keys_are_removed_before_the_output_is_cut():
    key = "sk-0123456789abcdef"
    made = tool(lambda: "x" * 90 + key + "y" * 50, name="leak")
    _, text = await call(made, LLM_API_KEY=key, PLANLOOM_TOOL_OUTPUT_CHARS=100)
    assert text == "x" * 90 + "[redacted]\n[Output cut: these are the first 100 of 150 characters.]"


async def test_blocking_calls_do_not_queue_behind_each_other():
    everyone = threading.Barrier(60, timeout=30)
    made = tool(lambda: everyone.wait() >= 0, name="meet")
    assert set(await asyncio.gather(*(call(made) for _ in range(60)))) == {(True, "true")}


def test_a_stuck_call_holds_up_neither_a_timeout_nor_the_exit():
    program = """
import asyncio, threading
from planloom.tools.base import ToolContext
from planloom.tools.function import tool
try:
    asyncio.run(asyncio.wait_for(tool(threading.Event().wait).run({}, ToolContext()), 0.1))
except TimeoutError:
    print("timed out")
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (ended.stdout, ended.stderr) == ("timed out\n", "")


@pytest.mark.parametrize("argument", ["tools", "extra_tools"])
@pytest.mark.parametrize("lone", [len, tool(lambda: 1, name="one"), "read_file"])
def test_tools_that_are_not_in_a_list_are_refused(argument, lone):
    with pytest.raises(UsageError, match="as a list"):
        Engine(**{argument: lone})
