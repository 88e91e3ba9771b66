"""A fan-out against a mock provider with request and token limits: `python -m benchmarks.pacing`.

The mock has a token bucket for each limit, as OpenAI and Anthropic describe theirs. Throughput is what was
accepted, over what the buckets allowed in the same time. The model is simulated.
"""

import argparse
import asyncio
import json
import random
import tempfile
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from aiohttp import web

from planloom import Engine, Plan, tool


@dataclass(frozen=True)
class Limits:
    requests: float = 10  # a second
    tokens: float = 1e6
    burst: float = 2  # seconds of both that may be spent at once
    headers: bool = True
    retry_after: bool = True
    model: str = "mock"


CASES = {
    "requests, headers": Limits(),
    "requests, Retry-After only": Limits(headers=False),
    "requests, a bare 429": Limits(headers=False, retry_after=False),
    "tokens, headers": Limits(100, 6000),
    "tokens, Retry-After only": Limits(100, 6000, headers=False),
    "tokens, a bare 429": Limits(100, 6000, headers=False, retry_after=False),
}
CASES |= {
    f"Anthropic, {name}": replace(CASES[name], model="anthropic:claude-sonnet-5-5")
    for name in ("requests, headers", "tokens, headers", "requests, Retry-After only")
}


class Provider:
    def __init__(self, limits: Limits, latency: float) -> None:
        self.limits, self.latency = limits, latency
        self.rates = {"requests": limits.requests, "tokens": limits.tokens}
        self.left = {kind: rate * limits.burst for kind, rate in self.rates.items()}
        self.spent, self.refused = dict.fromkeys(self.rates, 0), 0
        self.first = self.last = self.refilled = 0.0

    @property
    def throughput(self) -> float:
        seconds = self.last - self.first + self.limits.burst
        return max(self.spent[kind] / (rate * seconds) for kind, rate in self.rates.items())

    def admit(self, tokens: int) -> float:
        """The seconds by which the request is too early."""
        now, needs = time.monotonic(), {"requests": 1, "tokens": tokens}
        for kind, rate in self.rates.items():
            self.left[kind] = min(self.left[kind] + rate * (now - self.refilled), rate * self.limits.burst)
        self.first, self.refilled = self.first or now, now
        if (wait := max((needs[kind] - self.left[kind]) / rate for kind, rate in self.rates.items())) > 0:
            self.refused += 1
            return wait
        for kind, amount in needs.items():
            self.left[kind] -= amount
            self.spent[kind] += amount
        self.last = now
        return 0

    def headers(self, anthropic: bool) -> dict[str, str]:
        found = {}
        for kind, rate in self.rates.items() if self.limits.headers else ():
            full_in = self.limits.burst - self.left[kind] / rate
            reset = (
                (datetime.now(UTC) + timedelta(seconds=full_in)).isoformat()
                if anthropic
                else f"{full_in:.3f}s"
            )
            name = (
                f"anthropic-ratelimit-{kind.replace('tokens', 'input-tokens')}-{{}}"
                if anthropic
                else f"x-ratelimit-{{}}-{kind}"
            )
            parts = {"limit": int(rate * 60), "remaining": int(self.left[kind]), "reset": reset}
            found |= {name.format(part): str(value) for part, value in parts.items()}
        return found

    async def serve(self, request: web.BaseRequest) -> web.Response:
        anthropic, tokens = request.path.endswith("/messages"), len(await request.read()) // 4
        wait, headers = self.admit(tokens), self.headers(anthropic)
        if wait:
            if self.limits.retry_after:
                headers |= (
                    {"retry-after": str(int(wait) + 1)}
                    if anthropic
                    else {"retry-after-ms": f"{wait * 1000:.0f}"}
                )
            error = {"type": "error", "error": {"type": "rate_limit_error", "message": "Rate limit reached."}}
            return web.json_response(error, status=429, headers=headers)
        await asyncio.sleep(self.latency)
        body = "".join(
            f"event: {each.get('type', 'message')}\ndata: {json.dumps(each)}\n\n"
            for each in events(anthropic)
        )
        return web.Response(
            text=body + "data: [DONE]\n\n" * (not anthropic),
            content_type="text/event-stream",
            headers=headers,
        )


def events(anthropic: bool) -> list[dict[str, Any]]:
    if not anthropic:
        return [{"choices": [{"index": 0, "delta": {"content": "Done."}, "finish_reason": "stop"}]}]
    usage = {"input_tokens": 500, "output_tokens": 2}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Done."}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


async def measure(limits: Limits, items: int, concurrency: int, latency: float) -> str:
    provider, sizes = Provider(limits, latency), random.Random(0)
    runner = web.ServerRunner(web.Server(provider.serve))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    texts = [f"{n} " + "word " * sizes.randint(20, 500) for n in range(items)]
    steps = [
        {"id": "list", "task": "List.", "tool_hint": "listing", "tool_arguments": {}},
        {"id": "each", "task": "Tag ${item}", "for_each": "list"},
    ]
    with tempfile.TemporaryDirectory() as home:
        url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        settings = {"LLM_BASE_URL": url, "LLM_API_KEY": "none", "PLANLOOM_HOME": home}
        listing = tool(lambda: texts, name="listing", description="Lists.", read_only=True)
        async with Engine(
            [listing], model=limits.model, settings=settings | {"MAX_CONCURRENCY": str(concurrency)}
        ) as engine:
            result = await engine.run("Tag them.", plan=Plan(steps=steps, output="each"))
    await runner.cleanup()
    failed = sum(step.status != "completed" for step in result.steps)
    sent = provider.spent["requests"] + provider.refused
    return f"{failed} | {sent} | {provider.refused / sent:.1%} | {provider.throughput:.0%}"


async def main(items: int, concurrency: int, latency: float) -> None:
    print(
        "| Limit, and what the server says | Failed steps | Requests | Refused | Throughput |",
        "|---|--:|--:|--:|--:|",
        sep="\n",
    )
    for name, limits in CASES.items():
        print(f"| {name} | {await measure(limits, items, concurrency, latency)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--items", type=int, default=300)
    parser.add_argument("--concurrency", type=int, default=20, help="MAX_CONCURRENCY")
    parser.add_argument("--latency", type=float, default=0.2, help="seconds for a reply")
    asyncio.run(main(**vars(parser.parse_args())))
