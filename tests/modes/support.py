import asyncio

from planloom import Engine


def said(request):
    return "\n".join(message.content for message in request.messages)


def asked(model, purpose="turn", step_id=None, round_=None):
    """The text of each request of a kind."""
    return [
        said(request)
        for request in model.requests
        if request.purpose == purpose
        and step_id in (None, request.step_id)
        and round_ in (None, request.round)
    ]


async def events_of(engine: Engine, run_id, type_=None):
    return [event for event in await engine.log.read(run_id) if type_ in (None, event.type)]


async def answer(engine: Engine, waiting, granted=True, **how):
    """Answers what a waiting run asks, and gives its next result."""
    assert waiting.status == "waiting", (waiting.status, waiting.error)
    run = engine.handle(waiting.run_id)
    await run.answer(waiting.approvals[0].approval_id, granted, **how)
    return await run.result()


def statuses(result):
    return {step.id: step.status for step in result.steps}


class Held:
    """A reply that is not given until the test says so."""

    def __init__(self, reply="Done at last."):
        self.reply, self.reached, self.released = reply, asyncio.Event(), asyncio.Event()

    async def __call__(self, request):
        self.reached.set()
        await self.released.wait()
        return self.reply


async def follow_up(engine: Engine, run, text):
    """Returns once the run's driver has heard it."""
    await run.follow_up(text)
    async for event in run.events():
        if event.type == "step_progress" and event.status == "skipped":
            return
