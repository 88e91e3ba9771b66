"""Routes for the caller's memory."""

from fastapi import HTTPException
from pydantic import Field

from planloom.common.concurrency import in_thread
from planloom.server.guard import guarded_router
from planloom.server.schemas import Body
from planloom.server.service import CallerService
from planloom.tools.memory import MAX_CHARS, MemoryFile

router = guarded_router("/api", "memory")


class MemoryText(Body):
    text: str = Field(max_length=MAX_CHARS, description="Markdown.")


class MemoryEdit(MemoryText):
    previous: str | None = Field(None, description="The text that was edited. 409 if it has changed since.")


@router.get("/memory")
async def get_memory(service: CallerService) -> MemoryText:
    """What the caller's runs are told to remember."""
    return MemoryText.model_construct(text=await in_thread(MemoryFile(service.engine.settings).read))


@router.put("/memory", status_code=204)
async def replace_memory(service: CallerService, body: MemoryEdit) -> None:
    file = MemoryFile(service.engine.settings)
    if body.previous is not None and body.previous != await in_thread(file.read):
        raise HTTPException(409, "Not saved, as the memory has changed meanwhile.")
    await in_thread(file.write, body.text)
