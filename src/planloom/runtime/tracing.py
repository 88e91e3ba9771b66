"""Turns a run's events into OpenTelemetry spans, in the GenAI conventions.

Spans carry names, times and usage, never a goal, a prompt, an argument or a result.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from planloom.core import events as ev

if TYPE_CHECKING:
    from opentelemetry.trace import Span

    from planloom.core.state import RunState

StepKey = tuple[int, str | None, int]


def tracer_for(state: RunState) -> Callable[[ev.Event], None] | None:
    """The listener for one drive of a run, or None if the user has set no tracer provider."""
    trace = sys.modules.get("opentelemetry.trace")  # whoever set a provider has imported this
    if trace is None:
        return None
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider | trace.NoOpTracerProvider):
        return None
    return None
