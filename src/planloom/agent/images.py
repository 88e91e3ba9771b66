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
SHARE = 0.7  # of a prompt's token budget, for its images and attached texts
NAMES_CHARS = 2000
Attachments = tuple[Attachment, ...]


def count_fitting(images: Sequence[ImageRef], tokens: int) -> int:
    """How many of the first images fit. One always does, or it could never be seen."""
    for count, image in enumerate(images[:MAX_IMAGES]):
        if (tokens := tokens - image_tokens(image)) < 0:
            return max(count, 1)
    return min(len(images), MAX_IMAGES)


def omitted_note(images: Sequence[ImageRef]) -> str:
    names = clip("; ".join(image.name for image in images), NAMES_CHARS)
    return f"\n[Pictures not shown, for lack of room: {names}. Read them a few at a time, or say so.]"


def with_images(
    build: Callable[[int], Request],
    token_budget: int,
    images: Iterable[ImageRef],
    attachments: Attachments = (),
    notify: Callable[[str], None] = lambda message: None,
) -> Request:
    """Builds a request, whose last message begins with the images and attachments, for caches."""
    wanted = list(dict.fromkeys([*images, *(image for each in attachments for image in each.images)]))
    read = [each for each in attachments if each.text is not None]
    if not wanted and not read:
        return build(token_budget)
    share = int(token_budget * SHARE)
    count = count_fitting(wanted, share // 2 if read else share)
    texts = cut([each.text or "" for each in read], tokens=share - sum(map(image_tokens, wanted[:count])))
    for each, text in zip(read, texts, strict=True):
        if text != each.text:
            notify(f"{each.path} is too long for the model's window, so its middle was left out.")
    lines = [
        f'<document name="{each.path}">\n{text.replace("</document>", "</ document>")}\n</document>'
        for each, text in zip(read, texts, strict=True)
    ]
    lines += [f"Pictures, in order: {'; '.join(image.name for image in wanted[:count])}"] if wanted else []
    content = "\n".join(lines) + (omitted_note(wanted[count:]) if wanted[count:] else "")
    extra = Message(role="user", content=content, images=tuple(wanted[:count]))
    request = build(token_budget - request_tokens(Request([extra])))
    *earlier, last = request.messages
    shared = len(content) + 2 + last.shared
    last = Message(
        role="user", content=f"{content}\n\n{last.content}", images=last.images + extra.images, shared=shared
    )
    return replace(request, messages=[*earlier, last])


def images_for(step: StepState, attachments: Attachments) -> tuple[list[ImageRef], Attachments]:
    """A step that names some of the images gets only those, or each item of a fan-out would get all."""
    about = f"{step.task}\n{step.spec.item or ''}"
    given = [image for need in step.needs for image in need.images()]
    if step.spec.item is not None:
        given = [image for image in given if image.name in about] or given
    own = (each for each in step.journal if each.type == "tool_result" and each.call_id == "item")
    given += [image for result in own for image in result.images]  # its own file's, from a source
    named = [each for each in attachments if each.path and each.path.rpartition("/")[2] in about]
    if step.spec.kind != "react" and (named or given):
        attachments = tuple(each for each in attachments if each in named or not each.path or each.text)
    return given, attachments


def unseen_images(steps: Iterable[StepState]) -> list[ImageRef]:
    """Direct steps' images that no later step has looked at, so the verdict and the answer must."""
    return [
        image
        for step in steps
        if not any(
            later.status == "completed" and later.spec.tool_arguments is None
            for later in step.node.dependents
        )
        for image in step.images()
    ]
