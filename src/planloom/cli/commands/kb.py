"""`planloom kb`: the knowledge base."""

import json
from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import Annotated, Literal

from cyclopts import App, Parameter

from planloom.api.owners import checked_owner
from planloom.cli import Exit
from planloom.cli.display.bars import Bars
from planloom.cli.display.terminal import plain, say
from planloom.common.settings import Settings
from planloom.errors import UsageError
from planloom.tools.knowledge import embeddings, knowledge_path
from planloom.tools.knowledge.base import KnowledgeBase
from planloom.tools.knowledge.files import add_paths, remove_paths

app = App(name="kb", help="Keep documents in the knowledge base, which runs search with kb_search.")
AsJson = Annotated[bool, Parameter(name="--json", negative="")]
Owner = Annotated[str | None, Parameter(metavar="NAME", help="Use this owner's knowledge base.")]
EMPTY = "The knowledge base is empty. Fill it with `planloom kb add PATH`."


@app.command
def add(*paths: Path, owner: Owner = None) -> Exit | None:
    """Add files and folders. Adding them again takes in only what has changed.

    Args:
        paths: Text, Markdown, HTML, CSV, PDF, Word, Excel and PowerPoint files, or folders of them.
    """
    if not paths:
        raise UsageError("Name the files or folders to add: planloom kb add PATH…")
    base, bars = _open(owner), Bars()
    report = add_paths(base, paths, partial(bars, "Reading"))
    for failure in report.failures:
        say(f"Not added: {failure}")
    try:
        base.embed(partial(bars, "Embedding"))
    except embeddings.NoEmbeddings as error:
        say(f"These files will be searched by words alone. {error}")
    counts = {
        "added": report.added,
        "updated": report.updated,
        "unchanged": report.unchanged,
        "removed": report.removed,
        "failed": len(report.failures),
        "passed over (links, or not documents; name a file to add it)": report.passed_over,
    }
    print(", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "No files found.")
    return Exit.NOT_ACHIEVED if report.failures else None


@app.command
def search(
    *text: str,
    limit: int = 5,
    method: Literal["fused", "words", "meaning"] = "fused",
    as_json: AsJson = False,
    owner: Owner = None,
) -> None:
    """Print the passages that best match a text.

    Args:
        text: Keywords or a question.
        limit: How many passages to print, from 1 to 50.
        method: Search by words, by meaning, or by both.
        as_json: Print a line of JSON for each passage.
    """
    if not "".join(text).strip():
        raise UsageError("Say what to search for: planloom kb search TEXT")
    if not 1 <= limit <= 50:
        raise UsageError(f"--limit must be from 1 to 50, not {limit}.")
    base = _open(owner)
    found = base.search(" ".join(text), limit, method)
    if found.notice:
        say(found.notice)
    if not found.hits:
        say("No passage matches." if base.hashes() else EMPTY)
    for number, hit in enumerate(found.hits, 1):
        shown = f"{number}. {hit.citation}\n{indent(hit.text, '   ')}\n"
        print(json.dumps(asdict(hit)) if as_json else plain(shown))


@app.command(name="list")
def list_documents(*, as_json: AsJson = False, owner: Owner = None) -> None:
    """List the documents in the knowledge base.

    Args:
        as_json: Print a line of JSON for each document.
    """
    documents = _open(owner).documents()
    if not documents:
        say(EMPTY)
    elif not as_json:
        print(f"{'Added':16}  Passages  File")
    for each in documents:
        shown = f"{datetime.fromtimestamp(each.added):%Y-%m-%d %H:%M}  {each.passages:8,}  {each.location}"
        print(json.dumps(asdict(each)) if as_json else plain(shown))


@app.command
def remove(*paths: Path, owner: Owner = None) -> None:
    """Take files or folders out of the knowledge base. The files themselves are not touched.

    Args:
        paths: Files or folders that were added. They need not exist any more.
    """
    if not paths:
        raise UsageError("Name the files or folders to remove: planloom kb remove PATH…")
    print(f"{remove_paths(_open(owner), paths):,} removed")


def _open(owner: str | None) -> KnowledgeBase:
    settings = Settings().of_owner(owner if owner is None else checked_owner(owner))
    return KnowledgeBase(knowledge_path(settings), settings)
