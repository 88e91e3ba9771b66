"""`planloom eval`."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TextIO, get_args

from cyclopts import Parameter

from planloom.api.arguments import barred_tools
from planloom.api.engine import Engine
from planloom.cli.display.bars import Bars
from planloom.cli.display.tables import print_table
from planloom.cli.display.terminal import count, reserved_stdout, say
from planloom.cli.options import ALL_TOOLS, NO_BUDGET, BudgetOptions, ToolOptions
from planloom.common.settings import Settings
from planloom.errors import UsageError
from planloom.evaluation.questions import Question, read_questions
from planloom.evaluation.report import render_page, score, summarise
from planloom.evaluation.results import Results, by_key
from planloom.evaluation.runner import INSTRUCTIONS, Runner, question_search, setup_of
from planloom.modes import ModeName
from planloom.tools.knowledge import embeddings
from planloom.tools.knowledge.base import embedding_model

USUAL_MODES = ["direct", "react", "dag"]
READING = ("read_file", "list_files", "search_files", "read_skill")
WRITING = ("write_file", "edit_file", "shell")
WEB = ("web_search", "web_fetch")


@Parameter(name="*", group="The evaluation")
@dataclass(frozen=True, kw_only=True)
class EvalOptions:
    mode: Annotated[tuple[str, ...], Parameter(consume_multiple=False)] = ()
    """The modes to compare, by default direct,react,dag. May be repeated, or a list with commas."""
    limit: int | None = None
    """Ask only the first so many questions."""
    jobs: int = 1
    """How many questions to ask at once. More is quicker, but blurs the times."""
    tolerance: float = 0
    """How far off a number may be, as a share: 0.01 allows 1%."""
    instructions: str | None = None
    """Standing instructions for the models. By default they ask for a last line "Answer: …"."""
    web: bool = False
    """Offer web_search and web_fetch too."""
    results: Path | None = None
    """Where replies are saved, and resumed from. By default NAME.eval.jsonl here. The HTML is beside it."""
    json: bool = False
    """Print a line of JSON for each mode, in place of the table."""

    def modes(self) -> list[ModeName]:
        known: dict[str, ModeName] = {name: name for name in get_args(ModeName)}
        names = " ".join(self.mode).replace(",", " ").lower().split() or USUAL_MODES
        if unknown := [name for name in names if name not in known]:
            raise UsageError(f"Unknown mode '{unknown[0]}'. Choose from: {', '.join(known)}.")
        return [known[name] for name in dict.fromkeys(names)]

    def check(self) -> None:
        for name, number in (("limit", self.limit), ("jobs", self.jobs)):
            if number is not None and number < 1:
                raise UsageError(f"--{name} must be 1 or more, not {number}.")
        if not 0 <= self.tolerance < 1:
            raise UsageError(f"--tolerance is a share below 1, such as 0.01 for 1%, not {self.tolerance:g}.")
        if self.results and self.results.suffix.lower() != ".jsonl":
            raise UsageError("--results must end in .jsonl. The page is written beside it, as .html.")


USUAL = EvalOptions()


async def evaluate(
    file: Path,
    /,
    *,
    how: EvalOptions = USUAL,
    options: ToolOptions = ALL_TOOLS,
    budget: BudgetOptions = NO_BUDGET,
) -> None:
    """Score modes on a set of questions and answers. Run it again to continue where it stopped.

    Args:
        file: JSON Lines or CSV, with a question, an answer and perhaps a context in each record. Runs can
            read no files, unless you give --workspace.
    """
    how.check()
    modes, whole_set = how.modes(), read_questions(file.expanduser())
    questions = by_key(whole_set[: how.limit])
    path = (how.results or Path(f"{file.stem}.eval.jsonl")).expanduser()
    # The current folder is no workspace here: it may well hold the file with the answers.
    with reserved_stdout() as out, TemporaryDirectory(prefix="planloom-") as empty:
        in_workspace = replace(options, workspace=options.workspace or Path(empty))
        async with in_workspace.engine(more_tools=[question_search(Settings())]) as engine:
            if engine.settings.get("PLANLOOM_TEMPORAL_ADDRESS"):
                raise UsageError("An evaluation runs in this process. Unset PLANLOOM_TEMPORAL_ADDRESS.")
            left_out = (
                ("ask_user", *WRITING) + (() if how.web else WEB) + (() if options.workspace else READING)
            )
            tools = await engine.toolbox()
            allowed = tools.keys() - options.barred(tools)
            if not options.allow_tool:
                allowed -= barred_tools(None, tools.keys() & left_out, tools)
            arguments: dict[str, Any] = {
                "allow_tools": sorted(allowed),
                "instructions": INSTRUCTIONS if how.instructions is None else how.instructions,
                "approvals": "unattended",
                **budget.arguments(),
            }
            say(*await engine.roles.prepare(), *engine.tool_notices)
            embedding_model = _embedding_model(engine, whole_set)
            stated = {"instructions": how.instructions, "embedding_model": embedding_model}
            results = Results(path, setup_of(engine, arguments["allow_tools"], stated | budget.arguments()))
            label = f"{count(len(questions), 'question')} in {count(len(modes), 'mode')}"
            try:
                runner = Runner(engine, arguments, results, embeds=bool(embedding_model))
                await runner.run(questions, modes, how.jobs, partial(Bars(), label))
            except BaseException:
                saved = count(len(results.trials), "result")
                say(f"\nStopped, with {saved} in {path}. The same command continues from there.")
                raise
        _report(out, file.name, questions, modes, results, how)


def _embedding_model(engine: Engine, questions: Sequence[Question]) -> str | None:
    """The one that the questions' paragraphs will be searched with, if any."""
    name = embedding_model(engine.settings)
    if not name or not any(question.context for question in questions):
        return None
    try:
        return embeddings.load(name, download=True).name
    except embeddings.NoEmbeddings as error:
        say(f"Paragraphs will be searched by words alone. {error}")
        return None


def _report(
    out: TextIO,
    title: str,
    questions: dict[str, Question],
    modes: Sequence[ModeName],
    results: Results,
    how: EvalOptions,
) -> None:
    rows = score(questions, modes, results.trials, how.tolerance)
    summaries = [summarise(rows, mode) for mode in modes]
    if how.json:
        out.writelines(json.dumps(asdict(summary)) + "\n" for summary in summaries)
    else:
        columns = list(summaries[0].cells())
        print_table(out, columns, [list(each.cells().values()) for each in summaries], range(1, len(columns)))
    out.flush()
    page = results.path.with_suffix(".html")
    page.write_text(render_page(title, results.setup, summaries, rows, how.tolerance), "utf-8", "replace")
    say(f"Seconds are medians; calls, tokens and cost are means for a question.\nThe report is in {page}")
