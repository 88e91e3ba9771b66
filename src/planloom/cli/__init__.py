"""The command line. A command's module is imported only when that command is used."""

import os
import sys
from collections.abc import Sequence
from enum import IntEnum
from io import TextIOWrapper

from cyclopts import App, CycloptsError

from planloom.cli.display.terminal import say
from planloom.errors import PlanloomError, UsageError, naming_extras

# group -> command -> (where it lives, what it does)
COMMANDS = {
    "Work": {
        "run": ("run:run", "Work on a goal and print the answer."),
        "table": ("table:table", "Fill a table from many files, rows or pages."),
        "chat": ("chat:chat", "Hold a conversation; typing during a run is a follow-up."),
        "resume": ("control:resume", "Resume a run that stopped or waits."),
        "runs": ("runs:runs", "List runs, or show, export or delete one."),
        "undo": ("control:undo", "Put back the files that a run changed."),
    },
    "Steer a run from elsewhere": {
        "approve": ("control:approve", "Grant what a run waits for, perhaps with an edited plan."),
        "deny": ("control:deny", "Refuse what a run waits for, or send it back with a comment."),
        "follow-up": ("control:follow_up", "Add to the goal of a run that has not ended."),
        "cancel": ("control:cancel", "Stop a run and keep what it has done."),
    },
    "Tools and models": {
        "tools": ("tools:tools", "List the tools, describe one, or call it."),
        "kb": ("kb:app", "Fill and search the knowledge base."),
        "doctor": ("doctor:doctor", "Show each role's model, and try it."),
        "trust": ("trust:trust", "Accept the settings in this folder's .env and planloom.toml."),
        "mcp-login": ("mcp_login:mcp_login", "Sign in to a remote MCP server."),
        "eval": ("evaluate:evaluate", "Score modes on a set of questions and answers."),
    },
    "Serve": {
        "serve": ("serve:serve", "Start the HTTP API and the web UI."),
        "users": ("users:app", "Add, list and remove the people who may use the server."),
        "mcp": ("serve:mcp", "Offer the engine as an MCP tool."),
        "worker": ("cluster:worker", "Take work from a Temporal cluster."),
        "copy": ("cluster:copy", "Copy the SQLite log into Postgres."),
    },
}


class Exit(IntEnum):
    """The process's exit status."""

    ACHIEVED = 0
    NOT_ACHIEVED = 1
    USAGE = 2
    FAILED = 3
    WAITING = 4
    CANCELLED = 130
    BROKEN_PIPE = 141  # what a shell reports for SIGPIPE
    TERMINATED = 143  # and for SIGTERM


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and turns whatever goes wrong into one message and an exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a pipe on Windows would choke on most of Unicode
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        with naming_extras("This command"):
            status = _app()([*words[1:], "--help"] if words[:1] == ["help"] else words)
        sys.stdout.flush()
        return int(status or 0)
    except KeyboardInterrupt:
        return Exit.CANCELLED
    except BrokenPipeError:
        _silence(1)
        _silence(2)
        return Exit.BROKEN_PIPE
    except CycloptsError as error:
        from planloom.cli.usage_errors import explain

        names = [name for commands in COMMANDS.values() for name in commands]
        return _fail(explain(error, words, names), Exit.USAGE)
    except UsageError as error:
        return _fail(str(error), Exit.USAGE)
    except (PlanloomError, OSError) as error:
        return _fail(str(error), Exit.FAILED)
    except Exception as error:
        if os.environ.get("PLANLOOM_DEBUG"):
            raise
        advice = "This is a fault in planloom; PLANLOOM_DEBUG=1 shows where."
        return _fail(f"{type(error).__name__}: {error}. {advice}", Exit.FAILED)


def _fail(message: str, status: Exit) -> Exit:
    try:
        sys.stdout.flush()
    except OSError:
        _silence(1)
    try:
        say(f"Error: {message}")
    except OSError:  # a full disk, so only the status can tell
        _silence(2)
    return status


def _silence(descriptor: int) -> None:
    """Python flushes both streams on its way out, which would fail once more and change the status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _app() -> App:
    from cyclopts import Group, Parameter

    app = App(
        name="planloom",
        help="Turns a goal into a graph of steps, runs them side by side, and streams the answer.\n\n"
        'Start with: planloom run "What is in this folder?"',
        help_format="plaintext",
        group_arguments=Group("Arguments", sort_key=0),
        group_parameters=Group("Options", sort_key=1),
        default_parameter=Parameter(negative=(), show_default=lambda value: str(value) if value else None),
        result_action="return_value",
        exit_on_error=False,
        print_error=False,
    )
    for title, commands in COMMANDS.items():
        group = Group.create_ordered(title)
        for position, (name, (target, summary)) in enumerate(commands.items()):
            app.command(
                f"planloom.cli.commands.{target}", name=name, help=summary, group=group, sort_key=position
            )
    app["--help"].group = app["--version"].group = Group.create_ordered("Options")
    return app
