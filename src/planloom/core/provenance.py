"""URL provenance: whether fetching a URL could carry private data out, judged from the log alone.

A URL that stood somewhere before a model wrote it cannot hold what the model has read.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from math import inf
from urllib.parse import urljoin

from planloom.core.events import Event, RunStarted, ToolResult
from planloom.core.plan import Plan
from planloom.core.rounds import Round
from planloom.core.steps import StepState
from planloom.core.values import fill, parsed

FETCH = "web_fetch"
CODE_TOOLS = {"python", "shell"}  # they print whatever their code composes
URL = re.compile(r'(?=(https?://[^\s<>"]{1,4096}))', re.IGNORECASE)  # overlapping, as in a CSV row
ORIGIN = re.compile(r"[^/]*//[A-Za-z0-9]*")
MARKDOWN_LINK = re.compile(r"\]\(([^\s()]{1,4096})\)")


class UrlIndex:
    """The URLs in some texts, each with the position in the log where it first stood."""

    def __init__(self) -> None:
        self._by_origin: defaultdict[str, dict[str, int]] = defaultdict(dict)

    def add(self, value: object, position: int = 0) -> None:
        for text in _texts(value):
            for url in URL.findall(text):
                self._by_origin[_origin(url)].setdefault(url, position)

    def first(self, url: str) -> float:
        """Infinite if it stood nowhere. Text does not mark a URL's end, so punctuation may follow it."""
        url = url.removesuffix("/")
        for found, position in self._by_origin.get(_origin(url), {}).items():
            after = found[len(url) : len(url) + 1]
            if found.startswith(url) and not (after.isascii() and after.isalnum()):
                return position
        return inf


class Provenance:
    """A reducer over a conversation's events, in order."""

    def __init__(self) -> None:
        self._allowed = UrlIndex()  # in the user's words, or fetched already
        self._found = UrlIndex()  # in pages, files and tool results
        self._composed = UrlIndex()  # in the arguments of calls, which a result may only be echoing
        self._position = 0
        self._saw_private_data = False
        self._planned_by_model = False  # it runs again the plan that an earlier run's planner wrote
        self._written: set[str] = set()
        self._tools: Collection[str] = ()
        self._tools_used: set[str] = set()
        self._model_steps: set[tuple[int, str | None]] = set()  # this run's, whose results a model shaped
        self._fetching: dict[tuple[str, str | None], object] = {}

    def apply(self, event: Event) -> None:
        self._position += 1
        match event.type:
            case "run_started":
                self._start(event)
            case "follow_up":
                self._allowed.add(event.content)
            case "approval" if event.status != "requested":
                self._allowed.add([event.comment, event.document])
                self._add_plan(event.plan, {})
            case "document":
                self._written.add(event.path)
            case "saving":
                self._written.update(change.path for change in event.changes)
            case "model_call":
                self._model_steps.add((event.round, event.step_id))
            case "step_progress" if event.tool == FETCH:
                self._fetching[event.step_id, event.call_id] = event.arguments
            case "step_progress":
                self._composed.add(event.arguments, self._position)
            case "tool_result" if event.tool in self._tools:  # the engine's own tools only repeat the run
                self._add_result(event)

    def has_private_data(self, public_tools: Collection[str]) -> bool:
        """`public_tools` return nothing private, or else name the files that they have read."""
        return self._saw_private_data or bool(self._tools_used.difference(public_tools))

    def is_verbatim(self, url: str) -> bool:
        return self._allowed.first(url) < inf or self._found.first(url) < self._composed.first(url)

    def is_planned(self, url: str, step: StepState, rounds: Sequence[Round], *, direct: bool) -> bool:
        """Whether the user's plan built the URL, as in `https://host/${item}`, from values of no model's."""
        task = UrlIndex()
        task.add(step.task)
        if self._planned_by_model or not (direct or task.first(url) < inf):
            return False
        seen, left = {step}, [step]
        while left:
            each = left.pop()
            by_model = each is not step and (each.round, each.id) in self._model_steps
            if by_model or each.depth or not rounds[each.round - 1].given:
                return False
            sources = {*each.needs, *(each.children if each.finished else ()), each.parent or each} - seen
            seen |= sources
            left += sources
        return True

    def _start(self, event: RunStarted) -> None:
        options = event.options
        self._tools, self._model_steps = set(options.tools), set()
        said = [message.content for message in options.history if message.role != "assistant"]
        self._allowed.add([event.goal, options.instructions, options.parameters, said])
        self._planned_by_model = bool(options.reuse and options.reuse.planned_by_model)
        self._add_plan(None if self._planned_by_model else options.plan, options.parameters)
        self._found.add([a.text for a in options.attachments if a.path not in self._written], self._position)
        self._saw_private_data |= bool(options.background.memory)
        # The log does not show what the answers in a caller's own history were made from.
        self._saw_private_data |= bool(options.attachments) or len(said) < len(options.history)

    def _add_plan(self, plan: Plan | None, parameters: Mapping[str, str]) -> None:
        if plan:
            steps = [[step.task, step.instructions, parsed(step.tool_arguments or "")] for step in plan.steps]
            self._allowed.add([fill(text, parameters) for text in _texts([plan.documents, steps])])

    def _add_result(self, result: ToolResult) -> None:
        self._tools_used.add(result.tool)
        # Code that fails names no files, though its error may quote one.
        self._saw_private_data |= result.tool in CODE_TOOLS and (bool(result.sources) or not result.ok)
        self._written.update(result.files)
        if any(source.kind == "file" and source.location in self._written for source in result.sources):
            self._model_steps.add((result.round, result.step_id))
        elif result.ok and result.tool not in CODE_TOOLS and not result.files:
            self._found.add([result.content, parsed(result.content)], self._position)
        if result.ok and result.tool == FETCH:
            self._allowed.add(self._fetching.pop((result.step_id, result.call_id), None))
            for page in result.sources:
                for link in MARKDOWN_LINK.findall(result.content):
                    with suppress(ValueError):
                        self._found.add(urljoin(page.location, link), self._position)


def _origin(url: str) -> str:
    """The scheme and the first word of the host, which is the same however much of the text is the URL."""
    return found[0] if (found := ORIGIN.match(url)) else ""


def _texts(value: object) -> Iterator[str]:
    """The strings in a JSON value."""
    left = [value]
    while left:
        each = left.pop()
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict):
            left += [*each, *each.values()]
        elif isinstance(each, list):
            left += each
