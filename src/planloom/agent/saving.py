"""The one way in which a run changes files: check what is expected, log the old content durably, write."""

from collections.abc import Sequence

from planloom.agent.session import Session
from planloom.common.concurrency import in_thread
from planloom.core.events import FileChange, Saving, ToolResult
from planloom.tools.base import Change
from planloom.tools.files import changes
from planloom.tools.files.workspace import Workspace


async def save(
    session: Session, proposed: Sequence[Change], *, result: ToolResult | None = None, begun: bool = False
) -> tuple[FileChange, ...]:
    """Makes all the changes, or raises `ToolError` and makes none. Approval is the caller's business.

    With its call's `result` in the log, a save that a crash cuts off is finished on resume, as `begun`.
    """
    if not proposed:
        return ()
    settings, journal = session.resources.settings, session.journal
    workspace = Workspace(session.resources.workspace, settings)
    await in_thread(changes.check, workspace, proposed, begun=begun)
    recorded = tuple(changes.record(change, journal.put_content, settings) for change in proposed)
    if not begun:
        session.record(Saving(changes=recorded, result=result))
    await journal.flush(durable=True)
    await in_thread(changes.apply, workspace, proposed, begun=begun)
    return recorded
