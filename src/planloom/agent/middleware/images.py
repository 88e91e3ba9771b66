"""Model middleware that loads a request's images, or their text by OCR if the model takes no images."""

from dataclasses import replace

from planloom.agent.session import ModelCallContext, NextModel, Session
from planloom.core.messages import ImageRef, Reply
from planloom.errors import MissingExtra, ToolError
from planloom.models.protocol import ModelError
from planloom.tools.base import FittedImage
from planloom.tools.files.images import text_of


async def load_images(call: ModelCallContext, inner: NextModel) -> Reply:
    session, request = call.session, call.request
    if call.role.vision:
        data = {image.sha256: await session.journal.content(image.sha256) for image in request.images}
        call.request = replace(request, image_data=data)
        try:
            return await inner()
        except ModelError as error:
            if error.kind != "vision":
                raise
    messages = []
    for message in request.messages:
        texts = [message.content, *[await _as_text(session, image) for image in message.images]]
        messages.append(message.model_copy(update={"content": "\n\n".join(texts), "images": ()}))
    call.request = replace(request, messages=messages)
    return await inner()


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
