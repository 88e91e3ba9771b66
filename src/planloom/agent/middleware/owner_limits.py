"""Per-owner quotas, and the model middleware that checks them. The store counts, for all processes."""

import math
import time

from pydantic import Field

from planloom.agent.session import ModelCallContext, NextModel
from planloom.common.settings import Section, Settings
from planloom.core.messages import Reply
from planloom.errors import BudgetSpent, LimitReached
from planloom.store import Log
from planloom.store.owners import DAY


async def within_owner_limits(call: ModelCallContext, inner: NextModel) -> Reply:
    try:
        await OwnerLimits.of(call.session.resources.settings).check_day(call.session.journal.log)
    except LimitReached as error:
        raise BudgetSpent(str(error)) from None
    return await inner()


class OwnerLimits(Section):
    max_runs: int | None = Field(None, ge=1)
    daily_tokens: int | None = Field(None, ge=1)
    daily_cost: float | None = Field(None, gt=0)

    @classmethod
    def of(cls, settings: Settings) -> "OwnerLimits":
        return settings.read(cls, "PLANLOOM_OWNER_")

    async def check_runs(self, log: Log) -> None:
        if self.max_runs and len(await log.runs(status="running", limit=self.max_runs)) >= self.max_runs:
            raise LimitReached(
                f"Your limit of runs at once, {self.max_runs}, is reached (PLANLOOM_OWNER_MAX_RUNS). "
                "Wait for one to end, or cancel one."
            )

    async def check_day(self, log: Log) -> None:
        if not (self.daily_tokens or self.daily_cost):
            return
        tokens, cost = await log.used_today()
        if self.daily_tokens and tokens >= self.daily_tokens:
            limit = f"{self.daily_tokens:,} tokens a day is spent (PLANLOOM_OWNER_DAILY_TOKENS)"
        elif self.daily_cost and cost >= self.daily_cost:
            limit = f"${self.daily_cost:g} a day is spent (PLANLOOM_OWNER_DAILY_COST)"
        else:
            return
        raise LimitReached(
            f"Your limit of {limit}. Continue after midnight UTC.", math.ceil(DAY - time.time() % DAY)
        )
