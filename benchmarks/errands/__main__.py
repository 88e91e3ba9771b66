"""Races planloom, on its defaults, against one plain agent with parallel tool calls, and Deep Agents.

    python -m benchmarks.errands [--others | --tiny]

The clock stops when the whole answer is there. One simulated model serves every role, and routes as a model
that knows the size of the work would, so this shows orchestration and not the quality of prompts.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from benchmarks.errands.errands import ERRANDS, OTHERS, TINY, Errand
from benchmarks.errands.simulator import Simulator
from benchmarks.peers import peers


@dataclass(frozen=True)
class Outcome:
    seconds: float
    cost: float  # in uncached input tokens
    calls: int
    whole: bool  # every piece arrived, uncut


def attempt(
    engine: str, python: str, errands: Sequence[Errand], delegates: bool = False, model: str = "one"
) -> dict[str, Outcome]:
    """Runs the errands at once, after one that warms the engine up."""
    sim = Simulator([Errand("warm-up", 1, (0.0,), closing_tokens=1), *errands], delegates)
    threading.Thread(target=sim.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{sim.server_port}"
    with tempfile.TemporaryDirectory() as home:
        settings = {
            "LLM_BASE_URL": f"{url}/v1",
            "LLM_MODEL": model,
            "LLM_API_KEY": "none",
            "MODELSIM_URL": url,
        }
        done = subprocess.run(
            [os.path.abspath(python), Path(__file__).with_name("driver.py"), engine],
            input=json.dumps([errand.goal for errand in sim.errands.values()]),
            env=os.environ
            | settings
            | {"PLANLOOM_HOME": home, "PYDANTIC_AI_NO_VERSION_CHECK": "1", "LANGSMITH_TRACING": "false"},
            cwd=home,
            capture_output=True,
            text=True,
        )
    sim.shutdown()
    if done.returncode:
        sys.exit(f"{done.stderr[-2000:]}\n{engine} failed")
    outcomes = {}
    for errand, (seconds, answer) in zip(errands, json.loads(done.stdout.splitlines()[-1]), strict=True):
        parts = range(errand.parts)
        whole = all(piece in answer for piece in [*errand.shown(parts), errand.closing])
        whole &= not errand.saved or all(
            sim.files.get(f"{errand.name}/{n}") == errand.piece(n) for n in parts
        )
        outcomes[errand.name] = Outcome(seconds, sim.cost[errand.name], sim.calls[errand.name], whole)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--others", action="store_true", help="run five other errands of the same kinds")
    parser.add_argument("--tiny", action="store_true", help="run two small ones, to see that it works")
    parser.add_argument("--provider", default="", help="a prefix for planloom's model, such as openrouter:")
    options = parser.parse_args()
    errands = TINY if options.tiny else OTHERS if options.others else ERRANDS
    with peers() as python:
        plain = attempt("agent", python, errands)
        entries = {
            "planloom": attempt("planloom", sys.executable, errands, model=options.provider + "one"),
            "deep agents": attempt("deep_agents", python, errands),
            "with sub-agents": attempt("deep_agents", python, errands, delegates=True),
        }
    print(f"{'time, cost':16}{'agent':>8}" + "".join(f"{name:>18}" for name in entries))
    for name, base in plain.items():
        ours = (outcomes[name] for outcomes in entries.values())
        cells = (
            f"{o.seconds / base.seconds:.2f}x {o.cost / base.cost:.2f}x{' CUT' * (not o.whole)}" for o in ours
        )
        print(f"{name:16}{base.seconds:7.1f}s" + "".join(f"{cell:>18}" for cell in cells))
    for kind, wide in ("look-ups", False), ("wide", True):
        names = [errand.name for errand in errands if errand.parts and errand.wide == wide]
        mean = geometric_mean(entries["planloom"][name].cost / plain[name].cost for name in names)
        print(f"planloom's cost on {kind}, geometric mean: {mean:.2f}x")


if __name__ == "__main__":
    main()
