from planloom import Engine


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


async def follow_up(engine: Engine, run, text):
    """Returns once the run's driver has heard it."""
    await run.follow_up(text)
    async for event in run.events():
        if event.type == "step_progress" and event.status == "skipped":
            return
