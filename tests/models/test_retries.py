import asyncio
import gc
import warnings

import pytest

from benchmarks.modelsim import ModelSim
from planloom.common import network
from planloom.common.settings import Settings
from planloom.core.messages import Reply, Usage
from planloom.errors import BudgetSpent
from planloom.models.protocol import Listener, ModelError, Request
from planloom.models.retries import complete
from planloom.models.roles import Roles
from tests.models.dialects import Say
from tests.models.peer import OSLO, WEATHER, Fail, Recorder, results, user


def ask(role, recorder=None):
    recorder = recorder or Recorder()
    return complete(role, Request([user()]), recorder, recorder)


async def test_one_cool_down_holds_back_every_role_on_the_endpoint(chat):
    chat.use(FAST_LLM_MODEL="another")
    chat.will(Fail(429, headers={"Retry-After": "0.4"}), "ok")
    first = asyncio.create_task(chat.ask())
    while not chat.recorder.settled:
        await asyncio.sleep(0.005)
    await asyncio.gather(first, *(ask(chat.roles["fast"]) for _ in range(4)))
    assert len(chat.seen) == 6
    assert all(later.time - chat.seen[0].time >= 0.4 for later in chat.seen[1:])


async def test_the_cap_on_requests_is_shared_by_the_roles_that_inherit_it(chat):
    flying = most = 0

    async def slowly(_):
        nonlocal flying, most
        flying += 1
        most = max(most, flying)
        await asyncio.sleep(0.05)
        flying -= 1
        return "ok"

    chat.use(LLM_MAX_REQUESTS=2, FAST_LLM_MODEL="another")
    chat.will(slowly)
    await asyncio.gather(*(ask(chat.roles[name]) for name in ("general", "fast") * 4))
    assert most == 2


async def test_without_a_cap_there_is_no_pool_limit(chat):
    everyone = asyncio.Barrier(150)

    async def together(_):
        await everyone.wait()
        return "ok"

    chat.will(together)
    assert len(await asyncio.gather(*(ask(chat.role) for _ in range(150)))) == len(chat.seen) == 150


async def test_a_spent_budget_stops_the_retries(chat):
    class TwoCalls(Recorder):
        async def reserve(self, request):
            if self.reserved == 2:
                raise BudgetSpent("spent")
            return await super().reserve(request)

    chat.will(Fail(500))
    with pytest.raises(BudgetSpent):
        await ask(chat.role, meter := TwoCalls())
    assert len(chat.seen) == len(meter.settled) == 2


async def test_a_server_that_never_answers_is_given_up(chat):
    chat.use(LLM_STALL_TIMEOUT=0.05, LLM_MAX_RETRIES=1)
    chat.will(lambda _: asyncio.Event().wait())
    with pytest.raises(ModelError, match=r"silent for 0\.1 s"):
        await chat.ask()


async def test_a_listeners_own_error_is_not_taken_for_the_models(peer):
    class Fussy(Recorder):
        def text(self, piece):
            raise ValueError("mine")

    peer.will("ok")
    with pytest.raises(ValueError, match="mine"):
        await ask(peer.role, meter := Fussy())
    assert len(peer.seen) == len(meter.settled) == 1


async def test_keys_in_headers_and_urls_stay_out_of_errors(chat):
    url = chat.url.replace("//", "//me:url-password@") + "/v1?key=query-secret"
    chat.use(LLM_BASE_URL=url, LLM_EXTRA_HEADERS={"X-Auth": "Token header-secret"})
    chat.will(Fail(403, "Refused url-password, query-secret and header-secret"))
    with pytest.raises(ModelError) as caught:
        await chat.ask()
    assert "secret" not in str(caught.value) and "password" not in str(caught.value)


async def test_requests_go_through_the_proxy(chat, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", chat.url)
    chat.use(LLM_BASE_URL="http://model.invalid/v1")
    chat.will("ok")
    await chat.ask()
    assert chat.last.url == "http://model.invalid/v1/chat/completions"


def test_which_proxy_an_address_gets(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", ".inside.invalid")
    urls = ["https://a.invalid", "https://a.inside.invalid:8443", "https://localhost:1", "http://a.invalid"]
    assert [network.proxy_for(url) for url in urls] == ["http://proxy.invalid:3128", None, None, None]


def test_roles_work_under_many_loops_and_leave_nothing_open():
    with ModelSim([], pace=0) as sim, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        role = Roles(Settings(sim.env | {"LLM_MAX_REQUESTS": 1}))["fast"]
        assert all(asyncio.run(ask(role)).text for _ in range(3))
        del role
        gc.collect()
    assert [each for each in caught if "aiohttp" in str(each.message)] == []


class Own:
    name = "mine"

    def __init__(self, *turns):
        self.turns = list(turns)

    async def complete(self, request, on_text):
        if isinstance(turn := self.turns.pop(0), Exception):
            raise turn
        return turn


async def test_a_users_model_is_retried_heard_and_accounted_for():
    model = Own(ConnectionError(), Reply(text="ok", usage=Usage(input_tokens=9, output_tokens=1, cost=0.5)))
    reply = await ask(Roles(Settings(), {"general": model})["smart"], heard := Recorder())
    assert (heard.pieces, reply.usage.calls, reply.usage.cost) == (["ok"], 1, 0.5)


async def test_a_fault_in_a_users_model_is_a_named_error():
    role = Roles(Settings(), {"general": Own(KeyError("x"))})["general"]
    with pytest.raises(ModelError, match="mine: The model raised KeyError"):
        await complete(role, Request([user()]), Listener(), Recorder())


@pytest.mark.parametrize(
    "text",
    [
        f'I will look.\n```json\n{{"tool_calls": [{{"name": "weather", "arguments": {OSLO}}}]}}\n```',
        f'{{"name": "weather", "parameters": {OSLO}}}',
        "{'tool_calls': [{'name': 'weather', 'arguments': {'city': 'Oslo'},}]}",
    ],
)
async def test_json_actions_as_models_write_them(chat, text):
    chat.use(LLM_NATIVE_TOOLS="false")
    chat.will(text, "Sunny.")
    reply = await chat.ask(tools=[WEATHER])
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("weather", OSLO)]
    await chat.ask(user(), *results(reply), user("Check it."), tools=[WEATHER])
    assert [message["role"] for message in chat.last.body["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert chat.recorder.pieces == ["Sunny."]


async def test_json_that_is_no_action_is_the_result_and_a_cut_action_is_not_run(chat):
    chat.use(LLM_NATIVE_TOOLS="false")
    chat.will('{"name": "Ada"}', Say('{"tool_calls":[{"name":"weather","arguments":{"city":"Oslo"}},{"na'))
    assert (await chat.ask(tools=[WEATHER])).text == '{"name": "Ada"}'
    cut = await chat.ask(tools=[WEATHER])
    assert (cut.finish, cut.text) == ("length", "")
