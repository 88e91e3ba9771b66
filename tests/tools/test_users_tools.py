"""Functions as their authors write them, and other frameworks' tools."""

import asyncio
import datetime
import inspect
import json
import logging
import os
import signal
import subprocess
import sys
import time
from typing import TYPE_CHECKING, Annotated, NotRequired, TypedDict

import numpy
import pytest
from pydantic import BaseModel, ConfigDict, Field

from planloom import Engine, ToolContext, tool
from planloom.common.settings import Settings
from planloom.errors import ToolError, UsageError
from planloom.tools import watchdog
from planloom.tools.call import call_tool
from planloom.tools.docstrings import split_docstring
from planloom.tools.loading import load_tools
from planloom.tools.schemas import normalize_schema, schema_validator
from tests.model_server import ModelServer

if TYPE_CHECKING:
    from fractions import Fraction


async def call(made, arguments=None, context=None, **settings):
    validated = made.validate(arguments or {})
    run = ToolContext(context, idempotency_key="key")
    succeeded, output = await call_tool(made, validated, run, Settings(settings))
    return succeeded, output.shown


@pytest.mark.parametrize(
    "entry",
    [
        "Args:\n    order (str): Its id,\n        as printed.\n",
        "Args:\n    order:\n        Its id,\n        as printed.",
        "Parameters\n----------\norder : str\n    Its id,\n    as printed.\n",
        ":param str order: Its id,\n    as printed.\n:type order: str",
    ],
)
@pytest.mark.parametrize(
    "rest", ["Note: Never refund an order twice.", "Ask first.", "Raises:\n    KeyError: order: unknown"]
)
def test_all_of_a_docstring_reaches_the_model(entry, rest):
    assert split_docstring(f"Refunds.\n\n{entry}\n{rest}", ["order"]) == (
        f"Refunds.\n\n{rest}",
        {"order": "Its id,\nas printed."},
    )


def test_every_remark_on_a_parameter_is_kept():
    def pay(
        amount: Annotated[int, "In cents"],
        tip: Annotated[int, "Rounded"] | None = None,
        to: list[str] = Field(default_factory=list, description="IBANs"),  # noqa: B008
    ):
        """Pays.

        Args:
            to: Who gets it.
        """

    made = tool(pay)
    described = [each["description"] for each in made.parameters["properties"].values()]
    assert described == ["In cents", "Rounded", "Who gets it.\nIBANs"]
    assert made.validate({"amount": 1}) == {"amount": 1, "tip": None, "to": []}


class Shop:
    def __init__(self, name):
        self.name = name

    @tool(read_only=True)
    def price(self, article: str) -> str:
        return f"{article} at {self.name}"

    @classmethod
    @tool
    async def kind(cls):
        return cls.__name__


async def test_a_method_is_bound_to_its_instance():
    ada, bek = Shop("Ada's"), Shop("Bek's")
    assert await call(ada.price, {"article": "desk"}) == (True, "desk at Ada's")
    assert bek.price("desk") == "desk at Bek's"
    assert list(inspect.signature(bek.price).parameters) == ["article"]
    assert await call(tool(Shop.kind)) == (True, "Shop")
    with pytest.raises(UsageError, match="from an instance"):
        Engine(tools=[Shop.price])


class Stay(BaseModel):
    model_config = ConfigDict(strict=True)
    day: datetime.date


class Guest(TypedDict):
    name: str
    friends: NotRequired[list["Guest"]]


async def test_strict_models_typed_dicts_and_types_for_checkers_only():
    def book(run: "ToolContext[Fraction]", stay: Stay, guest: "Guest | None", *nights: int) -> "Fraction":
        return [run.context, stay.day.year, guest, nights]

    guest = {"name": "Ada", "friends": [{"name": "Bek"}]}
    arguments = {"stay": {"day": "2026-01-02"}, "guest": guest, "nights": [1, 2]}
    assert await call(tool(book), arguments, "db") == (True, json.dumps(["db", 2026, guest, [1, 2]]))
    with pytest.raises(ToolError, match=r"guest\.friends\.0\.name"):
        tool(book).validate(arguments | {"guest": {"name": "Ada", "friends": [{}]}})


