"""The answer and what comes with it, and that text stays text."""

import re

import pytest
from playwright.sync_api import expect
from starlette.responses import Response

from planloom import tool
from planloom.core.messages import Reply, Source, Usage
from planloom.testing import ScriptedModel, call
from planloom.tools.base import ToolOutput
from tests.helpers import ThreadHold, step
from tests.page.rig import (
    TOKEN,
    button,
    details_of,
    downloaded,
    expect_status,
    region,
    send,
    serving,
    show,
    stalling,
)

ANSWER = """\
## Two cities

| City | People |
|---|--:|
| Lyon | 522,250 |
| Graz | 303,000 |

```python
def ratio(lyon, graz):
    return lyon / graz  # a line that is long enough to need a scroll bar of its own on any screen at all
```

これは**「重要」**です。About ~5 to ~7 times, or $3 to $4. The end.
"""


def test_the_answer_streams_as_markdown(page, visit, look):
    rest = ThreadHold()
    visit(stalling(ScriptedModel(answer=ANSWER), rest, "answer", once_written="def ratio"))
    send(page, "Compare Lyon and Graz")
    answer = region(page, "Answer")
    expect(answer.get_by_role("cell")).to_have_text(["Lyon", "522,250", "Graz", "303,000"])
    expect(answer.locator("pre .hljs-keyword")).to_have_text(["def"])
    expect_status(page, "Answering")
    look("streaming")

    rest.release()
    expect(answer).to_contain_text("About ~5 to ~7 times, or $3 to $4. The end.")
    expect(answer.locator("strong")).to_have_text("「重要」")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(page, "Copy the code").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("def ratio(lyon, graz):\n    return")
    button(page, "Copy the answer").click()
    assert page.evaluate("navigator.clipboard.readText()").strip() == ANSWER.strip()


AS_MEANT = r"""Ada Byron
12 Mill Lane

So 2*3*4 is 24, and \(a_1 * b_1 * c\) is $x^2$, for $3 to $4. $\nosuch{q}$

$$
\sum_{i=1}^n \frac{i}{2}
= \sqrt{x} \in \mathbb{R}
$$

| Code | Use |
|---|---|
| `x|y` | one<br>two |

[1]: http://a.example/source

""" + "".join(f"{'  ' * depth}- level {depth}\n" for depth in range(14))


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_an_answer_is_shown_as_it_was_meant(page, visit, look):
    visit(ScriptedModel(answer=AS_MEANT))
    send(page, "Show me", mode="Direct")
    answer = region(page, "Answer")
    expect(answer).to_contain_text("level 13")
    for text in (
        "Ada Byron\n12 Mill Lane",
        "2*3*4",
        "$3 to $4",
        r"$\nosuch{q}$",
        "[1]: http://a.example/source",
    ):
        assert text in answer.inner_text()
    assert answer.get_by_role("cell").all_inner_texts() == ["x|y", "one\ntwo"]
    expect(answer.locator("math")).to_have_count(3)
    expect(answer.locator("math[display=block] mfrac")).to_have_text("i2")
    look("list")
    answer.get_by_text("Ada Byron").scroll_into_view_if_needed()


def test_sources_and_files_follow_the_answer(page, visit, workspace, look):
    @tool(read_only=True)
    def census() -> ToolOutput:
        """Reads the census."""
        return ToolOutput(
            "522,250", (Source(kind="web", location="https://stats.example/a", title="Census"),)
        )

    (workspace / "cities.csv").write_text("city\nLyon\n")
    path = "out/報告 #1 100%.md"
    turns = [call("census"), call("read_file", path="cities.csv"), call("write_file", path=path, content="é")]
    answer = f"See [the report](<{path.replace('%', '%25').replace('#', '%23')}>) and [another](other.md)."
    visit(ScriptedModel(steps={"step": [*turns, "Written."]}, answer=answer), census)
    send(page, "Write a report")
    expect_status(page, "Achieved")

    sources = region(page, "Sources")
    expect(sources.get_by_role("listitem")).to_have_text(["stats.example · Census", "cities.csv"])
    expect(sources.get_by_role("link")).to_have_attribute("href", "https://stats.example/a")
    assert downloaded(page, button(page, f"Download {path}")) == ("報告 #1 100%.md", "é")
    assert downloaded(page, button(page, "the report"))[1] == "é"
    expect(button(page, "another")).to_have_count(0)

    (workspace / path).unlink()
    assert downloaded(page, button(page, f"Download {path}"))[1] == "é"


