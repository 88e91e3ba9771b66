"""Converts a client's chat transcript (OpenAI or AG-UI) into the arguments of a run."""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Protocol

from planloom.api.attachments import IfReadable
from planloom.core.messages import Message
from planloom.errors import UsageError
from planloom.tools.base import Image
from planloom.tools.files.images import MAX_IMAGES

DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
WORDLESS = "Describe the picture."


class ChatMessage(Protocol):
    """What OpenAI's and AG-UI's messages have in common."""

    @property
    def role(self) -> str: ...

    @property
    def content(self) -> Any: ...  # text, or parts with a `type` and perhaps a `text`


def read_chat(messages: Sequence[ChatMessage], instructions: Iterable[str] = ()) -> dict[str, Any]:
    """The last user message is the goal, the turns before it history, and system messages instructions."""
    turns = [message for message in messages if message.role in ("user", "assistant")]
    while turns and turns[-1].role == "assistant" and not _text(turns[-1]):
        turns.pop()  # some clients send the empty message that they mean to fill
    if not turns or turns[-1].role != "user":
        raise UsageError("The messages must end with one from the user, which is the goal.")
    *earlier, last = turns
    if isinstance(last.content, list) and (
        others := [p.type for p in last.content if p.type not in ("text", "image_url")]
    ):
        raise UsageError(
            f"planloom reads text and `image_url` parts, and the last message has one of type '{others[0]}'. "
            "Put the file in the workspace, and name it in the message."
        )
    system = [_text(message) for message in messages if message.role in ("system", "developer")]
    urls = _urls(last)
    if len(urls) > MAX_IMAGES:
        raise UsageError(f"A message takes {MAX_IMAGES} pictures at most. Send the rest in another.")
    images = [_image(url, f"picture {number}") for number, url in enumerate(urls, 1)]
    return {
        "goal": WORDLESS if images and not _text(last).strip() else _text(last),
        "attachments": [*images, *islice(_earlier_images(earlier), MAX_IMAGES - len(images))],
        "history": [
            Message(role="user" if turn.role == "user" else "assistant", content=text)
            for turn in earlier
            if (text := _text(turn) or ("[A picture]" if _urls(turn) else ""))
        ],
        "instructions": "\n\n".join(filter(None, [*system, *instructions])) or None,
    }


def _urls(message: ChatMessage) -> list[str]:
    parts = message.content if isinstance(message.content, list) else []
    given = [part.image_url for part in parts if part.type == "image_url"]
    return [each if isinstance(each, str) else each.url if each else "" for each in given]


def _image(url: str, name: str) -> Image:
    if not (head := DATA_URL.match(url)):
        raise UsageError(
            "planloom fetches no pictures. Put the data in `image_url`, as `data:image/png;base64,…`."
        )
    try:
        return Image(base64.b64decode(url[head.end() :] + "=="), name=name)
    except ValueError:
        raise UsageError(f"The `image_url` of {name} is not valid base64.") from None


def _earlier_images(turns: Sequence[ChatMessage]) -> Iterator[IfReadable]:
    """Newest first. A bad one was refused in its own turn, and must not spoil every later one."""
    for number, turn in reversed(list(enumerate(turns, 1))):
        for index, url in enumerate(_urls(turn), 1):
            with suppress(UsageError):
                yield IfReadable(_image(url, f"picture {index} of the earlier message {number}"))


def _text(message: ChatMessage) -> str:
    if isinstance(message.content, list):
        return "\n".join(part.text or "" for part in message.content if part.type == "text")
    return message.content or ""
