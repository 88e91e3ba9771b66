"""Uploads into the workspace, and downloads of what a run wrote."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

from fastapi import HTTPException, Response, UploadFile
from fastapi.responses import FileResponse

from planloom.api.attachments import IfReadable
from planloom.api.engine import Engine
from planloom.core.events import Document, ToolResult
from planloom.errors import UsageError
from planloom.modes import state_from
from planloom.server.guard import guarded_router
from planloom.server.host import Hosted
from planloom.server.previews import preview
from planloom.server.schemas import Id, Preview, Uploaded
from planloom.tools.files import uploads
from planloom.tools.files.changes import load, read_version
from planloom.tools.files.workspace import Workspace
from planloom.tools.pictures import media_type_of

router = guarded_router("/api", "files")
BYTES = "application/octet-stream"  # whatever a run wrote, no browser is to render it


@router.post("/files", status_code=201)
async def upload_file(host: Hosted, file: UploadFile) -> Uploaded:
    """Saves a file under `uploads/`. A name that is taken gets a number."""
    workspace = Workspace(host.engine.workspace, host.engine.settings)
    try:
        path = await asyncio.to_thread(uploads.save, file.file, file.filename or "", workspace)
    except OSError as error:
        raise HTTPException(503, f"The file cannot be saved in the workspace: {error.strerror}.") from None
    return Uploaded(path=workspace.name(path))


@router.get(
    "/runs/{run_id}/files/{path:path}", response_class=Response, responses={200: {"content": {BYTES: {}}}}
)
async def download_file(host: Hosted, run_id: Id, path: str, as_written: bool = False) -> Response:
    """A file or document that this run wrote, as it is now, or with `as_written` as the run left it."""
    headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
    found = await _find(host, run_id, path, as_written=as_written)
    if isinstance(found, Path):
        return FileResponse(found, filename=found.name, media_type=BYTES, headers=headers)
    headers["Content-Disposition"] = f"attachment; filename*=utf-8''{quote(Path(path).name)}"
    return Response(found, media_type=BYTES, headers=headers)


@router.get("/runs/{run_id}/previews/{path:path}")
async def preview_file(host: Hosted, run_id: Id, path: str) -> Preview:
    """The beginning of a file as the run left it: its text, or each of its sheets as rows."""
    return await preview(Path(path).name, await _find(host, run_id, path, as_written=True))


async def _find(host: Hosted, run_id: str, path: str, *, as_written: bool) -> bytes | Path:
    events = await host.engine.log.read(run_id)
    state = state_from(events)
    if path not in state.outputs.files:
        raise HTTPException(404, f"Run {run_id} wrote no file '{path}'.")
    sha256 = None  # stays so for a run from before files were stored
    for event in reversed(events) if as_written else ():
        if isinstance(event, Document) and event.path == path:
            return event.content.encode(errors="replace")
        if isinstance(event, ToolResult) and path in event.files:
            sha256 = next((change.after for change in event.changes if change.path == path), None)
            break
    with suppress(LookupError):
        if stored := await load(sha256, 0, partial(host.engine.log.content, run_id)):
            return stored.data
    folder = Path(state.options.workspace or host.engine.workspace)
    real = Workspace(folder, host.engine.settings).resolve(path)
    if not os.path.isfile(real):
        raise HTTPException(404, f"The file '{path}' is no longer in the workspace.")
    if sha256 and not ((now := await asyncio.to_thread(read_version, real)) and now.sha256 == sha256):
        raise HTTPException(404, f"The file '{path}' has changed, and was not stored since it held a key.")
    return real


@router.get(
    "/runs/{run_id}/pictures/{sha256}",
    response_class=Response,
    responses={200: {"content": {"image/png": {}, "image/jpeg": {}}}},
)
async def get_picture(host: Hosted, run_id: Id, sha256: Id) -> Response:
    """A picture that was attached or that a tool gave, as the model got it."""
    await host.engine.log.summary(run_id)
    data = await host.engine.log.content(run_id, sha256)
    if not (data and (kind := media_type_of(data))):
        raise HTTPException(404, f"Run {run_id} has no picture '{sha256}'.")
    return Response(data, media_type=kind, headers={"X-Content-Type-Options": "nosniff"})


def uploaded(paths: Sequence[str], engine: Engine) -> list[IfReadable]:
    """A request may attach only what is in the workspace."""
    workspace = Workspace(engine.workspace, engine.settings)
    found = {path: workspace.resolve(path) for path in paths}
    for path, real in found.items():
        if not os.path.exists(real):
            raise UsageError(f"The attachment '{path}' is not in the workspace. Upload it first.")
    return [IfReadable(real) for real in found.values()]
