"""Finds the tables whose cells a step may reuse."""

from planloom.agent.middleware.reuse import recording_of
from planloom.agent.session import Session
from planloom.core.steps import StepState
from planloom.core.table_history import EarlierTable, earlier_table, tables_in

TURNS = 5  # of a conversation's turns that made a table, the latest so many


async def earlier_tables(session: Session, step: StepState) -> list[EarlierTable]:
    """Those of earlier turns, of the reused run, and of this run's earlier steps. The latest is last."""
    tables = []
    for turn in [turn for turn in session.memory.turns if turn.tables][-TURNS:]:
        tables += tables_in(await session.journal.log.read(turn.run_id))
    tables += (await recording_of(session)).tables
    others = (each for each in session.state.steps if each.round < step.round or each.finished)
    own = [*others, *filter(None, [step.earlier])]
    return tables + [earlier_table(each.spec, each.table) for each in own if each.table]


def predecessor(tables: list[EarlierTable], step: StepState) -> EarlierTable | None:
    """The last finished table of the same items, with which the step's is compared."""
    columns = step.spec.columns or {}
    same = (each for each in reversed(tables) if each.finished and each.source == step.spec.source)
    return next((each for each in same if each.columns.keys() & columns), None)
