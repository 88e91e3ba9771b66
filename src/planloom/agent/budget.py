"""Tracks a run's budget. Each call reserves its share before it is made."""

from planloom.core.budget import exceeded, spent_message
from planloom.core.events import ModelCall
from planloom.core.messages import Usage
from planloom.core.state import RunState
from planloom.errors import BudgetSpent


class BudgetTracker:
    """The budget of a run that lives in one process."""

    def __init__(self, state: RunState) -> None:
        self.state = state
        self._held: list[Usage] = []
        # For each call that began ahead of its step, the attempts that are not in the log yet
        self.early_calls: dict[object, list[ModelCall]] = {}

    @property
    def used(self) -> Usage:
        return sum(
            (each.usage for call in self.early_calls.values() for each in call), self.state.usage.total
        )

    async def reserve(self, wanted: Usage) -> None:
        """Raises `BudgetSpent` if it does not fit beside what is used and reserved."""
        self.check(sum(self._held, self.used) + wanted)
        self._held.append(wanted)

    def release(self, reserved: Usage) -> None:
        """Called once for each reservation, just after its call was recorded."""
        self._held.remove(reserved)

    async def reserve_tool_call(self) -> None:
        """The call must be recorded before the next `await`. Raises `BudgetSpent`."""
        self.check_tool_calls(self.state.usage.tool_calls + 1)

    def check_tool_calls(self, total: int) -> None:
        budget = self.state.budget
        if budget.max_tool_calls and total > budget.max_tool_calls:
            raise BudgetSpent(spent_message(budget, "max_tool_calls"))

    def check(self, total: Usage) -> None:
        if limit := exceeded(self.state.budget, total):
            raise BudgetSpent(spent_message(self.state.budget, limit))
