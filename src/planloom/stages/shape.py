"""The workspace's shape, for the router and the planner: its folders with counts and sizes."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from planloom.agent.session import Session
from planloom.common.concurrency import in_thread
from planloom.tools.files.documents import SPREADSHEETS
from planloom.tools.files.workspace import Workspace

WALKED = 3000  # files; the router waits for the walk
LISTED, LISTED_IF_SMALL = 100, 25  # entries; a CPU takes about half a second to read each
MANY_FILES = 8  # of one kind in one folder, which are then counted and not named
FEW_FILES = 3  # with fewer, and no document that has rows or pages, there is nothing to make a table of
# The bytes from which a file is too long to read row by row, or page by page
LONG = dict.fromkeys(SPREADSHEETS, 10_000) | {".pdf": 200_000}


@dataclass
class Shape:
    entries: list[str] = field(default_factory=list)  # files and folders, shallowest first
    wide: list[str] = field(default_factory=list)  # those of them that hold many items
    has_items: bool = False
    is_partial: bool = False  # the walk stopped early

    def listing(self, *, small: bool) -> list[str]:
        most = LISTED_IF_SMALL if small else LISTED
        has_more = self.is_partial or len(self.entries) > most
        return self.entries[:most] + ["… and more, which list_files shows"] * has_more


async def workspace_shape(session: Session) -> Shape:
    """Empty unless the run has tools to read files with."""
    if "read_file" not in session.resources.tools:
        return Shape()
    return await in_thread(shape_of, Workspace(session.resources.workspace, session.resources.settings))


async def first_shape(session: Session) -> Shape:
    """As the run first saw it, so that what an agent is offered stays the same."""
    return await session.once("shape", lambda: workspace_shape(session))


def shape_of(workspace: Workspace) -> Shape:
    files = list(islice(workspace.walk(workspace.root), WALKED + 1))
    kinds: defaultdict[tuple[Path, str], list[Path]] = defaultdict(list)
    for file in files:
        kinds[file.parent, file.suffix.lower()].append(file)
    shape = Shape(has_items=len(files) >= FEW_FILES or any(suffix in LONG for _, suffix in kinds))
    for (_, suffix), alike in kinds.items():
        if len(alike) >= MANY_FILES:
            first, more = workspace.name(alike[0]), "+" * (len(files) > WALKED and files[-1] in alike)
            pattern, size = Path(first).with_name(f"*{suffix}").as_posix(), _shown(sum(map(_size, alike)))
            shape.wide.append(f"{pattern} ({len(alike):,}{more} files, {size}, such as {alike[0].name})")
            shape.entries.append(shape.wide[-1])
        for file in alike if len(alike) < MANY_FILES else ():
            is_long = suffix in LONG and (length := _size(file)) >= LONG[suffix]
            shape.entries.append(workspace.name(file) + (f" ({_shown(length)})" if is_long else ""))
            shape.wide += shape.entries[-1:] * is_long
    shape.is_partial = len(files) > WALKED
    return shape


def _size(file: Path) -> int:
    with suppress(OSError):
        return file.stat().st_size
    return 0


def _shown(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(size // 1000, 1)} kB"
