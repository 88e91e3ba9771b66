from pathlib import Path

from planloom import Engine, Plan
from planloom.testing import FunctionModel


async def test_a_text_column_with_few_values_is_counted():
    Path("messages.csv").write_text("text\na\nb\nc\nd\n")
    rows = [{"item": n, "topic": topic} for n, topic in enumerate(["fees", "cards", "fees", "fees"], 1)]
    step = {
        "id": "tag",
        "task": "Tag it.",
        "for_each": {"rows": "messages.csv"},
        "columns": {"topic": "Its topic"},
    }
    async with Engine(model=FunctionModel(lambda _: {"rows": rows})) as engine:
        result = await engine.run("Tag them.", plan=Plan(steps=[step], output="tag"))
    assert "- topic: fees 3, cards 1" in result.answer
