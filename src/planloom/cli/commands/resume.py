"""`planloom resume`."""

from planloom.cli import launch
from planloom.cli.lookup import read_run
from planloom.cli.options import DEFAULTS, NO_BUDGET, BudgetOptions, EngineOptions, InDoubtChoice, Yes
from planloom.cli.prompts.questions import chosen
from planloom.cli.watch import watching
from planloom.modes import state_from


async def resume(
    run_id: str,
    /,
    *,
    yes: Yes = False,
    in_doubt: InDoubtChoice = None,
    reply: str | None = None,
    json: bool = False,
    options: EngineOptions = DEFAULTS,
    budget: BudgetOptions = NO_BUDGET,
) -> int:
    """Go on with a run.

    Parameters
    ----------
    run_id
        The run's id, the start of it, or `last`. It keeps its model and tools unless you give others.
    reply
        Your reply to the question that the run asks.
    json
        Print every new event as a line of JSON, and nothing else.
    """
    limits = budget.arguments()
    past = await read_run(run_id)
    state = state_from(past)
    asked = [gate.request for gate in state.approvals.open.values() if gate.request.kind == "question"]
    reply = chosen(asked[0], reply) if reply and asked else reply
    with watching(json) as watcher:
        if not state.lifecycle.resumable and reply is None:
            return watcher.show_end(past)
        async with launch.restore(state.options.launch, options) as engine:
            run = engine.handle(state.run_id)
            with watcher.starting():
                after = await run.resume(
                    approvals="grant" if yes else None, in_doubt=in_doubt, reply=reply, **limits
                )
            past += (event for event in await engine.log.read(run.id, past[-1].seq) if event.seq <= after)
            return await watcher.watch(run, past)
