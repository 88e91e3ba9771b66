"""Runs one tool call, and turns its result or exception into output for the model."""

import asyncio
import logging
import traceback
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import Field

from planloom.common.settings import Section, Settings
from planloom.errors import PlanloomError, SignInNeeded, missing_extra
from planloom.tools.base import AwaitsReply, OutcomeUnknown, Tool, ToolContext, ToolOutput
from planloom.tools.files.images import prepared
from planloom.tools.results import NoJsonForm

logger = logging.getLogger("planloom.tools")
logger.addHandler(logging.NullHandler())  # silent until the program sets up logging

RESULT_CHARS = 20_000_000  # of a direct step, whose output no model has to read whole


class OutputLimit(Section):
    tool_output_chars: int = Field(200_000, ge=100)


async def call_tool(
    tool: Tool, validated_arguments: dict[str, Any], context: ToolContext, settings: Settings
) -> tuple[bool, ToolOutput]:
    """Returns whether the call succeeded, and output that is fit for a model and the log."""
    limit = _output_limit(settings)
    limit = max(limit, RESULT_CHARS) if context.direct else limit
    try:
        succeeded, output = True, await tool.run(validated_arguments, context)
    except (OutcomeUnknown, SignInNeeded):
        raise
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if task is None or task.cancelling():
            raise
        succeeded, output = False, ToolOutput("Something that the tool waited for was cancelled.")
    except NoJsonForm as error:
        # A side effect has happened, and a failure would invite the model to repeat it.
        succeeded, output = not tool.read_only, ToolOutput(str(error))
    except (Exception, SystemExit, BaseExceptionGroup) as error:
        if isinstance(error, BaseExceptionGroup) and (asked := error.subgroup(AwaitsReply)):
            raise asked.exceptions[0] from None  # it asked inside a task group
        if not isinstance(error, PlanloomError):
            _log(tool, error, settings)
        succeeded, output = False, ToolOutput(_describe(error))
    if output.images:
        output = await prepared(output, vision=context.vision)

    def clean(text: str) -> str:
        hide = settings.mask if tool.builtin else settings.redact  # a file's text may be written back
        return hide(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    text, note = clean(output.text), clean(output.note)  # before cutting, which could leave half a key
    whole = output.whole and len(text) <= limit
    if len(text) > limit:
        text, note = text[:limit], f"[Output cut: these are the first {limit:,} of {len(text):,} characters.]"
    elif not (text or output.changes):
        note = note or "(no output)"
    sources = tuple(
        each.model_copy(update={"location": clean(each.location), "title": each.title and clean(each.title)})
        for each in output.sources
    )
    return succeeded, replace(output, text=text, note=note, whole=whole, sources=sources)


@lru_cache(maxsize=8)
def _output_limit(settings: Settings) -> int:
    return settings.read(OutputLimit, "PLANLOOM_").tool_output_chars


def _log(tool: Tool, error: BaseException, settings: Settings) -> None:
    trace = "".join(traceback.format_exception(error))
    if (redacted := settings.redact(trace)) == trace:
        logger.error("The tool '%s' failed.", tool.name, exc_info=error)
    else:
        logger.error("The tool '%s' failed.\n%s", tool.name, redacted)


def _describe(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(_describe, error.exceptions))
    if isinstance(error, PlanloomError):
        return str(error)
    return str(missing_extra(error, "This tool") or f"{type(error).__name__}: {error}".removesuffix(": "))
