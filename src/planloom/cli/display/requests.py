"""`planloom runs RUN_ID --prompts`."""

import json
from collections.abc import Iterator

from pydantic_core import to_json

from planloom.api.result import RecordedRequest
from planloom.cli.display.text import json_line, plain
from planloom.core.messages import Message


def print_requests(requests: list[RecordedRequest], as_json: bool) -> None:
    for number, request in enumerate(requests, 1):
        print(
            json_line(to_json(request).decode()) if as_json else plain("\n".join(_describe(number, request)))
        )


def _describe(number: int, request: RecordedRequest) -> Iterator[str]:
    place = f" of step {request.step_id}" if request.step_id else ""
    yield f"=== {number}. {request.purpose}{place}, {request.model}{' (reused)' * request.reused} ==="
    if not request.messages:
        yield "(The request was not kept.)"
    for schema in [*request.tools, *filter(None, [request.schema])]:
        yield f"--- {'schema' if schema is request.schema else 'tool'} {schema.name} ---"
        yield f"{schema.description}\n{json.dumps(schema.parameters, ensure_ascii=False)}".strip()
    for message in request.messages:
        yield from _message(message.role, message)
    if request.reply:
        yield from _message("reply", request.reply.as_message())
    else:
        yield f"--- no reply ---\n{request.error}"


def _message(title: str, message: Message) -> Iterator[str]:
    yield f"--- {title} ---"
    yield from filter(None, [message.content])
    yield from (f"(picture {image.sha256})" for image in message.images)
    yield from (f"{call.name}({call.arguments})" for call in message.tool_calls)
