"""Sends a result back once if the log shows that it rests on nothing: no file was read, or no sum was run."""

import re
from functools import partial

from planloom.agent.transcript import Transcript
from planloom.core.events import StepNote
from planloom.core.gaps import file_gaps, listed
from planloom.stages.context import named_files
from planloom.steps.context import Inner, StepContext, StepOutput

READ_FIRST = "You have not read {files}. If the task needs what is in them, read them. Then give your result."
CALCULATE = "No tool gave {figure}. If you calculated it, call python to check it. Then give your result."
FIGURE = re.compile(r"\d[\d,]*(?:\.\d+)?")
SHORT_CHARS = 400  # a longer text has years and other figures that a model knows and did not calculate


async def grounding(context: StepContext, inner: Inner) -> StepOutput:
    if "read_file" in context.agent.tools:
        context.agent.reviews.append(partial(_check_files, context))
    if "python" in context.agent.tools and context.session.resources.roles[context.step.role].small:
        context.agent.reviews.append(partial(_check_figures, context))
    return await inner()


async def _check_files(context: StepContext, result: str, turn_left: bool) -> StepNote | None:
    step = context.step
    # What a step builds on may hold the files' content, and its own calls may have made them needless.
    if not turn_left or step.results_given() or any(each.ok for each in step.tool_results()):
        return None
    if Transcript(step).notes("unread"):
        return None
    unread, _ = file_gaps([], await named_files(context.session, [step.task]))
    content = READ_FIRST.format(files=listed(unread))
    return step.event(StepNote, kind="unread", content=content) if unread else None


async def _check_figures(context: StepContext, result: str, turn_left: bool) -> StepNote | None:
    """A small model calculates in its head, and wrongly, whatever it is told."""
    session, step = context.session, context.step
    if not turn_left or len(result) > SHORT_CHARS or Transcript(step).notes("figure"):
        return None
    given = [session.state.request(), step.task, *step.results_given().values()]
    given += [each.content for each in step.tool_results()] + [turn.answer for turn in session.memory.turns]
    # A comma may separate thousands, or the cells of a row.
    texts = (text for each in given for text in (each, each.replace(",", " ")))
    known = {
        round(_value(figure), places)
        for text in texts
        for figure in FIGURE.findall(text)
        for places in range(5)
    }
    new = [figure for figure in FIGURE.findall(result) if round(_value(figure), 4) not in known]
    if len(known) < 2 or not new:  # with no figures to work on, it was no calculation
        return None
    return step.event(StepNote, kind="figure", content=CALCULATE.format(figure=new[0].rstrip(",")))


def _value(figure: str) -> float:
    return float(figure.replace(",", ""))
