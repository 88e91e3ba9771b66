"""Model middleware that reserves each attempt in the run's budget before it is sent."""

import asyncio
from dataclasses import replace

from planloom.agent.session import ModelCallContext, NextModel
from planloom.core.budget import output_left, spent_message, within_what_is_left
from planloom.core.messages import Reply, Usage
from planloom.errors import BudgetSpent
from planloom.models.protocol import Request
from planloom.models.tokens import max_request_tokens, request_tokens

SHORTEST_REPLY = 200  # tokens; a call is not worth making with less left for its reply
POLL_SECONDS = 0.05  # a reservation may be another worker's, so its end cannot be awaited


async def within_budget(call: ModelCallContext, inner: NextModel) -> Reply:
    call.meter = meter = BudgetMeter(call)
    reply = await inner()
    if meter.capped_by and meter.shared and reply.finish == "length":
        call.listener.restart()
        meter.may_share = False  # its share was too small, but all that is left may do
        reply = await inner()
    if meter.capped_by and reply.finish == "length":
        raise BudgetSpent(spent_message(call.session.state.budget, meter.capped_by))
    return reply


class BudgetMeter:
    def __init__(self, call: ModelCallContext) -> None:
        self._role, self._tracker, self._inner = call.role, call.session.tracker, call.meter
        self._reserved = Usage()
        self.capped_by: str | None = None  # the limit that lowered the reply's length
        self.may_share = True  # whether the call leaves some of the budget to the work beside it
        self.shared = False  # whether the last attempt did

    async def reserve(self, request: Request) -> Request:
        """Reserves the most that the attempt can use, and lowers `max_tokens` to what is paid for.

        It is refused only if its estimate does not fit. If its worst case does not, it holds all that is
        left and so runs alone. A limit is thus passed by the error of one estimate at most.
        """
        tracker, role = self._tracker, self._role
        tokens, most = request_tokens(request), max_request_tokens(request)
        cost = role.cost(tokens, 0) or 0
        most_cost = role.price.cost(Usage(input_tokens=most), cache_writes=most) or 0
        # A long prompt may raise the price of each output token.
        price = ((role.cost(most, 1000) or 0) - (role.cost(most, 0) or 0)) / 1000
        while True:
            budget, used = tracker.state.budget, tracker.used
            sharers = max(len(tracker.state.work) + len(tracker.early_calls), 1) if self.may_share else 1
            output, self.capped_by = request.max_tokens or role.max_output_tokens, None
            likely = output_left(budget, used, tokens, cost, price, sharers)
            surely = output_left(budget, used, most, most_cost, price, sharers)
            for limit, left in likely.items():
                if sharers > 1:  # a shorter reply lets the calls stay side by side
                    left = max(surely[limit], left // 2)
                if (left := max(left, SHORTEST_REPLY)) < output:
                    output, self.capped_by = left, limit
            self.shared = sharers > 1
            wanted = Usage(calls=1, input_tokens=tokens, output_tokens=output, cost=cost + output * price)
            tracker.check(used + wanted)
            worst = Usage(calls=1, input_tokens=most, output_tokens=output, cost=most_cost + output * price)
            self._reserved = within_what_is_left(budget, used, worst)
            try:
                await tracker.reserve(self._reserved)
            except BudgetSpent:  # only running calls are in the way, and most use less than they reserve
                await asyncio.sleep(POLL_SECONDS)
            else:
                return await self._inner.reserve(replace(request, max_tokens=output))

    def settle(self, sent: Request, usage: Usage, reply: Reply | None, error: str | None) -> None:
        if reply and reply.finish == "length" and self.capped_by:
            reply, error = None, "cut off by the budget"  # so that a resumed run asks again
        self._inner.settle(sent, usage, reply, error)
        self._tracker.release(self._reserved)
