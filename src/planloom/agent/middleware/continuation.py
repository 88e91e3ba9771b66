"""Model middleware that has a text continued where the output limit cut it off."""

from dataclasses import replace

from planloom.agent.session import ModelCallContext, NextModel
from planloom.core.messages import Message, Reply
from planloom.models.protocol import Listener

MAX_PIECES = 4
CONTINUE = Message(
    role="user",
    content="Your reply was cut off. Continue from its very last character, with no repetition or remark.",
)


async def continue_cut_text(call: ModelCallContext, inner: NextModel) -> Reply:
    """Each piece is a call of its own in the log, so a resumed run keeps it."""
    request, listener, reply = call.request, call.listener, await inner()
    for _ in range(MAX_PIECES - 1):
        if not reply.is_cut_text:
            break
        messages = [*request.messages, Message(role="assistant", content=reply.text), CONTINUE]
        call.request = replace(request, messages=messages, schema=None, json_mode=False)
        call.listener = _After(reply.text, listener)
        before, reply = reply, reply.continued_by(await inner())
        if reply.text == before.text:
            call.listener.restart()
            break
    return reply


class _After(Listener):
    """A retry of a later piece must not withdraw the earlier ones."""

    def __init__(self, written: str, listener: Listener) -> None:
        self._written, self._listener = written, listener

    def text(self, piece: str) -> None:
        self._listener.text(piece)

    def restart(self) -> None:
        self._listener.restart()
        self._listener.text(self._written)