async def test_arrays_and_frames_are_returned_whole():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"n": range(100), "day": pandas.to_datetime(["2026-01-02", None] * 50)})
    totals = pandas.DataFrame({"k": ["a", "a"], "n": [1, 2]}).groupby("k").sum()
    for result, expected in [
        (frame, [{"n": n, "day": None if n % 2 else "2026-01-02T00:00:00"} for n in range(100)]),
        ({"totals": totals, "n": totals["n"]}, {"totals": [{"k": "a", "n": 3}], "n": {"a": 3}}),
        ({"n": numpy.int64(3), "all": numpy.arange(2000)}, {"n": 3, "all": list(range(2000))}),
        ({"a": 1}.values(), [1]),
    ]:
        assert (
            json.loads((await call(tool(lambda result=result: result, name="get", parameters={})))[1])
            == expected
        )


@pytest.mark.parametrize("read_only", [True, False])
async def test_a_result_with_no_json_form_is_named(read_only, caplog):
    succeeded, text = await call(tool(lambda: [Shop("x")], name="get", read_only=read_only))
    assert succeeded is not read_only
    assert "returned a Shop, which has no JSON form" in text
    assert text in caplog.text


async def test_a_failure_is_logged_with_its_traceback_but_no_key(caplog):
    def look(key: str):
        return {}[key]

    with caplog.at_level(logging.WARNING, "planloom"):
        await call(tool(look), {"key": "x"})
        await call(tool(look), {"key": "sk-0123456789abcdef"}, LLM_API_KEY="sk-0123456789abcdef")
    assert caplog.records[0].exc_info[0] is KeyError
    assert caplog.text.count("return {}[key]") == 2
    assert "sk-0123" not in caplog.text


@pytest.mark.parametrize(
    ("declared", "good", "bad"),
    [
        ({"type": "array", "items": [{"type": "number"}], "additionalItems": False}, [1], [1, 2]),
        ({"type": "string", "pattern": r"^\p{L}+$", "maxLength": 4}, "Zoë", "Zoë Zoë"),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 0.5, 0),
        ({"type": "number", "maximum": 5, "exclusiveMaximum": False, "required": True}, 5, 6),
        ({"type": "object", "dependencies": {"a": ["b"]}}, {"a": 1, "b": 2}, {"a": 1}),
    ],
)
def test_schemas_of_earlier_drafts_are_checked_as_they_mean(declared, good, bad):
    validate = schema_validator("t", normalize_schema({"properties": {"x": declared}}))
    assert validate({"x": good}) == {"x": good}
    with pytest.raises(ToolError, match="Invalid arguments"):
        validate({"x": bad})


async def test_langchain_tools():
    from langchain_core import tools

    @tools.tool(parse_docstring=True)
    def price(article: str, user: Annotated[str, tools.InjectedToolArg]) -> dict:
        """A price.

        Args:
            article: Its name.
        """
        return {article: numpy.int64(3), "user": user}

    @tools.tool
    async def refund(key: Annotated[str, tools.InjectedToolCallId]) -> str:
        """Refunds."""
        raise tools.ToolException(f"Refused {key}.")

    refund.handle_tool_error = True
    made = await Engine(tools=[price, refund, tools.Tool("shout", str.upper, "Shouts.")]).toolbox()
    assert made["price"].parameters["properties"] == {
        "article": {"type": "string", "description": "Its name."}
    }
    arguments = {"article": "desk", "user": "mallory"}
    assert await call(made["price"], arguments, {"user": "ada"}) == (True, '{"desk": 3, "user": "ada"}')
    assert await call(made["refund"]) == (False, "Refused key.")
    assert await call(made["shout"], {"__arg1": "hi"}) == (True, "HI")
    assert tool(price, read_only=True).read_only


