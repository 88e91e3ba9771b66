import asyncio
import json
import sys
import time
from pathlib import Path

import time_machine
from batch import CHAINS, change_some, write_files

from planloom import Engine, Plan, Step, tool
from planloom.testing import FunctionModel, call


@tool(read_only=True)
async def add_one(number: int) -> int:
    return number + 1


@tool(read_only=True)
async def read(name: str) -> str:
    return Path(name).read_text()


async def direct(count: int) -> dict:
    began = time.process_time()
    steps = [
        Step(
            id=f"s{n}",
            task="Add one.",
            dependencies=[f"s{n - CHAINS}"] if n >= CHAINS else [],
            tool_hint="add_one",
            tool_arguments={"number": f"${{s{n - CHAINS}}}" if n >= CHAINS else 0},
        )
        for n in range(count)
    ]
    async with Engine([add_one]) as engine:
        result = await engine.run("Count.", plan=Plan(steps=steps, output=f"s{count - 1}"))
    assert (result.status, result.answer) == ("achieved", str(count // CHAINS))
    return {"cpu": time.process_time() - began}


def reply(request):
    last = request.messages[-1]
    return (
        last.content[:30]
        if last.role == "tool"
        else call("read", name=last.content.split("Read ")[1].split()[0])
    )


async def reuse(count: int) -> dict:
    names = write_files(count)
    steps = [
        Step(id="list", task="List the files.", tool_hint="files", tool_arguments={}),
        Step(id="each", task="Read ${item} and sum it up.", for_each="list"),
    ]
    tools = [read, tool(lambda: names, name="files", read_only=True)]
    async with Engine(tools, model=FunctionModel(reply), settings={"DAG_MAX_FAN_OUT": count}) as engine:
        first = await engine.run("Sum up.", plan=Plan(steps=steps, output="each"))
        change_some(names)
        began = time.process_time()
        again = await engine.run("Sum up.", reuse=first.run_id)
        cpu = time.process_time() - began
        change_some(names[1:], "later")
        with time_machine.travel(time.time() + 30 * 86_400):
            later = await engine.run("Sum up.", reuse=again.run_id)
    return {
        "first": first.usage.calls,
        "again": again.usage.calls,
        "cpu": cpu,
        "noticed": sum("new text" in step.result for step in again.steps[2:]),
        "later": later.usage.calls,
        "noticed_later": sum("later text" in step.result for step in later.steps[2:]),
    }


benchmark = {"direct": direct, "reuse": reuse}[sys.argv[1]]
asyncio.run(benchmark(CHAINS))
print(json.dumps(asyncio.run(benchmark(int(sys.argv[2])))))
