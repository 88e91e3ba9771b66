"""Sends a result back once if the step's task names files and none of them has been read."""

from functools import partial

from planloom.agent.transcript import Transcript
from planloom.core.events import StepNote
from planloom.core.gaps import file_gaps, listed
from planloom.stages.context import named_files
from planloom.steps.context import Inner, StepContext, StepOutput

READ_FIRST = "You have not read {files}. If the task needs what is in them, read them. Then give your result."


async def unread_files(context: StepContext, inner: Inner) -> StepOutput:
    if "read_file" in context.agent.tools:
        context.agent.reviews.append(partial(_review, context))
    return await inner()


async def _review(context: StepContext, result: str, turn_left: bool) -> StepNote | None:
    step = context.step
    # What a step builds on may hold the files' content, and its own calls may have made them needless.
    if not turn_left or step.results_given() or any(each.ok for each in step.tool_results()):
        return None
    if Transcript(step).notes("unread"):
        return None
    unread, _ = file_gaps([], await named_files(context.session, [step.task]))
    content = READ_FIRST.format(files=listed(unread))
    return step.event(StepNote, kind="unread", content=content) if unread else None
