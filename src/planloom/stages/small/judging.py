"""The verdict leans on what the steps did, since a small model calls nearly anything a success."""

import re

from planloom.agent.shapes import field_of, truth
from planloom.core.events import Verdict
from planloom.stages.profile import Occasion
from planloom.stages.small.conclusion import Computed, LookUp, tidy
from planloom.stages.small.givens import Givens
from planloom.stages.small.planning import NO_TOOL, WORK_OUT
from planloom.stages.small.results import QUOTED_CHARS, code_of, facts_of

FIRST_CHUNK = re.compile(r"\n\[Chunk 1 of \d+\.[^\n]*$")
CONFIDENCE = 0.9  # enough to stop: asked again, the model would write the same plan


def conclusion(occasion: Occasion) -> Computed | LookUp:
    goal, steps = occasion.session.state.request(occasion.round), occasion.round.steps
    last = steps[-1]
    if last.spec.tool_hint != "python" or not 0 < len(result := last.result or "") <= QUOTED_CHARS:
        return LookUp(goal, facts_of(occasion.session, goal, steps))
    picks = re.match(r"m(ax|in)\(", code_of(last).rpartition("\n")[2])
    return Computed(goal, tidy(result), facts_of(occasion.session, goal, steps[:-1]) if picks else ())


def evident(occasion: Occasion) -> Verdict | None:
    if flaw := _flaw(occasion):
        return _verdict(occasion, flaw)
    last = occasion.round.steps[-1]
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
            return _verdict(occasion, "The steps completed, and their result fits the goal.", found.result)
        return _verdict(occasion, "The model finds that the result does not fit the goal.")
    if not isinstance(written, dict) or "answer" not in written:
        raise ValueError("it has no `answer`")
    if not (answer := str(written["answer"] if written["answer"] is not None else "").strip()):
        return _verdict(occasion, "The model finds no answer in the results.")
    if made_up := found.made_up_numbers(answer):
        tried = any(step.spec.tool_hint == "python" for step in occasion.round.steps)
        # Only a round that had no effects may be planned again: the new plan would repeat them.
        retry = (
            not tried and "python" in occasion.session.kit.tools and not occasion.session.state.effects.calls
        )
        verdict = _verdict(
            occasion, f"The model's figure {made_up[0]} is in no result, and was not calculated."
        )
        return verdict.model_copy(update={"retry_could_help": retry})
    if not found.supports(answer):
        return _verdict(occasion, "The results do not support the model's answer.")
    return _verdict(occasion, "The steps completed, and their results hold the answer.", answer)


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
        if step.spec.tool_hint != "python" or not step.task.startswith(WORK_OUT):
            continue
        if not step.result and not step.needs:
            return "The model could not put the goal as a calculation."
        if step.result and any(FIRST_CHUNK.search(need.result or "") for need in step.needs):
            return f"Step {step.id} saw only the start of a long file. A larger model can read all of it."
        if step.result and (
            unused := Givens(goal, facts_of(session, goal, step.needs)).left_out(code_of(step))
        ):
            return f"The calculation makes no use of {', '.join(unused)}, so it is likely to be wrong."
    return next((each.doubt for each in facts_of(session, goal, steps) if each.doubt), None)
