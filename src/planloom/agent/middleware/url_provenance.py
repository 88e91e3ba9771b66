"""Tool middleware that asks before `web_fetch` sends a URL which could hold private data."""

import asyncio

from planloom.agent.session import Session
from planloom.agent.tool_call import ToolCallContext
from planloom.core.provenance import Provenance

PUBLIC_TOOLS = ("web_fetch", "web_search", "write_file", "ask_user", "today")


class LogReader:
    """Follows the log, so the rule is the same after a resume and on a worker. Only a fetch pays for it."""

    def __init__(self) -> None:
        self._provenance, self._lock = Provenance(), asyncio.Lock()
        self._read: dict[str, int] = {}  # each run's last `seq`

    async def catch_up(self, session: Session) -> Provenance:
        async with self._lock:
            earlier = [turn.run_id for turn in (await session.load_memory()).turns]
            await session.journal.flush()
            for run_id in [*(id_ for id_ in earlier if id_ not in self._read), session.state.run_id]:
                for event in await session.journal.log.read(run_id, self._read.get(run_id, 0)):
                    self._provenance.apply(event)
                    self._read[run_id] = event.seq
        return self._provenance


async def check_url(call: ToolCallContext) -> None:
    session, url = call.session, call.validated["url"]
    provenance = await session.instance(LogReader).catch_up(session)
    tools, sandbox = session.resources.tools, session.resources.settings.get("PLANLOOM_PYTHON_SANDBOX")
    names = PUBLIC_TOOLS if sandbox == "bubblewrap" else (*PUBLIC_TOOLS, "python")  # monty logs every read
    public = [name for name in names if name not in tools or tools[name].builtin]
    call.needs_approval |= (
        provenance.has_private_data(public)
        and not provenance.is_verbatim(url)
        and not provenance.is_planned(url, call.step, session.state.rounds, direct=call.direct)
    )
