"""Plans, tools and held replies that the command line's tests share."""

from pathlib import Path

from planloom.core.messages import Reply
from tests.helpers import ThreadHold

TOOLS = '''
import os, time
from pathlib import Path
from planloom import tool

def _note(text):
    with Path(__file__).with_name("sent.txt").open("a") as file:
        file.write(text + "\\n")

def send(to: str) -> str:
    """Send a letter."""
    _note(to)
    time.sleep(0.02)  # so that a kill can fall between the effect and its result
    while Path(__file__).with_name("stall").exists():
        time.sleep(0.01)
    return "Sent to " + to

@tool(approval=True)
def pay(to: str) -> str:
    """Pay someone."""
    _note(to)
    return "Paid " + to

@tool(read_only=True)
def echo(text: str) -> str:
    """Say it back."""
    print("printed", text)
    return text
'''


def sent():
    """The side effects that `send` and `pay` have had."""
    return Path("sent.txt").read_text().split() if Path("sent.txt").exists() else []


class HalfAnswer:
    """A model that writes the first half of its answer, and holds the rest."""

    def __init__(self, model, first, rest):
        self.model, self.first, self.rest = model, first, ThreadHold(rest)

    async def complete(self, request, on_text):
        if request.purpose != "answer":
            return await self.model.complete(request, on_text)
        on_text(self.first)
        on_text(await self.rest())
        return Reply(text=self.first + self.rest.reply)
