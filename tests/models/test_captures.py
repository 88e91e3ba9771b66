"""Real exchanges with llama.cpp's server, replayed through both adapters."""

import json
from pathlib import Path

import pytest

from planloom.core.messages import Message, ToolCall
from planloom.models.protocol import ModelError, Schema
from tests.models.peer import Peer, Raw

CAPTURES = Path(__file__).parent / "captures"
BOTH = ["compatible", "openai-chat"]


def as_stream(whole):
    """OpenAI's SDK takes only a stream in reply to a streaming request; our own adapter takes either."""
    [choice] = whole["choices"]
    delta = choice.pop("message")
    for index, call in enumerate(delta.get("tool_calls", [])):
        call["index"] = index
    choice["delta"] = delta
    return [whole | {"object": "chat.completion.chunk"}, "[DONE]"]


def our_message(message):
    calls = [ToolCall(id=call["id"], **call["function"]) for call in message.get("tool_calls", [])]
    return Message(**message | {"tool_calls": calls})


async def replay(dialect, number):
    """The reply, once our request has been compared with the one that the real server took."""
    [path] = CAPTURES.glob(f"{number:02}_*.response.http")
    head, _, body = path.read_bytes().partition(b"\r\n\r\n")
    status, streamed = int(head.split()[1]), b"event-stream" in head
    sent = json.loads(path.with_name(path.name.replace("response.http", "request.json")).read_text())
    async with Peer(dialect) as peer:
        if status == 200 and not streamed and dialect != "compatible":
            peer.will(Raw(as_stream(json.loads(body))))
        else:
            peer.will(Raw(body, status, None if streamed else "application/json"))
        if status != 200:
            return await peer.ask()
        functions = [tool["function"] for tool in sent.get("tools", [])]
        tools = [Schema(each["name"], each.get("description", ""), each["parameters"]) for each in functions]
        shape = sent.get("response_format", {}).get("json_schema")
        schema = shape and Schema(shape["name"], "", shape["schema"], exact=True)
        reply = await peer.ask(*map(our_message, sent["messages"]), tools=tools, schema=schema)
    assert "".join(peer.recorder.pieces) == reply.text
    if dialect == "compatible":
        for field in ("messages", "tools", "response_format"):
            assert peer.last.body.get(field) == sent.get(field)
    return reply


def calls(reply):
    return [(call.name, json.loads(call.arguments)) for call in reply.tool_calls]


@pytest.mark.parametrize("dialect", BOTH)
class TestCaptures:
    async def test_text(self, dialect):
        reply = await replay(dialect, 1)
        assert reply.text == "The capital of France is Paris."
        assert (reply.usage.input_tokens, reply.usage.output_tokens) == (37, 8)

    async def test_a_streamed_call(self, dialect):
        [(name, arguments)] = calls(await replay(dialect, 2))
        assert (name, list(arguments)) == ("calculator", ["expression"])

    @pytest.mark.parametrize("number", [3, 7])
    async def test_parallel_calls(self, dialect, number):
        expected = [("read_file", {"path": "a.txt"}), ("read_file", {"path": "b.txt"})]
        assert calls(await replay(dialect, number)) == expected

    async def test_a_schema(self, dialect):
        reply = await replay(dialect, 4)
        assert json.loads(reply.text)["achieved"] is True
        assert reply.usage.cached_tokens == 24

    async def test_overflow(self, dialect):
        with pytest.raises(ModelError, match="1531 tokens") as caught:
            await replay(dialect, 5)
        assert (caught.value.kind, caught.value.window) == ("overflow", 1024)

    async def test_a_bad_request(self, dialect):
        with pytest.raises(ModelError, match="Expected 'messages' to be an array") as caught:
            await replay(dialect, 6)
        assert caught.value.kind == "invalid"

    async def test_a_template_that_ignores_tools(self, dialect):
        reply = await replay(dialect, 8)
        assert reply.tool_calls == () and reply.text.startswith("I'm sorry")
