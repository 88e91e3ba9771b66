"""Puts each question to each mode, on one engine."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from planloom.api.engine import Engine
from planloom.common.concurrency import in_thread
from planloom.common.settings import Settings
from planloom.core.options import Rules
from planloom.errors import PlanloomError
from planloom.evaluation.questions import Question
from planloom.evaluation.results import Results, Setup, Trial
from planloom.modes import ModeName
from planloom.tools.base import Tool
from planloom.tools.knowledge import knowledge_path, search_tool
from planloom.tools.knowledge.base import KnowledgeBase

INSTRUCTIONS = 'End your reply with a line that has "Answer:" and then only the number, name, yes or no.'

# The `kb_search` of the question that this task is asking, if that question has paragraphs.
_own_search: ContextVar[Tool | None] = ContextVar("own_search", default=None)


def question_search(settings: Settings) -> Tool:
    """A `kb_search` that each run finds pointed at its question's paragraphs, or else at the user's own."""
    users = search_tool(knowledge_path(settings), settings)

    def current() -> Tool | None:
        chosen = _own_search.get() or users
        return chosen.current and chosen.current()

    return replace(users, current=current)


def setup_of(engine: Engine, tools: Sequence[str], options: Mapping[str, Any]) -> Setup:
    rules = engine.settings.read(Rules).model_dump(exclude_defaults=True)
    stated = {name: value for name, value in options.items() if value is not None}
    return Setup(models=engine.model_names(), tools=tuple(tools), options=stated | rules)


@dataclass(frozen=True)
class Runner:
    engine: Engine  # with `question_search` among its tools
    arguments: Mapping[str, Any]  # for each run
    results: Results
    embeds: bool

    async def run(
        self,
        questions: Mapping[str, Question],
        modes: Sequence[ModeName],
        jobs: int,
        progress: Callable[[int, int], None],
    ) -> None:
        """Asks what the results lack. Each reply is saved as it comes."""
        total = len(questions) * len(modes)
        lacking = {key: [m for m in modes if (key, m) not in self.results.trials] for key in questions}
        done = total - sum(map(len, lacking.values()))
        keys = (key for key in questions if lacking[key])

        async def work() -> None:
            nonlocal done
            for key in keys:
                async with self._knowledge(questions[key]):
                    for mode in lacking[key]:
                        self.results.add(await self._ask(key, questions[key], mode))
                        done += 1
                        progress(done, total)

        progress(done, total)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(jobs, len(questions))):
                    workers.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    @asynccontextmanager
    async def _knowledge(self, question: Question) -> AsyncIterator[None]:
        with TemporaryDirectory(prefix="planloom-", ignore_cleanup_errors=True) as folder:
            base = KnowledgeBase(Path(folder, "knowledge.db"), self.engine.settings)
            await in_thread(base.put_texts, question.context)
            if self.embeds:
                await in_thread(base.embed)
            _own_search.set(search_tool(base.path, self.engine.settings) if question.context else None)
            yield

    async def _ask(self, key: str, question: Question, mode: ModeName) -> Trial:
        began = time.perf_counter()
        result = await self.engine.run(_goal(question, mode), mode=mode, **self.arguments)
        seconds = time.perf_counter() - began
        if result.status == "failed":
            await self._check_model()
        return Trial(
            key=key,
            mode=mode,
            question=question.text,
            reply=result.answer,
            status=result.status,
            error=result.error,
            seconds=seconds,
            usage=result.usage,
            run_id=result.run_id,
        )

    async def _check_model(self) -> None:
        """An outage or a refused key must stop the evaluation, and not be scored as wrong answers."""
        probe = await self.engine.run("Say OK.", mode="direct")
        if probe.status == "failed":
            raise PlanloomError(probe.error)


def _goal(question: Question, mode: ModeName) -> str:
    """`direct` has no tools to search with, so it is handed every paragraph."""
    paragraphs = [f"{each.title}: {each.text}" for each in question.context if mode == "direct"]
    return "\n\n".join([*paragraphs, f"Question: {question.text}"]) if paragraphs else question.text
