"""One engine, in a process of its own, on some of the simulated model's jobs."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.modelsim import ModelSim
from benchmarks.workloads import Job, Round, Step

HERE = Path(__file__).resolve().parent
WARM_UP = Job("warm-up", (Round((Step("a", calls=(0.0,), result_tokens=1),)),), answer_tokens=1)
QUIET = {"PYDANTIC_AI_NO_VERSION_CHECK": "1", "LANGSMITH_TRACING": "false"}


@dataclass(frozen=True)
class Heat:
    ratios: list[float]  # each run's time to its first answer token, over its floor
    seconds: float  # until the last run ended
    cpu_ms: float  # a run
    cold_s: float  # CPU seconds for imports and one small run
    memory_mb: float
    calls: int
    chars: int

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(self.ratios)

    @property
    def p95(self) -> float:
        return statistics.quantiles(self.ratios, n=20)[-1]


def heat(
    engine: str, python: str, jobs: Sequence[Job], pace: float = 1, settings: Mapping[str, str] = {}
) -> Heat:
    """Runs the jobs at once. A wrong answer, or a step that lacked an input, ends the race."""
    with ModelSim([WARM_UP, *jobs], pace=pace) as sim, tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [python, HERE / "contestant.py", HERE / "drivers" / f"with_{engine}.py"],
            input=json.dumps({"warm_up": WARM_UP.goal, "goals": [job.goal for job in jobs]}),
            env={**os.environ, **sim.env, **QUIET, **settings, "PLANLOOM_HOME": home},
            cwd=home,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        sys.exit(f"{done.stderr[-2000:]}\n{engine} failed")
    report = json.loads(done.stdout.splitlines()[-1])
    runs = list(zip(jobs, report["runs"], strict=True))
    requests = [request for request in sim.requests if request.job != WARM_UP.name]
    # An eager answer that is drafted for a round that then fails has, rightly, only that round's results.
    checked = [r for r in requests if not (r.kind == "answer" and r.abandoned)]
    if starved := [(r.job, r.step, r.missing) for r in checked if r.missing]:
        sys.exit(f"{engine}: results were not passed on: {starved[:3]}")
    if wrong := {job.name for job, run in runs if run["text"].strip() != job.answer}:
        sys.exit(f"{engine}: wrong answer for {sorted(wrong)}")
    made = sum(not key.startswith(WARM_UP.name) for key, _ in sim.tool_calls)
    if made < sum(len(step.calls) for job in jobs for step in job.steps.values()):
        sys.exit(f"{engine}: tool calls were left out")
    return Heat(
        [run["first"] / (job.floor() * pace) for job, run in runs],
        report["seconds"],
        report["cpu"] * 1000 / len(jobs),
        report["cold"],
        report["memory"],
        len(requests),
        sum(request.chars for request in requests),
    )
