"""Counts how much of planloom a small run touches: two steps, no tools, the scripted model.

python -m benchmarks.footprint [--list]
"""

import argparse
import os
import sys
import tempfile
import threading
from pathlib import Path
from types import FrameType

PLAN = [{"id": "a", "task": "First."}, {"id": "b", "task": "Second.", "dependencies": ["a"]}]


def measure() -> tuple[list[str], list[str]]:
    """The files whose functions the run calls, and the modules that it imports. Needs a fresh process."""
    import planloom
    from planloom import Engine
    from planloom.testing import ScriptedModel

    root, entered = str(Path(planloom.__file__).parent), set()

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_code.co_filename.startswith(root) and not _importing(frame):
            entered.add(os.path.relpath(frame.f_code.co_filename, root))

    model = ScriptedModel(PLAN, steps={"a": ["One."], "b": ["Two."]})
    threading.setprofile(note)
    sys.setprofile(note)
    result = Engine(model=model, tools=[]).run_sync("Count to two.", mode="dag")
    sys.setprofile(None)
    if [step.status for step in result.steps] != ["completed"] * 2:
        sys.exit(f"The run went wrong: {result}")
    return sorted(entered), sorted(name for name in sys.modules if name.partition(".")[0] == "planloom")


def _importing(frame: FrameType | None) -> bool:
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--list", action="store_true", help="name the files and the modules")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["PLANLOOM_HOME"] = home
        entered, imported = measure()
    print(f"files entered: {len(entered)}", *entered * options.list, sep="\n  ")
    print(f"planloom's modules imported: {len(imported)}", *imported * options.list, sep="\n  ")
    print(f"all modules imported: {len(sys.modules)}")


if __name__ == "__main__":
    main()
