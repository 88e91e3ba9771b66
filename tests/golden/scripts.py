"""The tools and scripts of the golden runs. No reply depends on the wording of a prompt."""

from planloom import ToolError, tool
from planloom.testing import ScriptedModel, call
from tests.helpers import step

CHECKLIST = "# Order 7\n\nIt is for Kōbe.\n\n## Steps\n\n- [ ] Find the order\n- [ ] Act on it\n"
REQUIREMENTS = "## Acceptance criteria\n\n- AC-1: the order is found\n- AC-2: it is dealt with\n"
TASKS = "## Tasks\n\n- [ ] Find the order (AC-1)\n- [ ] Act on it (AC-1, AC-2)\n"
SPEC = {"requirements": REQUIREMENTS, "design": "Look it up, then act.", "tasks": TASKS}
LOOK = [call("look_up", key="order 7"), "Order 7 is for Kōbe (神戸)."]
SHIP = [call("ship", order="7"), "It is shipped."]
REFUND = [call("refund", order="7"), "It is refunded."]


def direct_step(id_, tool_name, arguments, *dependencies, **fields):
    return step(id_, *dependencies, tool_hint=tool_name, tool_arguments=arguments, **fields)


def criteria(*met):
    rows = [{"id": f"AC-{n}", "met": each, "evidence": f"proof {n}"} for n, each in enumerate(met, 1)]
    return {"explanation": "Checked.", "criteria": rows, "achieved": True, "confidence": 0.9}


class Model(ScriptedModel):
    """Gives each reply in one piece, so that the order of events does not hang on the loop's turns."""

    async def complete(self, request, on_text):
        reply = await super().complete(request, lambda _: None)
        if reply.text:
            on_text(reply.text)
        usage = reply.usage.model_copy(update={"input_tokens": 100, "output_tokens": 10})
        return reply.model_copy(update={"usage": usage})


class Shop:
    """Tools that note what was done. With `held`, `ship` waits for it after taking effect."""

    def __init__(self, held=None):
        self.done = []

        @tool(read_only=True)
        async def look_up(key: str) -> str:
            """Looks something up."""
            if key == "nothing":
                raise ToolError("There is no such entry.")
            return "A line of the ledger. " * 130 if key.startswith("ledger") else f"Entry for {key}"

        @tool
        async def ship(order: str) -> str:
            """Ships an order."""
            self.done.append(f"ship {order}")
            return await held() if held else f"Shipped {order}."

        @tool(approval=True)
        async def refund(order: str) -> str:
            """Refunds an order."""
            self.done.append(f"refund {order}")
            return f"Refunded {order}."

        self.tools = [look_up, ship, refund]
