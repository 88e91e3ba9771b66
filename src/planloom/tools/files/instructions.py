"""The files that hold a project's standing instructions."""

import os
from pathlib import Path

from planloom.tools.files.workspace import normalize

NAMES = ("AGENTS.md", "CLAUDE.md")  # the first that exists counts


def holds_instructions(root: Path, name: str) -> bool:
    """Later runs obey such a file, in any folder or behind a link, so no change to it goes unasked."""
    linked = (normalize(os.path.realpath(root / each)) for each in NAMES)
    return normalize(Path(name).name) in map(normalize, NAMES) or normalize(str(root / name)) in linked
