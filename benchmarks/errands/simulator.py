"""A simulated model that does an errand in whatever way it is asked to, with no wasted word."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.errands.errands import Errand
from benchmarks.modelsim import filler, text_of, wanted_schema
from benchmarks.workloads import CHARS_PER_TOKEN, compact, prose

FIRST_TOKEN, WRITES, READS = 0.6, 60, 10_000  # seconds; tokens a second; uncached tokens a second
PRICES = {"read": 1, "cached": 0.1, "written": 5}
LEAST_CACHED = 1024  # tokens that a prompt must share with the start of an earlier one
VERDICT = {
    "type": "object",
    "properties": {
        name: {"type": "boolean"}
        for name in ("explanation", "achieved", "confidence", "retry_could_help", "final_answer")
    },
}
Calls = list[tuple[str, dict[str, str]]]


def work(errand: Errand, parts: Sequence[int], prompt: str) -> Calls:
    """Every call that these parts can make now."""
    calls: Calls = []
    for part in parts:
        keys = [f"{errand.name}/{part}/{n}" for n in range(len(errand.lookups))]
        calls += [("lookup", {"key": key}) for key in keys if f"[fact:{key}]" not in prompt][:1]
    if calls or not errand.saved:
        return calls
    unsaved = [part for part in parts if f"[saved:{errand.name}/{part}]" not in prompt]
    return [("save", {"key": f"{errand.name}/{part}", "text": errand.piece(part)}) for part in unsaved]


def reply_to(body: dict[str, Any], errands: dict[str, Errand], delegates: bool) -> tuple[str, str | Calls]:
    """The errand that a request is about, and its reply. The model uses only what the request shows."""
    prompt = "\n".join(text_of(message) for message in body["messages"])
    errand = errands[re.findall(r"\[goal:([\w-]+)\]", prompt)[-1]]
    parts, (function, schema) = range(errand.parts), wanted_schema(body)
    if not schema and "\n- achieved:" in prompt:  # a verdict whose fields only the prompt names
        schema = VERDICT
    fields = (schema or {}).get("properties", {})
    if schema:
        known: dict[str, object] = {}
        if "domain_hint" in fields:
            known = {"mode": "dag" if errand.wide else "react", "reasoning": prose("", 15)}
        elif "steps" in fields:
            tasks = [prose(f"[task:{errand.name}/{part}]", 22) for part in parts]
            rest = {"dependencies": [], "tool_hint": "lookup", "tools": ["lookup", *["save"] * errand.saved]}
            blank = filler(fields["steps"], schema.get("$defs", {}))[0]
            known = {"steps": [blank | rest | {"id": f"p{n}", "task": task} for n, task in enumerate(tasks)]}
        elif "achieved" in fields:
            known = {"reasoning": prose("", 40), "confidence": 0.9, "final_answer": prose("", 60)}
        known["explanation"] = known.get("reasoning", "")
        value = filler(schema, schema.get("$defs", {})) | {
            name: known[name] for name in fields if name in known
        }
        return errand.name, [(function, value)] if function else compact(value)
    if any(m["role"] == "assistant" and f"[closing:{errand.name}]" in text_of(m) for m in body["messages"]):
        return errand.name, "OK"  # asked to check its own answer
    tasks = [int(part) for part in re.findall(r"\[task:[\w-]+/(\d+)\]", prompt)]
    if len(set(tasks)) == 1:  # one step
        result = "".join(errand.shown(tasks[:1])) or prose(f"[saved:{errand.name}/{tasks[0]}]", 20)
        return errand.name, work(errand, tasks[:1], prompt) or result
    if not tasks and delegates and errand.wide:  # a sub-agent for each part, whose texts must be typed again
        if body["messages"][-1]["role"] == "tool":
            return errand.name, "\n\n".join([*errand.shown(parts), errand.closing])
        briefs = [prose(f"[goal:{errand.name}] [task:{errand.name}/{part}]", 22) for part in parts]
        return errand.name, [
            ("task", {"description": each, "subagent_type": "general-purpose"}) for each in briefs
        ]
    if not tasks:  # one agent has the whole goal
        return errand.name, work(errand, parts, prompt) or "\n\n".join([*errand.shown(parts), errand.closing])
    if "${" in prompt:  # the answer, which is told that it may place a step's result by naming it
        pieces = [f"${{p{part}}}" for part in parts if errand.shown([part])]
    else:
        pieces = [piece for piece in errand.shown(parts) if piece in prompt]
    return errand.name, "\n\n".join([*pieces, errand.closing])


def deltas(reply: str | Calls, size: int = 2 * CHARS_PER_TOKEN) -> Iterator[dict[str, Any]]:
    if isinstance(reply, str):
        yield from (
            {"role": "assistant", "content": reply[at : at + size]} for at in range(0, len(reply), size)
        )
        return
    for index, (name, arguments) in enumerate(reply):
        head = {"index": index, "id": f"call_{time.monotonic_ns()}", "type": "function"}
        yield {"role": "assistant", "tool_calls": [head | {"function": {"name": name, "arguments": ""}}]}
        text = compact(arguments)
        for at in range(0, len(text), size):
            yield {"tool_calls": [{"index": index, "function": {"arguments": text[at : at + size]}}]}


class Simulator(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, errands: Sequence[Errand], delegates: bool) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.errands = {errand.name: errand for errand in errands}
        self.cost, self.calls = dict.fromkeys(self.errands, 0.0), dict.fromkeys(self.errands, 0)
        self.delegates = delegates
        self.prompts: list[str] = []
        self.files: dict[str, str] = {}


class Handler(BaseHTTPRequestHandler):
    server: Simulator

    def log_message(self, *_: object) -> None: ...

    def do_POST(self) -> None:
        began, body = time.monotonic(), json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with suppress(OSError):  # the engine hung up, and pays for what was written until then
            self.tool(**body) if self.path == "/tool" else self.complete(body, began)

    def tool(self, key: str, text: str | None) -> None:
        errand = self.server.errands[key.split("/")[0]]
        if text is None:
            time.sleep(errand.lookups[int(key.split("/")[2])])
        else:
            self.server.files[key] = text
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            (prose(f"[fact:{key}]", errand.fact_tokens) if text is None else f"[saved:{key}]").encode()
        )

    def complete(self, body: dict[str, Any], began: float) -> None:
        name, reply = reply_to(body, self.server.errands, self.server.delegates)
        prompt = compact([body.get("tools"), body.get("response_format"), body["messages"]])
        starts = (os.path.commonprefix([prompt, old]) for old in self.server.prompts)  # noqa: RUF071
        shared = max(map(len, starts), default=0)
        cached = shared // CHARS_PER_TOKEN if shared >= LEAST_CACHED * CHARS_PER_TOKEN else 0
        read = len(prompt) // CHARS_PER_TOKEN - cached
        self.server.calls[name] += 1
        self.server.cost[name] += read * PRICES["read"] + cached * PRICES["cached"]
        first = began + FIRST_TOKEN + read / READS
        time.sleep(max(first - time.monotonic(), 0))
        self.server.prompts.append(prompt)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for number, delta in enumerate([*deltas(reply), {}]):
            time.sleep(max(first + 2 * number / WRITES - time.monotonic(), 0))
            finish = None if delta else "stop" if isinstance(reply, str) else "tool_calls"
            choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
            chunk = {
                "id": "c",
                "object": "chat.completion.chunk",
                "created": 1,
                "model": "one",
                "choices": choices,
            }
            self.wfile.write(f"data: {compact(chunk)}\n\n".encode())
            self.server.cost[name] += 2 * PRICES["written"]
        self.wfile.write(b"data: [DONE]\n\n")
