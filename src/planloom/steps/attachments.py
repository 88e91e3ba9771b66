"""Puts back the copies of attached files where a step runs in a workspace that lacks them."""

import os
from contextlib import suppress

from planloom.agent.session import Session
from planloom.common.concurrency import in_thread
from planloom.errors import ToolError
from planloom.tools.files import changes
from planloom.tools.files.workspace import Workspace


async def restore_attachments(session: Session) -> None:
    state, resources = session.state, session.resources
    for each in state.options.attachments:
        if not (each.path and each.sha256) or each.path in state.outputs.files:  # the run may have moved it
            continue
        if not os.path.lexists(resources.workspace / each.path):
            data = await session.journal.content(each.sha256)
            with suppress(ToolError):  # a tool that needs it will say that it is missing
                workspace = Workspace(resources.workspace, resources.settings)
                proposed = changes.propose(workspace, each.path, data)
                if not proposed[0].before:  # so there is no old content to log, and nothing for undo
                    await in_thread(changes.apply, workspace, proposed)
