"""Limits on tokens and cost, with many calls in flight on a model that counts more than we estimate."""

import asyncio

import pytest

from planloom.core.messages import Reply, Usage
from planloom.models.tokens import request_tokens
from planloom.testing import ScriptedModel
from tests.agent.harness import play
from tests.helpers import step


@pytest.mark.parametrize("limit", [{"max_tokens": 30_000}, {"max_tokens": 70_000}, {"max_cost": 0.5}])
@pytest.mark.parametrize("writes_all", [True, False])
async def test_a_limit_is_passed_by_one_prompts_error_at_most(limit, writes_all):
    errors, flying, most_flying = [], 0, 0

    async def turn(request):
        nonlocal flying, most_flying
        flying += 1
        most_flying = max(most_flying, flying)
        await asyncio.sleep(0.01)
        flying -= 1
        errors.append(2 * request_tokens(request))
        written = request.max_tokens if writes_all else 10
        return Reply(
            text="Done.", usage=Usage(input_tokens=3 * request_tokens(request), output_tokens=written)
        )

    plan = [step(f"s{n}", task=f"Read part {n}. " + "word " * 600) for n in range(30)]
    settings = {"LLM_INPUT_PRICE": 10, "LLM_OUTPUT_PRICE": 10, "MAX_CONCURRENCY": 30, "DAG_MAX_STEPS": 30}
    played = await play(
        ScriptedModel(replies={"turn": turn}), plan={"steps": plan}, settings=settings, **limit
    )
    usage, tokens = played.result.usage, limit.get("max_tokens", 50_000)
    assert next(iter(limit)) in played.result.error and most_flying > 3
    assert tokens * 0.9 < usage.input_tokens + usage.output_tokens <= tokens + max(errors)
