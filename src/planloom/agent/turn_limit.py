"""A turn limit that warns the agent, and then stops its run in a way that can be resumed."""

from planloom.agent.session import Session
from planloom.agent.transcript import Transcript
from planloom.core.events import StepNote
from planloom.core.steps import StepState
from planloom.errors import BudgetSpent

WARNING_TURNS = 5
WARNING = (
    "[Turns left: {}. Finish and reply if you can. If not, leave the work in a sound state, since the user "
    "can let you go on. Do not call unfinished work done.]"
)
GO_ON = "[You were stopped at the turn limit, and now have {} more turns. Go on where you left off.]"
REACHED = "It had not finished after {} turns (REACT_MAX_ITERATIONS). Resume the run to continue from there."


def check_turns(session: Session, step: StepState, transcript: Transcript, limit: int) -> None:
    """Comes before each turn. Raises `BudgetSpent` when none is left."""
    left = transcript.turns_left(limit)
    if left <= 0:  # the agent reads this note only if the run is resumed
        taken = len(transcript.turns)
        session.record(step.event(StepNote, kind="turns", content=GO_ON.format(limit), count=taken))
        raise BudgetSpent(REACHED.format(taken))
    if left == min(WARNING_TURNS, limit // 2) and not transcript.last_note("turns"):
        session.record(step.event(StepNote, kind="turns", content=WARNING.format(left)))
