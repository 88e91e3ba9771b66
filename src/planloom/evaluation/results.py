"""The results file: a line that says what was tested, then a line for each question in each mode."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from planloom.core.messages import Frozen, Usage
from planloom.errors import UsageError
from planloom.evaluation.questions import Question

FORMAT = 1
ELSEWHERE = "Choose another file with --results, or delete this one to start again."


class Setup(Frozen):
    """What must stay the same for results to be added up."""

    models: dict[str, str]  # by role
    tools: tuple[str, ...]
    options: dict[str, Any] = Field(default_factory=dict)


class Trial(Frozen):
    """One question in one mode. It is scored when reported, so a corrected answer needs no new run."""

    key: str
    mode: str
    question: str
    reply: str
    status: str
    error: str | None = None
    seconds: float
    usage: Usage
    run_id: str

    @property
    def got_no_reply(self) -> bool:
        """The model said nothing at all, as in an outage, so asking again gives it no second chance."""
        return self.status == "failed" and not self.usage.output_tokens


def by_key(questions: Sequence[Question]) -> dict[str, Question]:
    """Keys come from content, so that questions can be added, removed or moved between evaluations."""
    seen: Counter[str] = Counter()
    keyed = {}
    for question in questions:
        content_hash = hashlib.sha256(json.dumps([question.text, question.context]).encode()).hexdigest()[:16]
        seen[content_hash] += 1
        keyed[f"{content_hash}-{seen[content_hash]}"] = question
    return keyed


class Results:
    def __init__(self, path: Path, setup: Setup) -> None:
        self.path, self.setup = path, setup
        self.trials: dict[tuple[str, str], Trial] = {}  # by key and mode
        try:
            if path.exists() and path.stat().st_size:
                self._load()
            if not self.trials:
                path.parent.mkdir(parents=True, exist_ok=True)
                header = {"planloom_eval": FORMAT, **setup.model_dump()}
                path.write_text(json.dumps(header) + "\n", encoding="utf-8")
        except OSError as error:
            raise UsageError(f"{path} cannot be used for the results: {error.strerror}.") from None

    def add(self, trial: Trial) -> None:
        self.trials[trial.key, trial.mode] = trial
        with self.path.open("a", encoding="utf-8") as file:
            file.write(trial.model_dump_json() + "\n")

    def _load(self) -> None:
        content = self.path.read_bytes()
        header, *lines = content.splitlines(keepends=True)
        earlier = self._read_header(header)
        for number, line in enumerate(lines, 2):
            try:
                trial = Trial.model_validate_json(line)
            except ValidationError:
                if not line.endswith(b"\n"):  # a crash cut it short
                    os.truncate(self.path, len(content) - len(line))
                elif line.strip():
                    raise UsageError(f"Line {number} of {self.path} is damaged. Delete that line.") from None
                continue
            if not trial.got_no_reply:
                self.trials[trial.key, trial.mode] = trial
            if not line.endswith(b"\n"):
                with self.path.open("ab") as file:
                    file.write(b"\n")
        for name, was in earlier:
            if self.trials and was != (now := getattr(self.setup, name)):
                raise UsageError(f"{self.path} holds results for other {name}: {was}, not {now}. {ELSEWHERE}")

    def _read_header(self, line: bytes) -> Setup:
        try:
            header = json.loads(line)
            if header["planloom_eval"] <= FORMAT:
                return Setup.model_validate(header)
        except (ValueError, KeyError, TypeError):
            raise UsageError(
                f"{self.path} is not a results file of planloom. Choose another --results."
            ) from None
        raise UsageError(f"{self.path} was written by a newer planloom. {ELSEWHERE}")
