"""The verdict leans on what the steps did, since a small model calls nearly anything a success."""

import re

from planloom.agent.shapes import field_of, truth
from planloom.core.events import Verdict
from planloom.core.rounds import Round
from planloom.core.steps import StepState
from planloom.stages.profile import Occasion
from planloom.stages.small.conclusion import Computed, LookUp, tidy
from planloom.stages.small.facts import Facts
from planloom.stages.small.givens import Givens
from planloom.stages.small.planning import NO_TOOL, SEARCHES, WORK_OUT
from planloom.stages.small.results import QUOTED_CHARS, code_of, facts_of, found_by
from planloom.stages.small.words import ARITHMETIC, without_files

FIRST_CHUNK = re.compile(r"\n\[Chunk 1 of \d+\.[^\n]*$")
CONFIDENCE = 0.9  # enough to stop: asked again, the model would write the same plan


def conclusion(occasion: Occasion) -> Computed | LookUp:
    goal, steps = occasion.session.state.request(occasion.round), occasion.round.steps
    last = steps[-1]
    if last.spec.tool_hint != "python" or not 0 < len(result := found_by(last)) <= QUOTED_CHARS:
        return LookUp(goal, facts_of(occasion.session, goal, steps))
    picks = re.match(r"m(ax|in)\(", code_of(last).rpartition("\n")[2])
    return Computed(goal, tidy(result), facts_of(occasion.session, goal, steps[:-1]) if picks else ())


def evident(occasion: Occasion) -> Verdict | None:
    if flaw := _flaw(occasion):
        return _verdict(occasion, flaw)
    last = occasion.round.steps[-1]
    if occasion.round.given:
        return _verdict(occasion, "Every step of the given plan completed.", last.result or "Done.")
    goal = without_files(occasion.session.state.request(occasion.round))
    if last.spec.tool_hint not in (None, *SEARCHES) and ARITHMETIC.search(goal) and _may_calculate(occasion):
        return _try_again(occasion, "The goal asks for a calculation, and none was made.")
    if last.task.startswith(NO_TOOL):
        return _verdict(occasion, "The model answered from memory, which nothing has checked.", last.result)
    tool = occasion.session.kit.tools.get(last.spec.tool_hint or "")
    if tool and not tool.read_only and tool.name != "python":
        return _verdict(occasion, f"{tool.name} was called, and succeeded.", last.result or "Done.")
    return None


def read(occasion: Occasion, written: object) -> Verdict:
    found = conclusion(occasion)
    if isinstance(found, Computed):
        if truth(field_of(written, "achieved", (bool, str))):
            return _verdict(occasion, "The steps completed, and their result fits the goal.", found.plainly())
        return _verdict(occasion, "The model finds that the result does not fit the goal.")
    if not isinstance(written, dict) or "answer" not in written:
        raise ValueError("it has no `answer`")
    if not (answer := str(written["answer"] if written["answer"] is not None else "").strip()):
        return _verdict(occasion, "The model finds no answer in the results.")
    if made_up := found.made_up_numbers(answer):
        reasoning = f"The model's figure {made_up[0]} is in no result, and was not calculated."
        return (_try_again if _may_calculate(occasion) else _verdict)(occasion, reasoning)
    if not found.supports(answer):
        return _verdict(occasion, "The results do not support the model's answer.")
    return _verdict(occasion, "The steps completed, and their results hold the answer.", answer)


def _may_calculate(occasion: Occasion) -> bool:
    """Whether to plan again, with `python`. Not after side effects, which the new plan would repeat."""
    session, round_ = occasion.session, occasion.round
    tried = any(step.spec.tool_hint == "python" for step in round_.steps)
    return "python" in session.kit.tools and not (tried or session.state.effects.calls or is_retry(round_))


def is_retry(round_: Round) -> bool:
    return round_.own and round_.number > 1


def _try_again(occasion: Occasion, reasoning: str) -> Verdict:
    return _verdict(occasion, reasoning).model_copy(update={"retry_could_help": True})


def _verdict(occasion: Occasion, reasoning: str, answer: str | None = None) -> Verdict:
    return Verdict(
        round=occasion.round.number,
        reasoning=reasoning,
        achieved=bool(answer),
        confidence=CONFIDENCE,
        final_answer=answer,
    )


def _flaw(occasion: Occasion) -> str | None:
    session, steps = occasion.session, occasion.round.steps
    goal = session.state.request(occasion.round)
    for step in steps:
        if step.status != "completed":
            return f"Step {step.id} did not complete. {step.error or ''}".strip()
        is_sum = step.spec.tool_hint == "python" and step.task.startswith(WORK_OUT)
        if is_sum and (flaw := _flaw_of_sum(step, facts_of(session, goal, step.needs), goal)):
            return flaw
    return next((each.doubt for each in facts_of(session, goal, steps) if each.doubt), None)


def _flaw_of_sum(step: StepState, facts: list[Facts], goal: str) -> str | None:
    if not found_by(step):
        return None if step.needs else "The model could not put the goal as a calculation."
    if any(FIRST_CHUNK.search(need.result or "") for need in step.needs):
        return f"Step {step.id} saw only the start of a long file. A larger model can read all of it."
    givens, code = Givens(goal, facts), code_of(step)
    if unused := givens.left_out(code):
        return f"The calculation makes no use of {', '.join(unused)}, so it is likely to be wrong."
    if step.needs and (made_up := givens.made_up(code.rpartition("\n")[2])):
        return f"The calculation uses {min(made_up)}, which is neither in the goal nor in a result."
    return None
