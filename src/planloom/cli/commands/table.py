"""`planloom table`: one table step, made from the command's arguments."""

import os
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from planloom.cli import launch
from planloom.cli.lookup import last_run_with
from planloom.cli.options import NO_BUDGET, BudgetOptions, ConfirmTokens, ToolOptions, Yes, confirm_above
from planloom.cli.watch import watching
from planloom.core.columns import FORMATS, TYPES, ItemSource, read_columns
from planloom.errors import UsageError
from planloom.tools.files.documents import SPREADSHEETS
from planloom.tools.files.workspace import Workspace

STEP, TASK = "table", "Fill in the columns for each item."
EXAMPLE = '--column "total:number=The amount paid"'


async def table(
    *path: Annotated[str, Parameter(metavar="PATH")],
    column: Annotated[tuple[str, ...], Parameter(alias="-c", metavar="NAME[:TYPE][=DESCRIPTION]")] = (),
    out: Annotated[str, Parameter(alias="-o", metavar="FILE")] = "",
    task: Annotated[str, Parameter(metavar="TEXT", show_default=False)] = TASK,
    sheet: Annotated[str | None, Parameter(metavar="NAME")] = None,
    pages: bool = False,
    many: bool = False,
    redo: bool = False,
    confirm_tokens: ConfirmTokens = None,
    yes: Yes = False,
    json: bool = False,
    model: Annotated[str | None, Parameter(metavar="NAME")] = None,
    workspace: Annotated[Path | None, Parameter(metavar="DIR")] = None,
    budget: BudgetOptions = NO_BUDGET,
) -> int:
    """Fill a table from many files, rows or pages.

    Args:
        path: A folder, a pattern in quotes, or a spreadsheet whose rows are the items.
        column: A value to give for each item. May be repeated. TYPE is text (the default), number, integer,
            date, boolean, list, or choices such as low,high.
        out: The .xlsx, .csv or .jsonl file to write. The last run that wrote it is reused.
        task: What the model should know about the job.
        sheet: The workbook's sheet to read. By default the first.
        pages: Each page of the document at PATH is an item.
        many: An item may give any number of rows.
        redo: Ask for every value again.
        json: Print every event as a line of JSON, and nothing else.
        model: The model, as provider:name. By default LLM_MODEL, or else the embedded one.
        workspace: A folder that holds PATH and --out. By default the current one.
    """
    if len(path) != 1:
        raise UsageError(
            'Give one folder, spreadsheet or pattern. Put a pattern in quotes, as in "in/*.pdf".'
        )
    if not column:
        raise UsageError(f"Say what to find with --column, as in {EXAMPLE}.")
    if not out.lower().endswith(FORMATS):
        raise UsageError(f"--out must name a file that ends in {', '.join(FORMATS[:-1])} or {FORMATS[-1]}.")
    try:
        columns = read_columns([_column(each) for each in column])
    except ValueError as error:
        raise UsageError(f"--column is not valid: {error}.") from None
    arguments: dict[str, Any] = budget.arguments() | {"approvals": "grant" if yes else "ask"}
    arguments["confirm_tokens"] = confirm_above(confirm_tokens)
    options = ToolOptions(model=model, workspace=workspace)
    with watching(json) as watcher:
        async with options.engine() as engine:
            with watcher.starting():
                folder = Workspace(engine.workspace, engine.settings)
                source, save = _source(folder, path[0], sheet, pages), _relative(folder, out)
                if save == source.path:
                    raise UsageError(f"--out would replace the input, {out}. Give another name.")
                arguments["launch"] = launch.record(options, engine, table_file=folder.root / save)
                if earlier := await last_run_with(engine.log.of(None), "table_file", folder.root / save):
                    arguments |= {"reuse": earlier, "redo": [STEP] * redo}
                step = {"id": STEP, "task": task, "for_each": source, "columns": columns, "many": many}
                plan = {"steps": [step | {"save": save}], "output": STEP}
                started = await engine.begin(f"Make a table from {source}.", plan=plan, **arguments)
            return await watcher.watch(started)


def _column(typed: str) -> dict[str, Any]:
    head, _, description = typed.partition("=")
    name, _, kind = (each.strip() for each in head.partition(":"))
    choices = [choice.strip() for choice in kind.replace("|", ",").strip("[]").split(",") if choice.strip()]
    if not choices[1:] and (kind := kind.lower() or "text") not in TYPES:
        raise UsageError(
            f"The column '{name}' has the type '{kind}'. Use {', '.join(TYPES)}, or choices "
            f"such as low,high. A description follows an equals sign, as in {EXAMPLE}."
        )
    return {"name": name, "type": choices if choices[1:] else kind, "description": description}


def _relative(workspace: Workspace, typed: str) -> str:
    """A typed path starts from the current folder, and a plan's from the workspace."""
    path = Path(os.path.realpath(os.path.expanduser(typed)))
    if not path.is_relative_to(workspace.root):
        raise UsageError(
            f"{typed} is outside the workspace, {workspace.root}. "
            "Give --workspace a folder that holds both the input and the --out file."
        )
    return path.relative_to(workspace.root).as_posix()


def _source(workspace: Workspace, typed: str, sheet: str | None, pages: bool) -> ItemSource:
    path = _relative(workspace, typed)
    is_file = os.path.isfile(workspace.root / path)
    if is_file and not pages and path.lower().endswith(tuple(SPREADSHEETS)):
        return ItemSource(rows=path, sheet=sheet)
    if sheet:
        raise UsageError(f"--sheet goes only with an Excel file, and {typed} is none.")
    if pages:
        return ItemSource(pages=path)
    # Only a pattern without a slash matches at any depth.
    is_anchored = "/" in typed and "/" not in path and not os.path.exists(workspace.root / path)
    return ItemSource(files=f"./{path}" if is_anchored else path)
