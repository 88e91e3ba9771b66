"""Chooses the images and attachments that fit into a request."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from planloom.agent.truncation import clip, cut
from planloom.core.messages import ImageRef, Message
from planloom.core.options import Attachment
from planloom.core.steps import StepState
from planloom.models.protocol import Request
from planloom.models.tokens import image_tokens, request_tokens
from planloom.tools.files.images import MAX_IMAGES

MAX_IMAGES_A_REQUEST = 2 * MAX_IMAGES
SHARE = 0.7  # of a prompt's room, for its pictures and attached texts
NAMES_CHARS = 2000


def fitting(images: Sequence[ImageRef], tokens: int) -> int:
    """How many of the first pictures fit. One always does, or it could never be seen."""
    for count, image in enumerate(images[:MAX_IMAGES]):
        if (tokens := tokens - image_tokens(image)) < 0:
            return max(count, 1)
    return min(len(images), MAX_IMAGES)


def left_out(images: Sequence[ImageRef]) -> str:
    names = clip("; ".join(image.name for image in images), NAMES_CHARS)
    return f"\n[Pictures not shown, for lack of room: {names}. Read them a few at a time, or say so.]"


def exhibits(images: Iterable[ImageRef], room: int, attachments: Sequence[Attachment] = ()) -> Message:
    """What goes after a prompt: the attachments' pictures and texts, and other pictures."""
    wanted = list(dict.fromkeys([*images, *(image for each in attachments for image in each.images)]))
    read = [each for each in attachments if each.text is not None]
    if not wanted and not read:
        return Message(role="user")
    room = int(room * SHARE)
    count = fitting(wanted, room // 2 if read else room)
    texts = cut([each.text or "" for each in read], tokens=room - sum(map(image_tokens, wanted[:count])))
    lines = [
        f'<document name="{each.path}">\n{text.replace("</document>", "</ document>")}\n</document>'
        for each, text in zip(read, texts, strict=True)
    ]
    lines += [f"Pictures, in order: {'; '.join(image.name for image in wanted[:count])}"] if wanted else []
    content = "\n".join(lines) + (left_out(wanted[count:]) if wanted[count:] else "")
    return Message(role="user", content=content, images=tuple(wanted[:count]))


def showing(extra: Message, build: Callable[[int], Request], room: int) -> Request:
    """The request, built in the room that `extra` leaves, with `extra` at the end of its last message."""
    if not extra.content:
        return build(room)
    request = build(room - request_tokens(Request([extra])))
    return replace(request, messages=[*request.messages[:-1], joined(request.messages[-1], extra)])


def joined(first: Message, second: Message) -> Message:
    content = f"{first.content}\n\n{second.content}"
    return Message(role="user", content=content, images=first.images + second.images)


def for_step(step: StepState | None, attachments: Sequence[Attachment], room: int) -> Message:
    """A step about some of the pictures is spared the others, or each item of a fan-out would get all."""
    if not step:
        return exhibits([], room, attachments)
    about = f"{step.task}\n{step.spec.item or ''}"
    given = [image for need in step.needs for image in need.images()]
    if step.spec.item is not None:
        given = [image for image in given if image.name in about] or given
    named = [each for each in attachments if each.path and each.path.rpartition("/")[2] in about]
    if step.spec.kind != "react" and (named or given):
        attachments = [each for each in attachments if each in named or not each.path or each.text]
    return exhibits(given, room, attachments)


def unseen(steps: Iterable[StepState]) -> list[ImageRef]:
    """Direct steps' pictures that no later step has looked at, so the verdict and the answer must."""
    return [
        image
        for step in steps
        if not any(
            later.status == "completed" and later.spec.tool_arguments is None
            for later in step.node.dependents
        )
        for image in step.images()
    ]
