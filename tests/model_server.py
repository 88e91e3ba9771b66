"""Plays a `planloom.testing` model as an OpenAI-compatible server on loopback, for tests with subprocesses.

    with ModelServer(ScriptedModel(plan, steps={"a": [call("read_file", path="x"), "Read."]})) as server:
        subprocess.run(["planloom", "run", "goal"], env=os.environ | server.env)

`server.model` may be replaced at any time. A script that raises `Refusal` gives that HTTP status.

The wire has no `purpose`, `round` or `step_id`, so they are read from the prompt. A step that this server
did not plan (from a plan file, an edit or a checklist) goes by the first line of its task. A document's
author goes by the document's name: plan, requirements, design or tasks.
"""

import asyncio
import json
import re
import threading
from contextlib import suppress
from functools import cache

from aiohttp import web

from planloom.agent.prompting import PACKAGE
from planloom.core.messages import Message, ToolCall
from planloom.models.protocol import Request, Schema
from planloom.testing import ScriptedModel

# A prompt's file name is its purpose, but for these.
PURPOSES = {
    "step": "turn",
    "react": "turn",
    "draft": "turn",
    "team": "plan",
    "direct": "answer",
    "reassign": "reassignment",
    "reduce": "reduction",
}


class Refusal(Exception):
    def __init__(self, status, message="Refused, as scripted."):
        super().__init__(message)
        self.status = status


class ModelServer:
    def __init__(self, model=None):
        self.model = model or ScriptedModel()
        self.requests = []
        self.open_requests = 0  # those neither answered nor hung up on
        self._ids, self._rounds = {}, {}  # of the steps that were planned here: id by task, round by id

    @property
    def env(self):
        return {"LLM_BASE_URL": self.url, "LLM_MODEL": "scripted", "LLM_API_KEY": "none"}

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/v1/chat/completions", self._complete)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _complete(self, http):
        request = self._read(await http.json())
        self.requests.append(request)
        pieces, response = asyncio.Queue(), web.StreamResponse(headers={"Content-Type": "text/event-stream"})

        async def send(delta, finish=None, **more):
            await response.prepare(http)
            chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more}
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        replying = asyncio.create_task(self.model.complete(request, pieces.put_nowait))
        replying.add_done_callback(lambda _: pieces.put_nowait(None))
        self.open_requests += 1
        try:
            written = ""
            while (piece := await pieces.get()) is not None:
                written += piece
                self._remember(request, written)
                await send({"content": piece})
            reply = replying.result()
            for index, call in enumerate(reply.tool_calls):
                function = {"name": call.name, "arguments": call.arguments}
                id_ = f"call-{len(request.messages)}-{index}"
                await send({"tool_calls": [{"index": index, "id": id_, "function": function}]})
            usage = {
                "prompt_tokens": sum(len(message.content) for message in request.messages) // 4,
                "completion_tokens": len(reply.text) // 4 + 1,
            }
            await send({}, reply.finish, usage=usage)
            await response.write(b"data: [DONE]\n\n")
        except Refusal as refusal:
            return web.json_response({"error": {"message": str(refusal)}}, status=refusal.status)
        except ConnectionError:
            pass  # the client has gone
        finally:
            self.open_requests -= 1
            replying.cancel()
        return response

    def _read(self, body):
        messages = [_message(message) for message in body["messages"]]
        kind = next((name for start, name in _prompts() if messages[0].content.startswith(start)), "step")
        asked = "\n".join(message.content for message in messages if message.role == "user")
        if kind == "results":
            kind = "verdict" if "\nJudge whether the results" in asked else "answer"
        purpose, step_id = PURPOSES.get(kind, kind), None
        if kind == "step":
            task = _last(r"(?m)^Your task: (.*)", asked)
            step_id = next((id_ for pattern, id_ in self._ids.items() if re.fullmatch(pattern, task)), task)
        elif purpose == "turn":
            step_id = _last(r"(?:Write|Revise) the (\w+) document", asked) if kind == "draft" else "react"
        if purpose == "plan":
            round_ = max(map(int, re.findall(r'<step id="[^"]*" round="(\d+)"', asked)), default=0) + 1
        else:
            named = [step_id, *re.findall(r'<step id="([^"]*)"', asked)]
            round_ = max(self._rounds.get(id_, 1) for id_ in named)
        shape = body.get("response_format", {}).get("json_schema")
        return Request(
            messages,
            purpose,
            tools=[Schema(**tool["function"]) for tool in body.get("tools", ())],
            schema=shape and Schema(shape["name"], "", shape["schema"]),
            max_tokens=body.get("max_tokens"),
            round=round_,
            step_id=step_id,
        )

    def _remember(self, request, written):
        """Steps start while their plan is still being sent, so they are noted as it goes."""
        if request.purpose == "plan":
            for step in re.finditer(r'"id": ?("[^"]*"), ?"task": ?("(?:[^"\\]|\\.)*")', written[-2000:]):
                with suppress(ValueError):
                    id_, task = json.loads(step[1]), json.loads(step[2]).partition("\n")[0]
                    self._ids[re.escape(task).replace(re.escape("${item}"), ".*")] = id_
                    self._rounds[id_] = request.round


@cache
def _prompts():
    """How each prompt begins, and its file's name."""
    files = [*PACKAGE.glob("*/prompts/[!_]*.md"), *PACKAGE.glob("modes/*/*.md"), *PACKAGE.glob("tables/*.md")]
    starts = ((re.match(r"[^{\n]+", file.read_text(encoding="utf-8")), file.stem) for file in files)
    return [(start[0], name) for start, name in starts if start]


def _last(pattern, text):
    return (re.findall(pattern, text) or [""])[-1]


def _message(sent):
    calls = tuple(ToolCall(id=call["id"], **call["function"]) for call in sent.get("tool_calls", ()))
    return Message(
        role=sent["role"],
        content=_text(sent["content"]),
        tool_calls=calls,
        tool_call_id=sent.get("tool_call_id"),
    )


def _text(content):
    """A picture stands in the text as its data URL."""
    if not isinstance(content, list):
        return content
    return "\n".join(part.get("text") or part["image_url"]["url"] for part in content)
