"""Token counts without a tokenizer: close enough for budgets, and cheap enough for every request."""

from collections.abc import Sequence
from operator import add
from typing import NamedTuple

from pydantic_core import to_json

from planloom.core.messages import ImageRef, Message
from planloom.models.protocol import Request

MESSAGE_OVERHEAD = 4
TOOLS_OVERHEAD = 600  # at most, for the instructions that a provider adds to a list of tools
PIXELS_PER_TOKEN = 750
MIN_IMAGE_TOKENS, MAX_IMAGE_TOKENS = 260, 5000  # providers pad a small image, and scale a large one down
# Tokenizers give digits and punctuation far more tokens than words, so tables and JSON count extra.
DENSE = b"0123456789{}[]()<>\"':;,=|/\\_-+*#\n"


class Size(NamedTuple):
    """What the estimates are made from."""

    characters: int = 0
    utf8_bytes: int = 0
    dense: int = 0
    messages: int = 0
    images: int = 0
    image_tokens: int = 0

    @property
    def text_tokens(self) -> int:
        """A quarter of a token for a Latin letter, a half for a Cyrillic one, and one for a CJK character."""
        return (2 * self.characters + 3 * (self.utf8_bytes - self.characters) + 4 * self.dense + 7) // 8


class Measured(list[Message]):
    """Messages that know their size, so that a long transcript is not measured again for every turn."""

    size = Size()

    def followed_by(self, more: Sequence[Message]) -> "Measured":
        longer = Measured(self + list(more))
        longer.size = Size(*map(add, self.size, _size(more)))
        return longer


def estimate_tokens(text: str) -> int:
    return Size(*_counts(text)).text_tokens


def image_tokens(image: ImageRef) -> int:
    return min(max(image.width * image.height // PIXELS_PER_TOKEN, MIN_IMAGE_TOKENS), MAX_IMAGE_TOKENS)


def request_tokens(request: Request) -> int:
    size = _size(request.messages)
    return (
        size.text_tokens + MESSAGE_OVERHEAD * size.messages + _schema_bytes(request) // 4 + size.image_tokens
    )


def max_request_tokens(request: Request) -> int:
    """What a prompt counts at most, since no token is shorter than a byte."""
    size = _size(request.messages)
    overhead = 2 * MESSAGE_OVERHEAD * size.messages + (TOOLS_OVERHEAD if request.tools else 0)
    return size.utf8_bytes + overhead + _schema_bytes(request) + MAX_IMAGE_TOKENS * size.images


def _size(messages: Sequence[Message]) -> Size:
    if isinstance(messages, Measured) and messages.size.messages == len(messages):
        return messages.size
    texts = [message.content for message in messages]
    texts += [call.name + call.arguments for message in messages for call in message.tool_calls]
    # Reasoning that goes back as plain text uses tokens like any other.
    echoes = (message.state.get("echo", {}) for message in messages if message.state)
    texts += [thought for echo in echoes for thought in echo.values() if isinstance(thought, str)]
    images = [image for message in messages for image in message.images]
    return Size(*_counts("".join(texts)), len(messages), len(images), sum(map(image_tokens, images)))


def _counts(text: str) -> tuple[int, int, int]:
    data = text.encode(errors="replace")
    return len(text), len(data), len(data) - len(data.translate(None, DENSE))


def _schema_bytes(request: Request) -> int:
    schemas = [*request.tools, request.schema] if request.schema else request.tools
    return sum(len(to_json(schema, fallback=str)) for schema in schemas)
