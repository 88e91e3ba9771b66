"""Tool middleware that shows a step the files as it first found them, and saves only what differs.

Nothing is rolled back on the disk. A call sees each file without the changes that were still to come, and
what it then proposes is merged into the file as it is.
"""

import stat
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from planloom.agent.middleware.reuse import WouldRun, is_dry_run, recording_of
from planloom.agent.tool_call import NextTool, Outcome, ToolCallContext
from planloom.common.concurrency import in_thread
from planloom.common.settings import Settings
from planloom.core.events import Edit, FileChange
from planloom.core.file_history import Entry, FileHistory, merge
from planloom.core.state import RunState
from planloom.errors import StoreError, ToolError
from planloom.store.content import Packer
from planloom.tools.base import Change, ToolOutput, Version
from planloom.tools.files import changes
from planloom.tools.files.view import viewing
from planloom.tools.files.workspace import Workspace

HISTORIES: WeakKeyDictionary[RunState, FileHistory] = WeakKeyDictionary()
LISTING = ("list_files", "search_files")


@dataclass
class File:
    disk: Version | None
    found: Version | None  # what the call sees
    left: Version | None  # that, with the call's change of the earlier run
    earlier: Change | None = None  # that change
    recorded: FileChange | None = None  # and as the log has it
    is_lost: bool = False  # the file no longer holds that change


async def reuse_files(call: ToolCallContext, inner: NextTool) -> Outcome:
    session = call.session
    workspace = Workspace(session.resources.workspace, session.resources.settings)
    files = await _files(call, workspace)
    for each in call.turn if files else ():  # a review follows if anything changes, so it need not ask first
        if each.name == call.name and call.tool.targets and not each.approval:
            each.needs_approval = False
    with viewing(
        {workspace.root / path: file.found for path, file in files.items() if file.found != file.disk}
    ):
        outcome = await inner()
    if outcome.ok and files and not call.tool.read_only:
        output, new = await in_thread(
            _rebased, outcome.output, files, workspace.settings, is_code=bool(call.tool.code_parameter)
        )
        for data in new:
            session.journal.put_content(data)
        outcome = replace(outcome, output=output)
    if outcome.output.changes and is_dry_run(session):
        raise WouldRun
    return outcome


async def _files(call: ToolCallContext, workspace: Workspace) -> dict[str, File]:
    """Those with a history that the call may touch. An item touches its own, and those that it names."""
    state, step, earlier = call.session.state, call.step, await recording_of(call.session)
    if not earlier.files:
        return {}
    history = HISTORIES.get(state) or HISTORIES.setdefault(state, FileHistory(earlier.files))
    for effect in state.effects.ended[history.results_read :]:
        assert effect.result
        history.add(earlier.key_of(state, effect.step), effect.result)
    history.results_read = len(state.effects.ended)
    key, round_ = earlier.key_of(state, step), state.rounds[step.round - 1]

    def is_to_come(entry: Entry) -> bool:
        owner = round_.graph.steps.get(entry.top_step)
        if not owner:  # it no longer occurs, unless the plan is still to be written
            return len(state.rounds) == 1 and not round_.planned
        return not owner.finished and not step.id.startswith(f"{owner.id}[")  # items have no order

    is_code = bool(call.tool.code_parameter)
    reaches_all = step.spec.item is None and (is_code or call.name in LISTING)
    named = " ".join(map(str, [*call.arguments.values(), step.spec.item]))
    hidden = {
        path: history.hidden(key, path, is_to_come)
        for path in history.entries
        if reaches_all or path.rpartition("/")[2] in named or (is_code and history.pending(key, path))
    }
    files = {}
    for path, entries in hidden.items():
        with suppress(ToolError, StoreError):  # with a version missing, the call sees the file as it is
            disk = await in_thread(changes.read_version, changes.locate(workspace, path))
            files[path] = await _file(call, disk, history.entries[path], entries, history.pending(key, path))
    return files


async def _file(
    call: ToolCallContext, disk: Version | None, entries: list[Entry], hidden: list[Entry], own: Entry | None
) -> File:
    file, is_generated = File(disk, disk, disk), not entries[0].change.before
    if disk and is_generated and disk.sha256 == entries[-1].change.after:
        call.own_files[entries[0].change.path] = disk.sha256
    is_link = any(stat.S_ISLNK(each.change.before_mode) for each in hidden)
    if is_link or (not disk and entries[-1].change.after):  # the user has deleted it
        return file
    for entry in reversed(hidden):
        change = await changes.load(
            entry.change, call.session.journal.content, call.session.resources.settings
        )
        left, undone = file.found, True
        if left == change.after:
            file.found = change.before
        elif left == change.before:
            pass  # the user has taken it back
        elif merged := await in_thread(_merged, change.after, change.before, left):
            file.found = merged
        elif is_generated:  # it is no input, whatever the user has made of it
            left, file.found = change.after, change.before
        else:
            undone = False
        if entry is own:
            file.left, file.earlier, file.recorded, file.is_lost = left, change, entry.change, not undone
    if not file.earlier:
        file.left = file.found
    return file


def _rebased(
    output: ToolOutput, files: dict[str, File], settings: Settings, *, is_code: bool
) -> tuple[ToolOutput, Iterable[bytes]]:
    """The output as the call saw it but with the changes that the disk needs, and the content to store."""
    content = Packer()
    proposed = {change.path: change for change in output.changes}
    seen, saved, edits = [], [], []
    for path in dict.fromkeys([*proposed, *(files if is_code else ())]):
        if not (file := files.get(path)):
            file = File(proposed[path].before, proposed[path].before, proposed[path].before)
        # A sandbox compares with the disk, so it is silent about a file that ends up as it is there.
        result = proposed[path].after if path in proposed else file.disk
        if result == file.found and is_code and (path in files):
            continue
        seen.append(change := Change(path, file.found, result))
        if file.recorded and _is_same_change(file, change):
            edits.append(Edit(change=file.recorded))
            continue
        merged = None if file.disk == file.left else _merged(file.left, result, file.disk)
        recorded = changes.record(change, content.put, settings)
        overwrites = not merged and (file.disk != file.left or file.is_lost or not file.disk)
        edits.append(Edit(change=recorded, overwrites=overwrites))
        if (merged or result) != file.disk or path not in files:
            saved.append(Change(path, file.disk, merged or result))
    shown = changes.with_changes(output, seen, summarize=is_code)
    return replace(
        shown, changes=tuple(saved), saved=False, created=(), edits=tuple(edits)
    ), content.take().values()


def _is_same_change(file: File, change: Change) -> bool:
    assert file.earlier
    if file.is_lost:  # the user's version stays, unless it is the one that the call has replaced before
        return change.after == file.earlier.after and file.disk != file.earlier.before
    if change.after == file.left:
        return True
    # Lines that are added to a file which has grown since land in another place.
    lines = _lines_changed(change)
    return change.before != file.earlier.before and any(lines) and lines == _lines_changed(file.earlier)


def _lines_changed(change: Change) -> tuple[Counter[bytes], Counter[bytes]]:
    old, new = (Counter(each.data.splitlines() if each else ()) for each in (change.before, change.after))
    return old - new, new - old


def _merged(base: Version | None, ours: Version | None, theirs: Version | None) -> Version | None:
    """None on a conflict, or unless both sides are files."""
    if not (ours and theirs and stat.S_ISREG(ours.mode) and stat.S_ISREG(theirs.mode)):
        return None
    data = merge(base.data, ours.data, theirs.data) if base else None
    return None if data is None else Version(data, ours.mode)
