"""Small parts for scripting runs."""

from planloom import tool
from planloom.core.messages import Reply


class Dribbling:
    """Wraps a model, and plays its first reply of one purpose piece by piece: text, a `Hold` or an error."""

    name = "dribbling"

    def __init__(self, model, purpose, *pieces):
        self.model, self.purpose, self.pieces, self.requests = model, purpose, pieces, model.requests

    async def complete(self, request, on_text):
        if request.purpose != self.purpose or not self.pieces:
            return await self.model.complete(request, on_text)
        self.requests.append(request)
        pieces, self.pieces = self.pieces, ()
        for piece in pieces:
            if isinstance(piece, Exception):
                raise piece
            on_text(piece) if isinstance(piece, str) else await piece()
        return Reply(text="".join(piece for piece in pieces if isinstance(piece, str)))


class Office:
    """A read-only tool, one with a side effect, and one that also needs approval."""

    def __init__(self):
        self.looked, self.sent, self.paid = [], [], []

        async def look(key: str) -> str:
            """Looks a record up."""
            self.looked.append(key)
            return f"record {key}"

        async def send(text: str) -> str:
            """Sends a message."""
            self.sent.append(text)
            return "sent"

        async def pay(amount: int) -> str:
            """Pays."""
            self.paid.append(amount)
            return "paid"

        self.tools = [tool(look, read_only=True), send, tool(pay, approval=True)]
