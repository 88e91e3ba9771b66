"""The `kb_search` tool. The knowledge base itself, with numpy, is imported by the first search."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from planloom.common.settings import Settings
from planloom.core.messages import Source
from planloom.errors import StoreError, ToolError
from planloom.tools.base import Tool, ToolOutput
from planloom.tools.function import builtin_tool
from planloom.tools.knowledge.database import connect

if TYPE_CHECKING:
    from planloom.tools.knowledge.base import KnowledgeBase

MAX_CATALOG_NAMES = 20


def knowledge_path(settings: Settings) -> Path:
    return settings.owner_home / "knowledge.db"


def knowledge_tools(settings: Settings) -> list[Tool]:
    return [search_tool(knowledge_path(settings), settings)]


def search_tool(path: Path, settings: Settings) -> Tool:
    @cache
    def base() -> "KnowledgeBase":
        from planloom.tools.knowledge.base import KnowledgeBase

        return KnowledgeBase(path, settings)

    def kb_search(query: str, limit: Annotated[int, Field(ge=1, le=20)] = 5) -> ToolOutput:
        """Search the user's knowledge base, in its documents' language."""
        if catalog(path) is None:
            raise ToolError("The knowledge base is empty. The user can fill it with `planloom kb add PATH`.")
        found = base().search(query, limit)
        blocks = [f"[{number}] {hit.citation}\n{hit.text}" for number, hit in enumerate(found.hits, 1)]
        blocks = blocks or ["No passage matches. Try other words."]
        sources = (Source(kind="knowledge", location=h.location, title=h.label or None) for h in found.hits)
        return ToolOutput("\n\n".join(filter(None, [*blocks, found.notice])), tuple(dict.fromkeys(sources)))

    made = builtin_tool(kb_search, read_only=True)

    def current() -> Tool | None:
        try:
            holds = catalog(path)
        except StoreError:
            return made  # its call reports the fault, and runs that do not need it continue
        return replace(made, catalog=holds) if holds else None

    return replace(made, current=current)


def catalog(path: Path) -> str | None:
    """What the planner is told of the knowledge base, or None while it is empty."""
    if not path.exists():
        return None
    with connect(path) as db:
        [count] = db.execute("SELECT count(*) FROM documents").fetchone()
        rows = db.execute("SELECT location FROM documents ORDER BY rowid DESC LIMIT ?", (MAX_CATALOG_NAMES,))
        names = [Path(each).name if Path(each).is_absolute() else each for (each,) in rows]
    more = f"; and {count - len(names):,} more" if count > len(names) else ""
    return f"The knowledge base holds: {'; '.join(reversed(names))}{more}." if count else None
