"""An MCP server written by hand, so that it can misbehave. Run as a script, it speaks over stdio."""

import json
import os
import signal
import subprocess
import sys
import time

MODERN = "2026-07-28"
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
READ_ONLY = {"readOnlyHint": True}
TOOLS = [
    {"name": "echo", "inputSchema": TEXT, "annotations": READ_ONLY},
    {"name": "write", "inputSchema": TEXT},
    {"name": "put", "inputSchema": TEXT, "annotations": {"idempotentHint": True}},
    {"name": "admin.tools/" + "x" * 100, "inputSchema": TEXT},
]


class Quirky:
    """The `text` of a call says how to answer it."""

    def __init__(self, version="2025-11-25", quirks=()):
        self.version, self.quirks = version, set(quirks)

    def answer(self, message):
        """The response, or None for silence."""
        method, params = message.get("method"), message.get("params") or {}
        result = None
        if "id" not in message or (method == "server/discover" and "deaf" in self.quirks):
            return None
        if method == "server/discover" and self.version == MODERN:
            result = {"supportedVersions": [MODERN], "capabilities": {"tools": {}}}
        elif method == "initialize" and self.version != MODERN:
            info = {"name": "quirky", "version": "1"}
            result = {"protocolVersion": self.version, "capabilities": {"tools": {}}, "serverInfo": info}
        elif method == "tools/list":
            result = self._list(params.get("cursor"))
        elif method == "tools/call":
            if params["arguments"].get("text") == "hang":
                return None
            result = self._call(params["arguments"].get("text", ""))
        if result is None:
            return {
                "jsonrpc": "2.0",
                "id": message["id"],
                "error": {"code": -32601, "message": "No such thing"},
            }
        if self.version == MODERN:
            result = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} | result
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def _list(self, cursor):
        if "endless" in self.quirks:
            return {"tools": TOOLS, "nextCursor": "more"}
        if "bad-schema" in self.quirks:
            return {"tools": [*TOOLS, {"name": "bad", "inputSchema": {"type": "object", "$defs": 1}}]}
        pages = {None: (TOOLS[:1], ""), "": (TOOLS[1:2], "last"), "last": (TOOLS[2:], None)}
        return dict(zip(("tools", "nextCursor"), pages[cursor], strict=True))

    def _call(self, text):
        def says(words):
            return {"content": [{"type": "text", "text": words}]}

        form = {"mode": "form", "message": "Who?", "requestedSchema": TEXT}
        return {
            "fail": says("The disk is full.") | {"isError": True},
            "refuse": None,
            "structured": {"content": [], "structuredContent": {"total": 3}},
            "both": says('{"total": 3}') | {"structuredContent": {"total": 3}},
            "environment": says(json.dumps(dict(os.environ))),
            "pid": says(str(os.getpid())),
            "ask": {
                "resultType": "input_required",
                "inputRequests": {"who": {"method": "elicitation/create", "params": form}},
            },
            "stall": {"resultType": "input_required", "requestState": "again"},
        }.get(text, says(text))


def serve_stdio(journal, version, *quirks):
    """Notes each message, and each step of its own end, in the journal."""

    def note(entry):
        with open(journal, "a") as file:
            print(json.dumps(entry), file=file)

    note({"pid": os.getpid()})
    if "stubborn" in quirks:
        signal.signal(signal.SIGTERM, lambda *_: note({"method": "TERM"}))
    if "parent" in quirks:
        note({"pid": subprocess.Popen(["sleep", "60"], stdin=subprocess.DEVNULL).pid})
    if "noisy" in quirks:
        print("Server ready!", flush=True)
        print("a line of log\n" * 100_000, file=sys.stderr, flush=True)
    server = Quirky(version, quirks)
    for line in sys.stdin:
        message = json.loads(line)
        note(message)
        if message.get("params", {}).get("arguments") == {"text": "crash"}:
            os._exit(1)
        if "mute" not in quirks and (response := server.answer(message)):
            print(json.dumps(response), flush=True)
    note({"method": "EOF"})
    if "stubborn" in quirks:
        time.sleep(60)


if __name__ == "__main__":
    serve_stdio(*sys.argv[1:])
