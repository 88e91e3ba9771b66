"""Runs the README's first command on the embedded model: in the checkout, and installed outside it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
README = (ROOT / "README.md").read_text(encoding="utf-8")
COMMAND = shlex.split(re.findall(r"(?m)^uv run planloom run .*", README)[0])
ANSWER = re.findall(r"answers (\d+)", README)[0]
MOST_MEGABYTES = 350


def run(*command: object, cwd: Path = ROOT) -> str:
    print("$", *command, flush=True)
    return subprocess.run(
        list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def expect(holds: object, problem: str) -> None:
    if not holds:
        sys.exit(problem)


def install(source: object, venv: Path, *, locked: bool) -> Path:
    """The limit holds at the locked versions. The newest change by the day, so their size is only shown."""
    pins = venv.with_suffix(".txt")
    pins.write_text(run("uv", "export", "--locked", "--no-hashes", "--no-emit-project") if locked else "")
    run("uv", "venv", "-q", "--python", sys.executable, venv)
    run("uv", "pip", "install", "-q", "--python", venv, "--constraints", pins, source)
    megabytes = sum(file.lstat().st_size for file in venv.rglob("*")) / 1e6
    print(f"The base install takes {megabytes:.0f} MB at the {'locked' if locked else 'newest'} versions.")
    expect(not locked or megabytes < MOST_MEGABYTES, f"That is over {MOST_MEGABYTES} MB.")
    expect(any(venv.rglob("planloom/web/index.html")), "It lacks the page.")
    return venv / "bin" / "planloom"


def check_events(lines: str) -> None:
    events = [json.loads(line) for line in lines.splitlines()]
    read = {source["location"] for source in events[-1]["sources"]}
    expect(read == set(re.findall(r"examples/\w+\.txt", COMMAND[-1])), f"It read these files: {read}")
    expect(ANSWER in events[-1]["answer"], f"The answer is wrong: {events[-1]}")


with tempfile.TemporaryDirectory() as name:
    outside = Path(name)
    os.environ["PLANLOOM_HOME"] = str(outside / "home")
    answer = run(*COMMAND)
    print(answer)
    expect(ANSWER in answer, f"The answer lacks {ANSWER}.")

    shutil.copytree(ROOT / "examples", outside / "work" / "examples")
    run("uv", "build", "-q", "--wheel", "--out-dir", outside)
    for label, source in {"wheel": next(outside.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}.items():
        program = install(source, outside / label, locked=label == "wheel")
        check_events(run(program, *COMMAND[3:], "--json", cwd=outside / "work"))
