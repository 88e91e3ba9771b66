"""Conversations. One is just the runs that share an id, so nothing is stored until its first run."""

import uuid
from typing import Annotated

from fastapi import HTTPException, Query

from planloom.errors import RunConflict
from planloom.server import schemas
from planloom.server.guard import guarded_router
from planloom.server.schemas import Id, PageSize
from planloom.server.service import CallerService, Service
from planloom.store import RunSummary

router = guarded_router("/api/conversations", "conversations")


@router.get("")
async def list_conversations(
    service: CallerService,
    limit: PageSize = 50,
    before: Id | None = None,
    q: Annotated[str, Query(max_length=1000)] = "",
) -> schemas.ConversationPage:
    """The latest first. With `q`, those whose goals, follow-ups and answers have all of its words."""
    found = await service.engine.log.conversations(limit=limit + 1, before=before, text=q)
    following = found[limit - 1].conversation_id if len(found) > limit else None
    return schemas.ConversationPage(conversations=found[:limit], next=following)


@router.post("", status_code=201)
async def create_conversation(service: CallerService) -> schemas.ConversationCreated:
    """Gives a fresh id. A run may as well name one of the client's own choosing."""
    conversation_id = uuid.uuid4().hex
    service.new_conversations.append((service.engine.owner, conversation_id))
    return schemas.ConversationCreated(conversation_id=conversation_id)


@router.get("/{conversation_id:path}")
async def get_conversation(service: CallerService, conversation_id: Id) -> schemas.Conversation:
    return schemas.Conversation(conversation_id=conversation_id, runs=await _runs(service, conversation_id))


@router.delete("/{conversation_id:path}", status_code=204)
async def delete_conversation(service: CallerService, conversation_id: Id) -> None:
    """Removes all of its runs from the log, unless one is running."""
    runs = await _runs(service, conversation_id)
    if running := [run.run_id for run in runs if run.status == "running"]:
        raise RunConflict(f"Run {running[0]} of this conversation is still running. Cancel it first.")
    for run in reversed(runs):  # so that no later run is left to be rewritten
        await service.engine.log.delete(run.run_id)
    if (service.engine.owner, conversation_id) in service.new_conversations:
        service.new_conversations.remove((service.engine.owner, conversation_id))


async def _runs(service: Service, conversation_id: str) -> list[RunSummary]:
    runs = await service.every_run(conversation_id=conversation_id)
    if not runs and (service.engine.owner, conversation_id) not in service.new_conversations:
        raise HTTPException(404, f"There is no conversation '{conversation_id}'.")
    return runs
