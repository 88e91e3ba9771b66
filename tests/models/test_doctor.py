import base64
import io
from types import SimpleNamespace

import pytest

from planloom.cli.commands.doctor import examine as doctor
from planloom.common.settings import Settings
from tests.models.dialects import Say
from tests.models.peer import KEY, OSLO, Fail


def capable(body):
    return Say(calls=[("id1", "get_weather", OSLO)]) if "tools" in body else OSLO


async def examine(peer, capsys, **options):
    status = await doctor(SimpleNamespace(roles=peer.roles, settings=Settings()), **options)
    return status, capsys.readouterr().out


async def test_each_distinct_model_is_shown_and_tried_once(chat, capsys, monkeypatch):
    monkeypatch.setenv("FAST_LLM_CONTEXT_SIZE", "16000")
    chat.use()
    chat.will(capable)
    status, shown = await examine(chat, capsys)
    assert (status, len(chat.seen), shown.count(" ok ")) == (0, 6, 6)
    assert "general, smart, reasoning" in shown and "some-model (LLM_MODEL, argument)" in shown
    assert "16,000 tokens (FAST_LLM_CONTEXT_SIZE, environment)" in shown and "assumed" in shown
    assert KEY not in shown


async def test_a_refused_key_is_said_once(chat, capsys):
    chat.will(Fail(401, f"[red]\x1b[2J {KEY}"))
    status, shown = await examine(chat, capsys)
    assert (status, len(chat.seen)) == (3, 1)
    assert "Check LLM_API_KEY" in shown and "[red]" in shown and KEY not in shown and "\x1b" not in shown


async def test_a_server_that_ignores_tools_gets_the_fix(chat, capsys):
    chat.will(OSLO)
    status, shown = await examine(chat, capsys)
    assert status == 3 and "LLM_NATIVE_TOOLS=false" in shown and shown.count(" ok ") == 2


def colours_in(url):
    image = pytest.importorskip("PIL.Image").open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    names = {(0, 160, 0): "green", (255, 255, 0): "yellow"}
    return " and ".join(names[colour] for _, colour in image.getcolors())


def attentive(body):
    """Answers from what it was sent."""
    last = body["messages"][-1]
    if last["role"] == "tool":
        return last["content"]
    if isinstance(last["content"], list):
        return colours_in(last["content"][-1]["image_url"]["url"])
    return last["content"][:40] if "code word" in last["content"] else capable(body)


async def test_live_tries_all_that_is_relied_on_and_says_what_it_cost(chat, capsys):
    chat.use(LLM_INPUT_PRICE=10, LLM_OUTPUT_PRICE=50, LLM_CACHED_PRICE=10)
    chat.will(attentive)
    status, shown = await examine(chat, capsys, live=True)
    assert (status, len(chat.seen), shown.count(" ok "), shown.count("120 tokens, $0.0020")) == (0, 7, 7, 7)
    assert "Cost: $0.0140" in shown and "about 32,000 of 128,000 tokens tried" in shown


@pytest.mark.parametrize(
    ("when", "reply", "fix"),
    [
        ("Count from", "1", "LLM_STALL_TIMEOUT"),
        ("17 degrees", "No idea.", "LLM_NATIVE_TOOLS=false"),
        ("17 degrees", Fail(400, "bad role"), "LLM_NATIVE_TOOLS=false"),
        ("Norway", "Oslo, I think.", "LLM_MODEL"),
        ("image_url", "I see no picture.", "LLM_VISION=false"),
        ("image_url", Fail(404, "No endpoints found that support image input"), "LLM_VISION=false"),
        ("image_url", Fail(500), "LLM_VISION=false"),
        ("code word", Fail(500), "LLM_CONTEXT_SIZE"),
        ("code word", "There is none.", "LLM_CONTEXT_SIZE"),
        ("code word", Fail(400, "the context length is only 8192 tokens"), "LLM_CONTEXT_SIZE=8192"),
    ],
)
async def test_live_names_the_setting_for_each_miss(chat, capsys, when, reply, fix):
    chat.will(lambda body: reply if when in str(body) else attentive(body))
    status, shown = await examine(chat, capsys, live=True)
    [miss] = [line for line in shown.splitlines() if line.startswith("  ") and " failed " in line]
    assert (status, shown.count(" ok ")) == (3, 6) and fix in miss


async def test_live_sends_no_picture_to_a_model_that_takes_none(chat, capsys):
    chat.use(LLM_VISION="false")
    chat.will(attentive)
    status, shown = await examine(chat, capsys, live=True)
    assert (status, len(chat.seen)) == (0, 6) and "skipped" in shown
