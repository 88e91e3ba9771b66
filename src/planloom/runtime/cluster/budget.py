"""One budget for a run whose steps are on several workers."""

from planloom.agent.budget import BudgetTracker
from planloom.core.messages import Usage
from planloom.core.state import RunState
from planloom.store import Log, Spending, Writer


class SharedBudgetTracker(BudgetTracker):
    """Reserves in the store. A reservation ends in the very commit that records its call."""

    def __init__(self, state: RunState, log: Log, writer: Writer) -> None:
        super().__init__(state)
        self._log, self._writer = log, writer
        self._reservations: dict[str, Usage] = {}

    async def reserve(self, wanted: Usage) -> None:
        id_, _ = await self._log.reserve(
            self._writer, Spending(wanted), lambda total: self.check(total.usage)
        )
        self._reservations[id_] = wanted

    def release(self, reserved: Usage) -> None:
        id_ = next(id_ for id_, held in self._reservations.items() if held == reserved)
        del self._reservations[id_]
        self._writer.free(id_)

    async def reserve_tool_call(self) -> None:
        if self.state.budget.max_tool_calls:
            id_, _ = await self._log.reserve(
                self._writer, Spending(tool_calls=1), lambda total: self.check_tool_calls(total.tool_calls)
            )
            self._writer.free(id_)