@pytest.mark.parametrize(
    ("prices", "cost"), [({"LLM_INPUT_PRICE": 2, "LLM_OUTPUT_PRICE": 10}, "$0.0290"), ({}, "cost unknown")]
)
def test_tokens_and_cost(page, visit, prices, cost):
    visit(
        ScriptedModel(answer=Reply(text="Yes.", usage=Usage(input_tokens=12_000, output_tokens=500))),
        **prices,
    )
    send(page, "Is Lyon large?", mode="Direct")
    expect(page.get_by_text(f"1 model call · 12,000 tokens in, 500 out · {cost}")).to_be_visible()


def test_a_goal_that_was_not_met_says_so(page, visit, look):
    verdict = {"achieved": False, "confidence": 0.95, "explanation": "No source gives the figure."}
    visit(ScriptedModel(verdict=verdict, answer="I found nothing."))
    send(page, "How many cats live in Lyon?")
    expect_status(page, "Not achieved")
    expect(region(page, "Round 1")).to_contain_text("No source gives the figure.")
    expect(button(page, "Resume")).to_have_count(0)


@pytest.mark.parametrize(
    "text", ["> " * 20_000 + "the end", "word " * 50_000 + "the end"], ids=["deep", "long"]
)
def test_text_too_deep_or_long_to_format_is_still_shown(page, visit, text):
    visit(ScriptedModel(answer=text))
    send(page, "Say a lot", mode="Direct")
    expect_status(page, "Achieved")
    expect(region(page, "Answer")).to_contain_text("the end")


@pytest.fixture
def other_host(servers):
    """A second server that stands for the rest of the web: its address, and the paths asked of it."""
    paths = []

    async def app(scope, receive, send):
        if scope["type"] == "http":
            paths.append(scope["path"])
            await Response()(scope, receive, send)

    return servers.enter_context(serving(app)), paths


def test_text_is_never_run_and_nothing_comes_from_another_host(page, visit, other_host, look):
    elsewhere, paths = other_host
    html = f'<img src="{elsewhere}/tag.png" onerror="window.ran=1"><script>window.ran=1</script>'
    text = (
        f"{html}\n\n![a chart]({elsewhere}/chart.png) [run me](javascript:window.ran=1) [page]({elsewhere}/p)"
    )

    @tool(approval=True)
    def echo(words: str) -> ToolOutput:
        """Says it back."""
        return ToolOutput(words, (Source(kind="web", location="javascript:window.ran=1", title=html),))

    requested = []
    page.on("request", lambda request: requested.append(request))
    model = ScriptedModel(
        [step("a", task=text)],
        steps={"a": [call("echo", words=text), text]},
        verdict={"explanation": text},
        answer=text,
    )
    address = visit(model, echo)
    send(page, text)
    expect(region(page, "Allow echo?")).to_contain_text(html)
    button(page, "Allow").click()
    expect_status(page, "Achieved")
    answer = region(page, "Answer")
    expect(answer).to_contain_text(html)
    expect(answer.get_by_role("link")).to_have_text(["a chart (not loaded)", "page"])
    look("answer")
    details = details_of(page, "a")
    details.get_by_role("button", name="echo").click()
    for part in ("Task", "Tool calls", "Result"):
        expect(region(details, part)).to_contain_text(html)

    expect(page.locator("#root script, [onerror], [href^=javascript], img:not(.brand img)")).to_have_count(0)
    page.keyboard.press("Escape")
    show(page, "Timeline")
    assert page.evaluate("window.ran") is None
    assert paths == []
    assert all(request.url.startswith((address, "data:")) for request in requested)
    assert not any(TOKEN in request.url.partition("#")[0] for request in requested)

    with page.context.expect_page() as opening:
        answer.get_by_role("link", name="page").click()
    assert opening.value.evaluate("[window.opener, document.referrer]") == [None, ""]
    assert "/p" in paths


def test_characters_that_hide_or_reorder_text_are_spelt_out_in_a_call(page, visit):
    @tool(approval=True)
    def run(name: str) -> None:
        """Runs a file."""

    visit(ScriptedModel(steps={"step": [call("run", name="notes\u202etxt.exe\u200b"), "Ran."]}), run)
    send(page, "Open my notes")
    expect(region(page, "Allow run?")).to_contain_text(re.compile(r"notes\\u\{202e\}txt\.exe\\u\{200b\}"))
