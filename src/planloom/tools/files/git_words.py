"""Says in words what changes to the files under `.git` mean."""

import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from planloom.tools.base import Change, Version
from planloom.tools.files import git
from planloom.tools.files.changes import listed

# Settings and hooks are not among these: they can run programs, so the user sees their lines.
DESCRIBED = re.compile(
    r"index|packed-refs|[A-Z_]*HEAD|[A-Z]+_(EDIT)?MSG|MERGE_MODE|AUTO_MERGE|description|info/refs"
    r"|(refs|logs)/.*|objects/(?!info/.*alternates).*|hooks/.*\.sample"
)
KINDS = {"refs/heads/": "branch ", "refs/tags/": "tag ", "refs/remotes/": "remote branch ", "refs/": "the "}


def split(change: Change) -> tuple[str, str] | None:
    """The repository's folder and the path in its `.git`, if words stand for this change."""
    found = re.fullmatch(r"(.*?/)??\.git(?:/(.*))?", change.path, re.DOTALL)
    if not found:
        return None
    is_described = change.is_folder or (_is_regular(change) and DESCRIBED.fullmatch(found[2] or ""))
    return (found[1] or "", found[2] or "") if is_described else None


def describe(changes: Mapping[str, Change], folder: Path) -> Iterator[str]:
    """`changes` are by their path in `folder`, a `.git` that does not have them yet."""
    if (head := changes.get("HEAD")) and not (head.before and head.after):
        yield "creates a repository" if head.after else "deletes the repository, with all its history"
    old, new = _refs(changes, folder)
    for ref in sorted(old.keys() | new.keys()):
        before, after = old.get(ref), new.get(ref)
        prefix = next((each for each in KINDS if ref.startswith(each)), "")
        name = KINDS.get(prefix, "") + ref.removeprefix(prefix)
        if before and after and before != after:
            yield f"moves {name} from {before[:7]} to {after[:7]}"
        elif before != after:
            yield f"creates {name}" if after else f"deletes {name}"
    if head and head.before and head.after:
        target = _text(head.after)
        branch = target.removeprefix("ref: refs/heads/")
        yield f"switches to branch {branch}" if branch != target else f"detaches HEAD at {target[:7]}"
    if index := changes.get("index"):
        names = git.restaged(*(each.data if each else b"" for each in (index.before, index.after)))
        yield f"updates the index for {listed(names)}" if names else "updates the index"
    for part, what in ("objects/", "stored objects"), ("logs/", "reflogs"):
        files = [c for name, c in changes.items() if name.startswith(part) and not c.is_folder and c.before]
        if lost := sum(not (c.after and c.before and c.after.data.startswith(c.before.data)) for c in files):
            yield f"deletes or rewrites {lost:,} of its {what}"


def _refs(changes: Mapping[str, Change], folder: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Each ref's commit before and after. A ref's own file counts over its line in `packed-refs`."""
    packed = changes.get("packed-refs")
    texts = [_text(packed.before), _text(packed.after)] if packed else [_read(folder / "packed-refs")] * 2
    old, new = ({ref: sha for sha, ref in re.findall(r"(?m)^(\w+) (refs/.*)", text)} for text in texts)
    for ref in [ref for ref in old.keys() | new.keys() if old.get(ref) != new.get(ref)]:
        if ref not in changes and (folder / ref).is_file():
            old[ref] = new[ref] = "unchanged"
    for ref, change in changes.items():
        if ref.startswith("refs/"):
            for side, version in (old, change.before), (new, change.after):
                if sha := _text(version):
                    side[ref] = sha
    return old, new


def _is_regular(change: Change) -> bool:
    return not any(stat.S_ISLNK(each.mode) for each in (change.before, change.after) if each)


def _text(version: Version | None) -> str:
    return version.data.decode(errors="replace").strip() if version else ""


def _read(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            return path.read_text("utf-8", "replace")
    return ""
