"""Which tests a command runs. Plain `pytest` runs the quick ones, on every core.

`--all`, `-m MARK` or a path runs the marked ones too. A path runs in one process, unless `-n` is given.
"""

import gc
import os
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
MARKS = {
    "real_model": "needs the embedded model, the embedding model or OCR",
    "browser": "needs Chromium and Playwright",
    "cluster": "needs Postgres or Temporal",
    "heartbeat": "has workers with short heartbeats, which a busy machine would take for dead",
    "real_mcp": "needs the reference MCP servers",
    "benchmark": "runs a benchmark at a tiny size, and may install the engines that it is compared with",
    "slow": "takes seconds; a test of its kind stays among the quick ones",
}
FOLDER_MARKS = {TESTS / "page": "browser", TESTS / "cluster": "cluster"}
MAX_WORKERS = 8  # each imports and collects everything

# Containers often set this, and every worker and subprocess would then compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help=f"also run the tests marked {', '.join(MARKS)}")


@pytest.hookimpl(wrapper=True)  # before xdist reads its options
def pytest_cmdline_main(config):
    option = config.option
    debugging = option.usepdb or option.capture == "no" or option.keyword or option.lf
    if option.numprocesses is None and not (
        _has_paths(config) or debugging or hasattr(config, "workerinput")
    ):
        # One more than the cores, since tests also wait for timers, sockets and subprocesses.
        option.numprocesses = min(_cores() + 1, MAX_WORKERS)
    if option.numprocesses and option.dist == "no":
        option.dist = "worksteal"  # keeps neighbours together, and so their shared servers
    return (yield)


def pytest_configure(config):
    from hypothesis import settings  # after its own plugin has loaded

    for name, meaning in MARKS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    examples = 30 if _quick_only(config) else 100
    settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=examples)
    settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports leave little garbage, and looking for it would take a fifth of the time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_ignore_collect(collection_path, config):
    return (collection_path in FOLDER_MARKS and _quick_only(config)) or None


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(config, items):
    for item in items:
        if mark := FOLDER_MARKS.get(item.path.parent):
            item.add_marker(mark)
        elif "postgres" in item.fixturenames:
            item.add_marker("cluster")
    if _quick_only(config):
        config.hook.pytest_deselected(items=[item for item in items if _is_marked(item)])
        items[:] = [item for item in items if not _is_marked(item)]


def pytest_terminal_summary(terminalreporter, config):
    if _quick_only(config):
        terminalreporter.write_line(
            f"Not run: the tests marked {', '.join(MARKS)}. Add --all, or -m MARK for one kind.", yellow=True
        )


def _cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _is_marked(item):
    return any(mark.name in MARKS for mark in item.iter_markers())


def _has_paths(config):
    return any((config.invocation_params.dir / path).resolve() != TESTS for path in config.option.file_or_dir)


def _quick_only(config):
    return not (config.option.all or config.option.markexpr or _has_paths(config))
