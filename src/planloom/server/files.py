"""Routes for files: uploads into the workspace, and downloads and previews of what a run wrote."""

import asyncio
import csv
import io
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import Form, HTTPException, Response, UploadFile
from fastapi.responses import FileResponse

from planloom.api.attachments import IfReadable
from planloom.api.engine import Engine
from planloom.common.concurrency import in_thread
from planloom.core.events import Document, ToolResult
from planloom.errors import PlanloomError, ToolError, UsageError
from planloom.modes import state_from
from planloom.server.guard import guarded_router
from planloom.server.schemas import Id, NewFolder, Preview, PreviewPart, Uploaded
from planloom.server.service import CallerService
from planloom.tools.files import uploads
from planloom.tools.files.changes import load_after, read_version
from planloom.tools.files.documents import SPREADSHEETS, Part, load_document, why_unsupported
from planloom.tools.files.images import media_type_of
from planloom.tools.files.spreadsheets import separator_of
from planloom.tools.files.workspace import Workspace

router = guarded_router("/api", "files")
BYTES = "application/octet-stream"  # whatever a run wrote, no browser is to render it
MAX_PARTS, MAX_ROWS, MAX_COLUMNS, MAX_CHARS = 30, 100, 50, 20_000


@router.post("/files", status_code=201, response_model_exclude_none=True)
async def upload_file(
    service: CallerService, file: UploadFile, folder: Annotated[str, Form(max_length=1000)] = uploads.UPLOADS
) -> Uploaded:
    """Saves a file in `uploads/`, or in a `folder` under it. A name that is taken gets a number."""
    return await _upload(service, partial(uploads.save, file.file, file.filename or "", folder=folder))


@router.post("/folders", status_code=201, response_model_exclude_none=True)
async def create_folder(service: CallerService, body: NewFolder) -> Uploaded:
    """Makes an empty folder in `uploads/`, to upload files into. A name that is taken gets a number."""
    return await _upload(service, partial(uploads.new_folder, body.name))


@router.delete("/files", status_code=204)
async def delete_upload(service: CallerService, path: str) -> None:
    """Removes a file or a folder from `uploads/`. One that is not there is no error."""
    try:
        await asyncio.to_thread(
            uploads.delete, path, Workspace(service.engine.workspace, service.engine.settings)
        )
    except OSError as error:
        raise HTTPException(503, f"The upload cannot be deleted: {error.strerror}.") from None


async def _upload(service: CallerService, save: Callable[[Workspace], Path]) -> Uploaded:
    workspace = Workspace(service.engine.workspace, service.engine.settings)
    try:
        path = await asyncio.to_thread(save, workspace)
    except OSError as error:
        raise HTTPException(503, f"The upload cannot be saved in the workspace: {error.strerror}.") from None
    return Uploaded(path=workspace.name(path), warning=why_unsupported(path) if path.is_file() else None)


@router.get(
    "/runs/{run_id}/files/{path:path}", response_class=Response, responses={200: {"content": {BYTES: {}}}}
)
async def download_file(service: CallerService, run_id: Id, path: str, as_written: bool = False) -> Response:
    """A file or document that this run wrote, as it is now, or with `as_written` as the run left it."""
    headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
    found = await _find(service, run_id, path, as_written=as_written)
    if isinstance(found, Path):
        return FileResponse(found, filename=found.name, media_type=BYTES, headers=headers)
    headers["Content-Disposition"] = f"attachment; filename*=utf-8''{quote(Path(path).name)}"
    return Response(found, media_type=BYTES, headers=headers)


@router.get("/runs/{run_id}/previews/{path:path}")
async def preview_file(service: CallerService, run_id: Id, path: str) -> Preview:
    """The beginning of a file as the run left it: its text, or each of its sheets as rows."""
    return await preview(Path(path).name, await _find(service, run_id, path, as_written=True))


async def _find(service: CallerService, run_id: str, path: str, *, as_written: bool) -> bytes | Path:
    events = await service.engine.log.read(run_id)
    state = state_from(events)
    if path not in state.outputs.files:
        raise HTTPException(404, f"Run {run_id} wrote no file '{path}'.")
    change = None  # stays so for a run from before files were stored
    for event in reversed(events) if as_written else ():
        if isinstance(event, Document) and event.path == path:
            return event.content.encode(errors="replace")
        if isinstance(event, ToolResult) and path in event.files:
            change = next((each for each in event.changes if each.path == path), None)
            break
    sha256 = change.after if change else None
    with suppress(ToolError):
        get = partial(service.engine.log.content, run_id)
        if (
            change
            and not change.masked
            and (stored := await load_after(change, get, service.engine.settings))
        ):
            return stored.data
    folder = Path(state.options.workspace or service.engine.workspace)
    real = Workspace(folder, service.engine.settings).resolve(path)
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
async def get_picture(service: CallerService, run_id: Id, sha256: Id) -> Response:
    """An image that was attached or that a tool gave, as the model got it."""
    await service.engine.log.summary(run_id)
    data = await service.engine.log.content(run_id, sha256)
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


async def preview(name: str, content: bytes | Path) -> Preview:
    try:
        with tempfile.TemporaryDirectory(prefix="planloom-") as folder:
            file = content if isinstance(content, Path) else Path(folder, name)
            if isinstance(content, bytes):
                await in_thread(file.write_bytes, content)
            parts = await load_document(file, raw_html=True)
    except PlanloomError as error:
        return Preview(problem=str(error))
    suffix = file.suffix.lower()
    return Preview(parts=[_part(each, suffix) for each in parts[:MAX_PARTS]], cut=len(parts) > MAX_PARTS)


def _part(part: Part, suffix: str) -> PreviewPart:
    if suffix in SPREADSHEETS and not (part.label or "").startswith("notes on"):
        try:
            delimiter = (
                "," if part.label else "\t" if suffix == ".tsv" else separator_of(part.text[:MAX_CHARS])
            )
            rows = list(islice(csv.reader(io.StringIO(part.text), delimiter=delimiter), MAX_ROWS + 1))
        except csv.Error:
            pass
        else:
            cut = len(rows) > MAX_ROWS or any(len(row) > MAX_COLUMNS for row in rows)
            return PreviewPart(label=part.label, rows=[row[:MAX_COLUMNS] for row in rows[:MAX_ROWS]], cut=cut)
    return PreviewPart(label=part.label, text=part.text[:MAX_CHARS], cut=len(part.text) > MAX_CHARS)
