"""A plan built by hand, in which an agent runs once for every file in a folder."""

from pathlib import Path

from planloom import Engine, Plan, Step

plan = Plan(
    steps=[
        Step(id="files", task="List the files.", tool_hint="list_files", tool_arguments={"path": "sales"}),
        Step(id="shop", task="Read ${item}, and say how many helmets it sold per bicycle.", for_each="files"),
        Step(id="ranking", task="Rank the shops by helmets per bicycle.", dependencies=["shop"]),
    ]
)
engine = Engine(workspace=Path(__file__).parent)
result = engine.run_sync("Which shop sells the most helmets per bicycle?", plan=plan)
for step in result.steps:
    print(f"{step.id}: {step.status}")
print(result.answer)
