"""Scripted runs give the events and model requests that are kept in `logs/`.

After a change that is meant: `uv run pytest tests/golden/test_logs.py --update-golden`, and read the diff.
"""

import difflib
from contextlib import aclosing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import time_machine

from tests.golden.recording import Prompts
from tests.golden.scenarios import SCENARIOS, Recorder

LOGS = Path(__file__).with_name("logs")
NOW = datetime(2026, 1, 15, 12, tzinfo=ZoneInfo("UTC"))  # prompts name the date


async def play(name, prompts):
    try:
        with time_machine.travel(NOW, tick=False):
            async with aclosing(Recorder()) as recorder:
                await SCENARIOS[name](recorder)
                return await recorder.transcript(name, prompts)
    except BaseException as error:
        error.add_note(f"The scenario was {name}.")
        raise


async def test_the_scenarios_give_their_golden_logs(pytestconfig, tmp_path, monkeypatch):
    """This is one test, because the scenarios share their stored prompts."""
    prompts, played = Prompts(), {}
    for name in SCENARIOS:
        (workspace := tmp_path / name).mkdir()
        monkeypatch.chdir(workspace)
        monkeypatch.setenv("PLANLOOM_HOME", str(tmp_path / f"home of {name}"))
        played[f"{name}.txt"] = await play(name, prompts)
    played["_prompts.txt"] = prompts.text()

    kept = {path.name: path.read_text(encoding="utf-8") for path in LOGS.iterdir()}
    if pytestconfig.getoption("--update-golden"):
        for name in kept.keys() - played.keys():
            (LOGS / name).unlink()
        for name, text in played.items():
            (LOGS / name).write_text(text, encoding="utf-8")
    elif played != kept:
        diff = []
        for name in sorted(kept | played):
            before, now = (texts.get(name, "").splitlines() for texts in (kept, played))
            diff += difflib.unified_diff(before, now, name, "now", n=1, lineterm="")
        pytest.fail("\n".join([*diff, "If this is meant, run with --update-golden."]), pytrace=False)
