"""Whether a run's budget allows one more call."""

from planloom.core.messages import Usage
from planloom.core.options import Budget
from planloom.core.state import RunState


def limits_calls(budget: Budget) -> bool:
    return bool(budget.max_calls or budget.max_tokens or budget.max_cost)


def exceeded(budget: Budget, total: Usage) -> str | None:
    """The name of a limit that `total` passes, if any."""
    if budget.max_calls and total.calls > budget.max_calls:
        return "max_calls"
    if budget.max_tokens and total.input_tokens + total.output_tokens > budget.max_tokens:
        return "max_tokens"
    if budget.max_cost and (total.cost or 0) > budget.max_cost:
        return "max_cost"
    return None


def output_left(
    budget: Budget, used: Usage, prompt_tokens: int, prompt_cost: float, token_price: float, sharers: int
) -> dict[str, int]:
    """By limit, the longest reply that a call's equal share of what is left pays for."""
    left = {}
    if budget.max_tokens:
        tokens = budget.max_tokens - used.input_tokens - used.output_tokens
        left["max_tokens"] = tokens // sharers - prompt_tokens
    if budget.max_cost and token_price:
        dollars = budget.max_cost - (used.cost or 0)
        left["max_cost"] = int((dollars / sharers - prompt_cost) / token_price) - 1  # for rounding
    return left


def within_what_is_left(budget: Budget, used: Usage, wanted: Usage) -> Usage:
    """`wanted`, with its input and cost cut down to all that the budget still has."""
    tokens, cost = wanted.input_tokens, wanted.cost or 0
    if budget.max_tokens:
        tokens = min(
            tokens, budget.max_tokens - used.input_tokens - used.output_tokens - wanted.output_tokens
        )
    if budget.max_cost:
        cost = min(cost, budget.max_cost * (1 - 1e-9) - (used.cost or 0))  # for rounding
    return wanted.model_copy(update={"input_tokens": tokens, "cost": cost})


def spent_message(budget: Budget, limit: str) -> str:
    amount = {
        "max_calls": "{:,} model calls",
        "max_tool_calls": "{:,} tool calls",
        "max_tokens": "{:,} tokens",
        "max_cost": "${:g}",
        "max_seconds": "{:g} seconds",
    }[limit].format(getattr(budget, limit))
    return f"The budget of {amount} ({limit}) is spent. Resume the run with a higher limit to continue."


def renewed(state: RunState) -> Budget:
    """The run's first allowance once more, on top of what it has used."""
    used = {
        "max_calls": state.usage.total.calls,
        "max_tool_calls": state.usage.tool_calls,
        "max_tokens": state.usage.total.input_tokens + state.usage.total.output_tokens,
        "max_cost": state.usage.total.cost or 0,
        "max_seconds": state.lifecycle.elapsed,
    }
    first, now = state.options.budget.model_dump(), state.budget.model_dump(exclude_none=True)
    return Budget.model_validate(
        {name: max(now[name], used[name] + (first[name] or now[name])) for name in now}
    )
