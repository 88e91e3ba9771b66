"""The manual's examples run, its commands parse, its links lead somewhere, and it names what exists."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from itertools import pairwise
from typing import get_args

import pytest
from markdown_it import MarkdownIt

from planloom.cli import Exit, _app
from planloom.core.events import Event
from planloom.core.options import Rules
from tests.model_server import ModelServer
from tests.support import ROOT

PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
TOKENS = {page: MarkdownIt().enable("table").parse(text) for page, text in PAGES.items()}
COMMAND = re.compile(r"(?:\w+=\S* +)*(?:uv run )?planloom (.*)")


def blocks(language, pages=PAGES):
    """Each with its place, and with what it prints if the next block is titled Output."""
    for page in pages:
        for token, following in pairwise([*TOKENS[page], None]):
            if token.type == "fence" and token.info == language:
                output = following.content if following and following.info == 'text title="Output"' else None
                yield f"{page.relative_to(ROOT)}:{token.map[0] + 1}", token.content, output


def commands():
    for place, block, _ in blocks("sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if found := COMMAND.match(line):
                yield pytest.param(found[1], id=place)


@pytest.fixture
def scripted_model(monkeypatch):
    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield


@pytest.mark.usefixtures("scripted_model")
@pytest.mark.parametrize(("code", "output"), [pytest.param(*rest, id=at) for at, *rest in blocks("python")])
def test_an_example_runs(code, output, tmp_path, capfd):
    (tmp_path / "example.py").write_text(code, encoding="utf-8")
    if "set_tracer_provider" in code:  # that cannot be undone, so it needs a process of its own
        subprocess.run([sys.executable, "example.py"], check=True)
    else:
        for name, function in runpy.run_path("example.py", run_name="__main__").items():
            if name.startswith("test_"):
                function(tmp_path)
    printed = capfd.readouterr()
    assert printed.err == ""
    assert output is None or printed.out == output


@pytest.mark.usefixtures("scripted_model")
@pytest.mark.slow
def test_the_terminal_tutorial_can_be_followed(tmp_path):
    env = os.environ | {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    statuses = [
        subprocess.run(["sh", "-ec", block], env=env, stdin=subprocess.DEVNULL).returncode
        for _, block, _ in blocks("sh", [ROOT / "docs/tutorials/terminal.md"])
    ]
    assert [status for status in statuses if status] == [Exit.WAITING, Exit.NOT_ACHIEVED]
    assert (tmp_path / "answer.md").read_text() == "Done.\n\n> Named but never read: north.txt, south.txt.\n"


def test_the_browser_tutorial_names_controls_that_exist():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("web/src/**/*.tsx"))
    labels = re.findall(r"\*\*(.+?)\*\*", PAGES[ROOT / "docs/tutorials/browser.md"])
    assert labels
    assert [label for label in labels if not re.search(rf'[">]\s*{label}\s*["<]', source)] == []


@pytest.mark.parametrize("line", list(commands()))
def test_a_command_is_understood(line):
    words = shlex.split(line, comments=True)
    words = words[: next((n for n, word in enumerate(words) if word in ("|", ">", "&", "&&", "2>")), None)]
    command, _, _ = _app().parse_args(words, print_error=False, exit_on_error=False)
    assert callable(command)


def anchors(page):
    headings = (
        after.content
        for token, after in zip(TOKENS[page], TOKENS[page][1:], strict=False)
        if token.type == "heading_open"
    )
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    inline = (child for token in TOKENS[page] for child in token.children or ())
    for target in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        if not target.startswith("http"):
            path, _, anchor = target.partition("#")
            file = (page.parent / path).resolve() if path else page
            assert file.exists(), target
            assert not anchor or anchor in anchors(file), target


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES if f"({page.relative_to(ROOT)})" not in PAGES[ROOT / "README.md"]
    ] == ["README.md"]


def test_every_rule_and_event_is_documented():
    settings, events = (PAGES[ROOT / "docs/reference" / name] for name in ("settings.md", "events.md"))
    assert [name for name in Rules.model_fields if f"`{name.upper()}`" not in settings] == []
    types = [kind.model_fields["type"].default for kind in get_args(get_args(Event)[0])]
    assert [name for name in types if f"| `{name}` |" not in events] == []
