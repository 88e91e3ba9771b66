"""`planloom runs`."""

import re
import sys
import time
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal, get_args

from cyclopts import Parameter, validators

from planloom.api.report import Report
from planloom.api.result import read_requests
from planloom.cli.display.terminal import count, json_line, money, say
from planloom.cli.lookup import find_run, stored_runs
from planloom.core.drafts import shown
from planloom.core.events import EndStatus, RunStatus
from planloom.errors import RunConflict, UnknownRun, UsageError
from planloom.store import Log, RunSummary

Format = Literal["markdown", "mermaid", "plan", "plan-json"]
AGE_SECONDS = {"h": 3600, "d": 86_400, "w": 7 * 86_400}


async def runs(
    run_id: str | None = None,
    /,
    *,
    json: bool = False,
    export: Annotated[Format | None, Parameter(group="One run")] = None,
    prompts: Annotated[bool, Parameter(group="One run")] = False,
    delete: Annotated[bool, Parameter(group="One run")] = False,
    limit: Annotated[int, Parameter(group="The list", validator=validators.Number(gt=0, lte=10**9))] = 50,
    status: Annotated[RunStatus | None, Parameter(group="The list")] = None,
    conversation: Annotated[str | None, Parameter(group="The list", metavar="ID")] = None,
    prune: Annotated[str | None, Parameter(group="The list", metavar="AGE")] = None,
) -> None:
    """List runs, or show one.

    Args:
        run_id: A run to show: its id, the start of it, or `last`.
        json: Print a line of JSON for each run, or for each event of the one run.
        export: Print a report, a diagram, or the plan (YAML or JSON) for `run --plan`.
        prompts: Print each request as its model got it, with the reply.
        delete: Remove the run from the log. The files that it wrote stay.
        limit: How many runs, newest first.
        status: Only runs in this state.
        conversation: Only this conversation's runs.
        prune: Delete the runs that ended longer ago than this, such as 30d, 12h or 8w. Their files stay.
    """
    if prune is not None and (run_id or json):
        raise UsageError("--prune takes no run and no --json. To remove one run, use --delete.")
    if json + bool(export) + delete > 1 or (prompts and (export or delete)):
        raise UsageError("Choose one of --json, --export, --prompts and --delete.")
    if run_id is None and (export or prompts or delete):
        raise UsageError("--export, --prompts and --delete need a run: planloom runs RUN_ID …")
    async with stored_runs() as log:
        if prune is not None:
            say(f"Deleted {count(await _prune(log, prune, status, conversation), 'run')}.")
            return
        if run_id is None:
            # One more than asked for shows whether the list is cut.
            found = await log.runs(limit=limit + 1, status=status, conversation_id=conversation)
            _list(found[:limit], json, bool(status or conversation))
            if len(found) > limit:
                say(f"These are the newest {limit:,}. --limit shows more.")
            return
        run_id = await find_run(log, run_id)
        if delete:
            await log.delete(run_id)
            say(f"Deleted {run_id}.")
            return
        if prompts:
            from planloom.cli.display.review import print_requests

            print_requests(await read_requests(log, run_id), json)
            return
        summary, events = await log.summary(run_id), list(map(shown, await log.read(run_id)))
    if json:
        sys.stdout.writelines(json_line(event.model_dump_json()) + "\n" for event in events)
    elif export:
        from planloom.cli.display.exports import exported

        print(exported(Report(events), summary.status, export).rstrip("\n"))
    else:
        from planloom.cli.display.review import print_review

        print_review(Report(events), summary.status)


async def _prune(log: Log, age: str, status: RunStatus | None, conversation: str | None) -> int:
    if not (given := re.fullmatch(r"([0-9]{1,6})([hdw])", age.strip().lower())):
        raise UsageError(f"--prune takes hours, days or weeks, such as 12h, 30d or 8w, not {age!r}.")
    ended_by = time.time() - int(given[1]) * AGE_SECONDS[given[2]]
    old, before, deleted = [], None, 0
    while page := await log.runs(limit=500, before=before, status=status, conversation_id=conversation):
        old += [run.run_id for run in page if run.status in get_args(EndStatus) and run.updated < ended_by]
        before = page[-1].run_id
    for run_id in old:  # newest first, so that no later turn is rewritten only to be deleted
        with suppress(RunConflict, UnknownRun):  # it has been resumed or deleted meanwhile
            await log.delete(run_id)
            deleted += 1
    return deleted


def _list(found: list[RunSummary], json: bool, filtered: bool) -> None:
    if json:
        sys.stdout.writelines(json_line(run.model_dump_json()) + "\n" for run in found)
    elif not found:
        say("No run fits." if filtered else 'There are no runs. Start one with: planloom run "…"')
    else:
        from planloom.cli.display.tables import print_table

        rows = [
            (
                run.run_id,
                f"{datetime.fromtimestamp(run.created):%Y-%m-%d %H:%M}",
                run.status,
                f"{run.usage.input_tokens + run.usage.output_tokens:,}",
                money(run.usage.cost),
                run.goal,
            )
            for run in found
        ]
        print_table(sys.stdout, ("Run", "Started", "Status", "Tokens", "Cost", "Goal"), rows, range(3, 5))
