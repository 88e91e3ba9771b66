"""Pacing, on a virtual clock: a simulated provider with token buckets, outages and a queue."""

import asyncio
import random

import pytest

from planloom.common.settings import Settings
from planloom.core.messages import Reply, Usage
from planloom.models import retries
from planloom.models.limiter import Caller, on_response
from planloom.models.protocol import ModelError, Request, Throttled, Unavailable
from planloom.models.retries import complete
from planloom.models.roles import Roles
from planloom.models.tokens import request_tokens
from tests.models.peer import Recorder, user
from tests.support import slow_except

pytestmark = pytest.mark.looptime


@pytest.fixture(autouse=True)
def real_waits(monkeypatch, quick_and_local):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.5)


def now():
    return asyncio.get_running_loop().time()


class Provider:
    name = "limited"

    def __init__(self, requests=1e6, tokens=1e9, burst=2, says="headers", latency=0.2):
        self.rates, self.burst, self.says, self.latency = (requests, tokens), burst, says, latency
        self.left, self.spent = [rate * burst for rate in self.rates], [0, 0]
        self.began = self.at = self.last = now()
        self.refused, self.down, self.order = 0, lambda: None, []

    @property
    def throughput(self):
        return max(
            n / (rate * (self.last - self.began + self.burst))
            for n, rate in zip(self.spent, self.rates, strict=True)
        )

    async def complete(self, request, on_text):
        await asyncio.sleep(0.02)
        if error := self.down():
            self.refused += 1
            raise error
        needs, passed, self.at = (1, request_tokens(request) * 1.2), now() - self.at, now()
        self.left = [
            min(left + rate * passed, rate * self.burst)
            for left, rate in zip(self.left, self.rates, strict=True)
        ]
        wait = max((needs[n] - self.left[n]) / self.rates[n] for n in (0, 1))
        for n in (0, 1) if wait <= 0 else ():
            self.left[n], self.spent[n], self.last = self.left[n] - needs[n], self.spent[n] + needs[n], now()
        headers = {}
        for n, kind in enumerate(("requests", "tokens") if self.says == "headers" else ()):
            headers[f"x-ratelimit-limit-{kind}"] = str(self.rates[n] * 60)
            headers[f"x-ratelimit-remaining-{kind}"] = str(int(self.left[n]))
        await asyncio.sleep(0.02 if wait > 0 else self.latency)
        on_response.get()(429 if wait > 0 else 200, headers)
        if wait > 0:
            self.refused += 1
            raise Throttled(
                "Slow down.", retry_after={"nothing": None, "seconds": int(wait) + 1}.get(self.says, wait)
            )
        self.order.append(request.step_id)
        return Reply(text="ok", usage=Usage(input_tokens=100, output_tokens=10))


def role_of(model, **settings):
    return Roles(Settings(settings), {"general": model})["general"]


async def fan_out(role, items=300, concurrency=20, caller=Caller(run_id="run"), bulk=False):  # noqa: B008
    sizes = random.Random(items)
    requests = (
        Request([user("words" * sizes.randint(50, 600))], step_id=caller.owner, bulk=bulk)
        for _ in range(items)
    )

    async def work():
        for request in requests:
            await complete(role, request, Recorder(), Recorder(), caller)

    await asyncio.gather(*(work() for _ in range(concurrency)))


@pytest.mark.parametrize(
    "says", slow_except(["headers", "milliseconds", "seconds", "nothing"], "headers", "nothing")
)
@pytest.mark.parametrize(
    ("limit", "concurrency"),
    [
        ({"requests": 10}, 5),
        ({"requests": 10, "burst": 1}, 100),
        ({"requests": 1, "burst": 60}, 20),
        ({"tokens": 4000}, 20),
        ({"tokens": 20_000, "burst": 5}, 50),
    ],
    ids=str,
)
async def test_a_fan_out_uses_the_limit_and_is_seldom_refused(says, limit, concurrency):
    provider = Provider(says=says, **limit)
    await fan_out(role_of(provider), 400, concurrency)
    assert provider.spent[0] == 400
    assert (provider.refused / (400 + provider.refused) < 0.1, provider.throughput > 0.9) == (True, True), (
        provider.refused,
        provider.throughput,
    )


async def test_owners_take_turns_under_a_limit():
    role = role_of(provider := Provider(requests=5))
    wide = asyncio.create_task(fan_out(role, 200, 50, Caller("ada", "wide")))
    await asyncio.sleep(10)
    before = len(provider.order)
    await fan_out(role, 10, 10, Caller("bob", "small"))
    assert len(provider.order) - before < 25
    await wide


@pytest.mark.parametrize(
    "error", [Unavailable("500"), Throttled("429"), ModelError("unreachable", "Refused.")], ids=str
)
async def test_an_outage_pauses_the_work_with_a_notice(error):
    provider, notices = Provider(), []
    provider.down = lambda: error if 1 < now() - provider.began < 46 else None
    await fan_out(role_of(provider), 300, 5, Caller(notify=notices.append))
    assert (provider.spent[0], len(set(notices))) == (300, 1)
    assert now() - provider.began < 46 + 10 + 2 * 300 * 0.22 / 5  # and it is soon back at its speed


async def test_an_outage_that_lasts_ends_the_run_and_a_server_that_never_answered_gets_no_patience():
    provider = Provider()
    provider.down = lambda: Unavailable("500") if now() - provider.began > 1 else None
    with pytest.raises(ModelError, match=r"within 60 s \(LLM_OUTAGE_SECONDS\)") as caught:
        await fan_out(role_of(provider, LLM_OUTAGE_SECONDS=60), 100, 1)
    assert caught.value.ends_run
    with pytest.raises(ModelError, match="Gave up after 5 tries"):
        await fan_out(role_of(provider), 1, 1)


async def test_refusals_that_come_at_any_rate_do_not_stop_the_work():
    provider, dice = Provider(), random.Random(1)
    provider.down = lambda: Throttled("Busy upstream.") if dice.random() < 0.1 else None
    await fan_out(role_of(provider), 300, 5)
    assert now() - provider.began < 8 * 300 * 0.22 / 5


@pytest.mark.parametrize(("slots", "least", "most"), [(1, 2, 8), (8, 8, 30), (1000, 100, 256)])
async def test_bulk_requests_grow_until_the_server_queues(slots, least, most):
    server, flying = asyncio.Semaphore(slots), []

    class Queueing(Provider):
        waiting = 0

        async def complete(self, request, on_text):
            self.waiting += 1
            flying.append(self.waiting)
            async with server:
                await asyncio.sleep(1)
            self.waiting -= 1
            return Reply(text="ok", usage=Usage(input_tokens=100, output_tokens=10))

    await fan_out(role_of(Queueing()), 600, 300, bulk=True)
    assert least <= max(flying[-200:]) <= most
