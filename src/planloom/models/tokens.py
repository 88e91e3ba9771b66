"""Token counts without a tokenizer: close enough for budgets, and cheap enough for every request."""

from pydantic_core import to_json

from planloom.models.protocol import Request

MESSAGE_OVERHEAD = 4
# Tokenizers give digits and punctuation far more tokens than words, so tables and JSON count extra.
DENSE = b"0123456789{}[]()<>\"':;,=|/\\_-+*#\n"


def estimate_tokens(text: str) -> int:
    """A quarter of a token for a Latin letter, a half for a Cyrillic one, and one for a CJK character."""
    data = text.encode(errors="replace")
    dense = len(data) - len(data.translate(None, DENSE))
    extra_bytes = len(data) - len(text)
    return (2 * len(text) + 3 * extra_bytes + 4 * dense + 7) // 8


def request_tokens(request: Request) -> int:
    texts = [message.content for message in request.messages]
    texts += [call.name + call.arguments for message in request.messages for call in message.tool_calls]
    # Reasoning that goes back as plain text takes room like any other.
    echoes = (message.state.get("echo", {}) for message in request.messages if message.state)
    texts += [thought for echo in echoes for thought in echo.values() if isinstance(thought, str)]
    schemas = [*request.tools, request.schema] if request.schema else request.tools
    schema_size = sum(len(to_json(schema, fallback=str)) for schema in schemas)
    return estimate_tokens("".join(texts)) + MESSAGE_OVERHEAD * len(request.messages) + schema_size // 4
