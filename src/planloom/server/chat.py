"""Reads a chat transcript, which its client keeps and sends whole, as the arguments of a run."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from planloom.core.messages import Message
from planloom.errors import UsageError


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
    if isinstance(last.content, list) and (others := [p.type for p in last.content if p.type != "text"]):
        raise UsageError(
            f"planloom reads text, and the last message holds a part of type '{others[0]}'. "
            "Put the file in the workspace, and name it in the message."
        )
    system = [_text(message) for message in messages if message.role in ("system", "developer")]
    return {
        "goal": _text(last),
        "history": [
            Message(role="user" if turn.role == "user" else "assistant", content=text)
            for turn in earlier
            if (text := _text(turn))
        ],
        "instructions": "\n\n".join(filter(None, [*system, *instructions])) or None,
    }


def _text(message: ChatMessage) -> str:
    if isinstance(message.content, list):
        return "\n".join(part.text or "" for part in message.content if part.type == "text")
    return message.content or ""
