"""Charges a model call to the run's budget, and puts every attempt in the log."""

import time
from collections.abc import Callable
from dataclasses import replace

from planloom.agent.purse import Purse
from planloom.core.budget import limits_calls
from planloom.core.events import ModelCall
from planloom.core.messages import Reply, Usage
from planloom.core.work import Work
from planloom.models.protocol import Request
from planloom.models.roles import Role
from planloom.models.tokens import request_tokens

RESERVED_OUTPUT = 200  # a call is not worth making with less left for its reply


class CallMeter:
    def __init__(self, role: Role, work: Work, key: str, purse: Purse, record: Callable[[ModelCall], None]):
        self._role, self._work, self._key, self._purse, self._record = role, work, key, purse, record
        self._reserved: Usage | None = None
        self._purpose, self._began = "", 0.0
        self.capped_by: str | None = None  # the limit that lowered the reply's length

    async def reserve(self, request: Request) -> Request:
        self._purpose, budget = request.purpose, self._purse.state.budget
        if limits_calls(budget):
            tokens = request_tokens(request)
            cost = self._role.cost(tokens, RESERVED_OUTPUT) or 0
            wanted = Usage(calls=1, input_tokens=tokens, output_tokens=RESERVED_OUTPUT, cost=cost)
            request = self._capped(request, await self._purse.reserve(wanted))
            self._reserved = wanted
        self._began = time.monotonic()
        return replace(request, round=self._work.round, step_id=self._work.step_id or None)

    def _capped(self, request: Request, total: Usage) -> Request:
        budget, left = self._purse.state.budget, {}
        if budget.max_tokens:
            left["max_tokens"] = budget.max_tokens - total.input_tokens - total.output_tokens
        if budget.max_cost and (price := self._role.cost(0, 1000)):
            left["max_cost"] = int((budget.max_cost - (total.cost or 0)) / price * 1000)
        for limit, tokens in left.items():
            if tokens + RESERVED_OUTPUT < (request.max_tokens or self._role.max_output_tokens):
                request, self.capped_by = replace(request, max_tokens=tokens + RESERVED_OUTPUT), limit
        return request

    def settle(self, usage: Usage, reply: Reply | None, error: str | None) -> None:
        if reply and reply.finish == "length" and self.capped_by:
            reply, error = None, "cut off by the budget"  # so that a resumed run asks again
        role, work = self._role, self._work
        self._record(
            ModelCall(
                purpose=self._purpose,
                key=self._key,
                role=role.name,
                model=role.model.name,
                provider=role.config.provider.name,
                usage=usage,
                seconds=round(time.monotonic() - self._began, 4),
                reply=reply,
                error=error,
                round=work.round,
                step_id=work.step_id or None,
                version=work.version,
            )
        )
        if self._reserved:
            self._purse.settle(self._reserved, usage)