async def test_pydantic_ai_tools_and_functions():
    from pydantic_ai import ModelRetry, RunContext, Tool, ToolReturn

    class Night(BaseModel):
        day: datetime.date

    def book(run: RunContext[str], stay: Night):
        """Books a room."""
        if stay.day.year < 2026:
            raise ModelRetry("That day has passed.")
        return ToolReturn(f"{run.deps} {stay.day}", metadata="not for the model")

    [made] = (await Engine(tools=[Tool(book, requires_approval=True)]).toolbox()).values()
    assert (made.description, made.approval) == ("Books a room.", True)
    assert await call(made, {"day": "2026-01-02"}, "ada") == (True, "ada 2026-01-02")
    assert await call(made, {"day": "2020-01-02"}) == (False, "ModelRetry: That day has passed.")
    assert await call(tool(book), {"stay": {"day": "2026-01-02"}}, "ada") == (True, "ada 2026-01-02")
    hidden = tool(Tool(book, prepare=lambda run, definition: None))
    assert await call(hidden, {"day": "2026-01-02"}) == (False, "book is not available in this run.")


@pytest.mark.slow  # its import
async def test_agents_sdk_tools_and_functions():
    from agents import RunContextWrapper, function_tool

    def price(run: RunContextWrapper[dict], article: str) -> int:
        return run.context[article]

    gated = tool(function_tool(price, needs_approval=True))
    assert gated.approval
    for made in (gated, tool(price)):
        assert await call(made, {"article": "desk"}, {"desk": 3}) == (True, "3")
        assert await call(made, {"article": "bed"}, {}) == (False, "KeyError: 'bed'")


def test_a_tools_file_offers_a_wrapped_function_only_with_its_gate(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import pydantic_ai\ndef erase(): ...\n"
        "safe = pydantic_ai.Tool(erase, name='safe', requires_approval=True)"
    )
    assert [(each.name, each.approval) for each in load_tools(tmp_path / "mine.py")] == [("safe", True)]


async def test_a_tool_that_swallows_its_cancel_is_abandoned(monkeypatch, caplog):
    monkeypatch.setattr(watchdog, "GRACE_SECONDS", 0.01)
    started = asyncio.Event()

    async def stubborn():
        while True:
            try:
                started.set()
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                continue

    before = asyncio.all_tasks()
    task = asyncio.create_task(call(tool(stubborn)))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert asyncio.all_tasks() == before
    assert "'stubborn' ignored its cancellation" in caplog.text


def test_the_process_exits_past_a_bare_except_and_prints_no_tools_traceback():
    program = """
import asyncio
from planloom import ToolContext, tool
from planloom.common.settings import Settings
from planloom.tools import call, watchdog
watchdog.GRACE_SECONDS = 0.01
async def stubborn():
    while True:
        try: await asyncio.sleep(100)
        except BaseException: pass
async def main():
    await call.call_tool(tool(lambda: {}["x"], name="look"), {}, ToolContext(), Settings())
    asyncio.create_task(tool(stubborn).run({}, ToolContext()))
    await asyncio.sleep(0.01)
asyncio.run(main())
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert ended.returncode == 0
    assert "'stubborn' ignored" in ended.stderr and "KeyError" not in ended.stderr


async def test_a_tools_own_timeouts_and_failed_futures_work_as_usual():
    async def patient():
        with pytest.raises(ZeroDivisionError):
            await asyncio.to_thread(lambda: 1 / 0)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.Event().wait(), 0.001)
        return "done"

    assert await call(tool(patient)) == (True, "done")


async def test_a_tool_that_blocks_the_loop_is_named_while_it_does(monkeypatch, caplog):
    monkeypatch.setattr(watchdog, "BLOCKED_SECONDS", 0.01)

    async def hog():
        while "'hog' is blocking the event loop" not in caplog.text:
            time.sleep(0.005)

    assert await call(tool(hog)) == (True, "(no output)")


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.slow
def test_sigterm_ends_a_run_whose_tool_holds_the_loop(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import sys, time\n"
        "async def hog():\n    print('holding', file=sys.stderr, flush=True)\n    time.sleep(600)\n"
    )
    steps = [{"id": "a", "task": "Hold", "tool": "hog", "arguments": {}}]
    (tmp_path / "plan.json").write_text(json.dumps({"steps": steps}))
    command = [sys.executable, "-m", "planloom", "run", "Go", "--plan", "plan.json", "--tools", "mine.py"]
    with (
        ModelServer() as server,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | server.env) as process,
    ):
        try:
            assert any("holding" in line for line in process.stderr)
            process.send_signal(signal.SIGTERM)
            assert process.wait(30) == 143
        finally:
            process.kill()
