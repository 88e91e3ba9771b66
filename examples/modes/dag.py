"""`dag`: the model plans a graph, and steps that do not need each other run side by side."""

from planloom import Engine, tool

STOCK = {"north": 128, "south": 215, "west": 64}


@tool(read_only=True)
def stock(warehouse: str) -> int:
    """The number of bicycles in a warehouse: north, south or west."""
    return STOCK[warehouse.lower()]


result = Engine([stock]).run_sync("Which warehouse has the most bicycles: north, south or west?", mode="dag")
for step in result.steps:
    print(f"{step.id}: {step.result}")
print(result.answer)
