"""Model middleware that loads a request's images, or their text by OCR if the model takes no images."""

import math
from dataclasses import replace

from planloom.agent.session import ModelCallContext, NextModel, Session
from planloom.core.messages import ImageRef, Reply
from planloom.errors import MissingExtra, ToolError
from planloom.models.failures import ImageLimit
from planloom.models.protocol import ModelError, Request
from planloom.tools.base import FittedImage
from planloom.tools.files.images import joined, text_of


async def load_images(call: ModelCallContext, inner: NextModel) -> Reply:
    session, request = call.session, call.request
    if call.role.vision:
        try:
            return await _send(call, request, inner)
        except ModelError as error:
            if error.kind != "vision":
                raise
    messages = []
    for message in request.messages:
        texts = [message.content, *[await _as_text(session, image) for image in message.images]]
        messages.append(message.model_copy(update={"content": "\n\n".join(texts), "images": ()}))
    call.request = replace(request, messages=messages)
    return await inner()


async def _send(call: ModelCallContext, request: Request, inner: NextModel) -> Reply:
    data = {image.sha256: await call.session.journal.content(image.sha256) for image in request.images}
    call.request, limit = replace(request, image_data=data), call.role.limits.images
    if limit and len(request.images) > limit:
        call.request = await _within(call.request, limit, call.session)
    try:
        return await inner()
    except ImageLimit as error:
        if error.limit >= len(call.request.images):
            raise
        call.role.limits.images = error.limit
    return await _send(call, request, inner)


async def _within(request: Request, limit: int, session: Session) -> Request:
    """Joins the images into sheets, which all go with the last message that has any, so that none is lost."""
    images, size = request.images, math.ceil(len(request.images) / limit)
    groups = [images[start : start + size] for start in range(0, len(images), size)]
    sheets = [
        await joined([FittedImage(ref, request.image_data[ref.sha256]) for ref in each]) for each in groups
    ]
    for sheet in sheets:
        session.journal.put_content(sheet.data)
    session.notify_once(f"The model takes {limit} of the images at a time, so several are joined into one.")
    note = f"\n[The images are joined, in reading order: {' | '.join(sheet.ref.name for sheet in sheets)}]"
    last = max(index for index, message in enumerate(request.messages) if message.images)
    messages = [message.model_copy(update={"images": ()}) for message in request.messages]
    shown = {"content": messages[last].content + note, "images": tuple(sheet.ref for sheet in sheets)}
    messages[last] = messages[last].model_copy(update=shown)
    return replace(request, messages=messages, image_data={sheet.ref.sha256: sheet.data for sheet in sheets})


async def _as_text(session: Session, image: ImageRef) -> str:
    """If OCR fails, the model gets the error instead, unless the goal depends on this image."""
    try:
        text = await text_of(FittedImage(image, await session.journal.content(image.sha256)))
        notice = "The model takes no pictures, so it gets their text, by OCR."
    except (MissingExtra, ToolError) as error:
        if any(image in each.images and not each.optional for each in session.state.options.attachments):
            raise ModelError("vision", str(error)) from None
        text, notice = f"[{error}]", str(error)
    session.notify_once(notice)
    return text
