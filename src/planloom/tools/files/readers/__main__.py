"""A reader process: it converts each document that arrives on standard input, until that input ends.

In a process of its own, a parser can neither slow the engine, crash it nor use up its memory.
A request is a line of JSON, then the document's bytes. A reply is a line of JSON.
"""

import json
import os
import signal
import sys
import threading
from queue import SimpleQueue
from typing import Any

from planloom.tools.files.readers import MAX_MEMORY, convert

GRACE_SECONDS = 5


def receive(requests: SimpleQueue[tuple[dict[str, Any], bytes]]) -> None:
    """Runs in a thread, so that the process ends with the engine even in the middle of a document."""
    try:
        while line := sys.stdin.buffer.readline():
            request = json.loads(line)
            requests.put((request, sys.stdin.buffer.read(request["size"])))
    finally:
        os._exit(0)


def serve() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    # A parser that hangs in C can keep that thread from running. The alarm then ends the process.
    alarm = getattr(signal, "alarm", lambda seconds: 0)
    requests: SimpleQueue[tuple[dict[str, Any], bytes]] = SimpleQueue()
    threading.Thread(target=receive, args=(requests,), daemon=True).start()
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # what a library prints must not end up in a reply
        while True:
            request, data = requests.get()
            alarm(int(request["seconds"]) + GRACE_SECONDS)
            reply = convert(data, request["suffix"], request["task"], request["pages"])
            replies.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n")
            replies.flush()
            alarm(0)


if __name__ == "__main__":
    try:
        serve()
    finally:
        os._exit(1)  # a normal exit would wait for the thread's lock on standard input
