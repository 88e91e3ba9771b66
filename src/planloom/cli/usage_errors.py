"""Error messages for a mistyped command line, with the command that was probably meant."""

import difflib
import shlex
from collections.abc import Collection, Sequence

from cyclopts import (
    CoercionError,
    CycloptsError,
    MissingArgumentError,
    UnknownCommandError,
    UnknownOptionError,
    UnusedCliTokensError,
)

# What other programs call it
GUESSES = {
    **dict.fromkeys(["list", "ls", "history", "status", "ps"], "runs"),
    **dict.fromkeys(["show", "log", "logs", "inspect"], "runs RUN_ID"),
    **dict.fromkeys(["delete", "rm", "remove"], "runs RUN_ID --delete"),
    **dict.fromkeys(["ask", "do", "start", "exec"], 'run "GOAL"'),
    **dict.fromkeys(["version", "-v", "-V"], "--version"),
    **dict.fromkeys(["continue", "retry"], "resume RUN_ID"),
    **dict.fromkeys(["stop", "kill"], "cancel RUN_ID"),
    **dict.fromkeys(["config", "models", "init", "login"], "doctor"),
    "export": "runs RUN_ID --export markdown",
    "plan": 'run "GOAL" --mode plan',
}
NUMBERS: dict[type | None, str] = {
    int: "a whole number, such as 20000",
    float: "a number, such as 0.5 or 300",
}


def explain(error: CycloptsError, words: Sequence[str], commands: Collection[str]) -> str:
    command = " ".join(["planloom", *(error.command_chain or ())])
    return f"{_cause(error, words, commands) or str(error).strip()}\nSee `{command} --help`."


def _cause(error: CycloptsError, words: Sequence[str], commands: Collection[str]) -> str | None:
    if isinstance(error, UnknownCommandError) and not error.command_chain:
        return _unknown_command(words, commands)
    if words[:1] == ["runs"] and words[1:] and (meant := GUESSES.get(words[1])):
        return f"There is no `runs {words[1]}`. Try: planloom {meant}"
    if isinstance(error, UnusedCliTokensError):
        extra = shlex.join(error.unused_tokens or ())
        return f"These words were not expected: {extra}. Put text that has spaces in quotes."
    if isinstance(error, UnknownOptionError) and words[0] == "run":
        given = error.token.keyword or error.token.value
        if given == "-":
            return 'To take the goal from a file: planloom run "$(cat goal.txt)"'
        if given in ("--goal", "--prompt") or " " in given:
            return 'The goal takes no flag. If it begins with a dash: planloom run -- "- GOAL"'
    if isinstance(error, CoercionError) and error.token and error.token.keyword:
        wanted = NUMBERS.get(error.target_type)
        return wanted and f"{error.token.keyword} takes {wanted}, not '{error.token.value}'."
    if isinstance(error, MissingArgumentError) and error.argument:
        name = error.argument.name
        if name == "RUN_ID":
            return "Name a run: its id, the start of it, or `last`. `planloom runs` lists them."
        return f"{name} needs a value." if name.startswith("-") else f"{name} is missing."
    return None


def _unknown_command(words: Sequence[str], commands: Collection[str]) -> str:
    first = words[0]
    if first in GUESSES:
        return f"There is no command '{first}'. Try: planloom {GUESSES[first]}"
    if first.startswith("-"):
        return f"The command comes first, and options such as {first} after it."
    if near := difflib.get_close_matches(first.lower(), commands, 1, 0.66 if len(first) < 4 else 0.76):
        return f"There is no command '{first}'. Did you mean: {shlex.join(['planloom', near[0], *words[1:]])}"
    options = next((index for index, word in enumerate(words) if word.startswith("-")), len(words))
    meant = shlex.join(["planloom", "run", " ".join(words[:options]), *words[options:]])
    return f"That is not a command. To work on it as a goal: {meant}"
