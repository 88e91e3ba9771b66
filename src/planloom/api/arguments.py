"""What callers may pass to a run, and the checks that turn a mistake into one clear message."""

import asyncio
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from os import PathLike
from typing import Any, TypedDict, get_args

from pydantic import ValidationError

from planloom.api.attachments import Attachable
from planloom.api.plan_file import PlanLike, load_plan, parse_plan
from planloom.core.events import InDoubt
from planloom.core.messages import Message
from planloom.core.options import Approvals, Budget
from planloom.core.plan import Plan, json_schema_of
from planloom.errors import UsageError
from planloom.tools.base import Tool

MAX_TEXT_CHARS = 1_000_000
MAX_ID_CHARS = 200
MAX_HISTORY_TURNS = 100_000
Turn = Message | Mapping[str, Any] | tuple[str, str]


class SharedArguments(TypedDict, total=False):
    context: Any
    approvals: Approvals | None
    max_calls: int | None
    max_tool_calls: int | None
    max_tokens: int | None
    max_cost: float | None
    max_seconds: float | None


class UntypedRunArguments(SharedArguments, total=False):
    mode: str
    attachments: Iterable[Attachable] | None
    instructions: str | None
    history: Iterable[Turn] | None
    conversation_id: str | None
    approve: bool
    confirm_tokens: int | None
    plan: PlanLike | str | PathLike[str] | None
    parameters: Mapping[str, Any] | None
    allow_tools: Iterable[str] | None
    deny_tools: Iterable[str] | None
    reuse: str | None
    redo: Iterable[str] | None
    dry_run: bool  # for front ends
    launch: Mapping[str, Any] | None  # for front ends


class RunArguments(UntypedRunArguments, total=False):
    output_type: Any  # any type that pydantic takes, or a JSON Schema


class UntypedResumeArguments(SharedArguments, total=False):
    in_doubt: InDoubt | None
    reply: str | None  # to the first open question


class ResumeArguments(UntypedResumeArguments, total=False):
    output_type: Any


CHOICES = {"approvals": get_args(Approvals), "in_doubt": get_args(InDoubt)}


def check_arguments(given: Mapping[str, Any], known: Collection[str]) -> None:
    for name, value in given.items():
        if name not in known:
            raise TypeError(f"Unknown argument '{name}'. The arguments are: {', '.join(sorted(known))}.")
        if name in CHOICES and value is not None and value not in CHOICES[name]:
            raise UsageError(f"Unknown {name} {value!r}. Choose one of: {', '.join(CHOICES[name])}.")
    if (tokens := given.get("confirm_tokens")) is not None and not (type(tokens) is int and tokens >= 0):
        raise UsageError(f"confirm_tokens={tokens!r} is not valid. Give a whole number of tokens, or 0.")
    conversation = given.get("conversation_id")
    if conversation is not None and not (
        0 < len(conversation) <= MAX_ID_CHARS and conversation.isprintable()
    ):
        raise UsageError(f"A conversation's id must have 1 to {MAX_ID_CHARS} printable characters.")


def checked_text(text: object, what: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise UsageError(f"The {what} is empty. Say in words what you want done.")
    check_length(text, f"The {what} has")
    return text.strip().encode(errors="replace").decode()


def check_length(text: str, subject: str) -> None:
    if len(text) > MAX_TEXT_CHARS:
        raise UsageError(f"{subject} over {MAX_TEXT_CHARS:,} characters. Put long material in a file.")


async def read_saved_plan(given: PlanLike | str | PathLike[str] | None) -> Plan | None:
    if isinstance(given, str | PathLike):
        return await asyncio.to_thread(load_plan, given)
    return None if given is None else await asyncio.to_thread(parse_plan, given)


def read_budget(given: Mapping[str, Any], before: Budget | None = None) -> Budget:
    limits = {name: given[name] for name in Budget.model_fields if given.get(name) is not None}
    try:
        return Budget.model_validate(dict(before or {}) | limits)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"{problem['loc'][0]}={problem['input']} is not valid. {problem['msg']}.") from None


def read_history(turns: Iterable[Turn]) -> list[Message]:
    messages = []
    for number, turn in enumerate(turns, 1):
        if number > MAX_HISTORY_TURNS:
            raise UsageError(f"The history has over {MAX_HISTORY_TURNS:,} turns. Give the latest ones.")
        match dict(turn) if isinstance(turn, Message) else turn:
            case {"role": "user" | "assistant" as role, "content": str(content)} | (
                "user" | "assistant" as role,
                str(content),
            ):
                messages.append(Message(role=role, content=content))
            case _:
                raise UsageError(
                    f'History turn {number} is not {{"role": "user" or "assistant", "content": text}}. '
                    "A system prompt goes in `instructions`."
                )
    return messages


def output_schema(output_type: Any) -> dict[str, Any] | None:
    try:
        return None if output_type is None else json_schema_of(output_type)
    except ValueError as error:
        raise UsageError(f"The output_type is not valid: {error}.") from None


def barred_tools(allow: Iterable[str] | None, deny: Iterable[str], tools: Mapping[str, Tool]) -> set[str]:
    allowed = set(tools if allow is None else matching_tools(allow, tools)) - matching_tools(deny, tools)
    # In order, so that those that need the shell see whether it has stayed.
    for name, each in tools.items() if allow is None else ():
        if each.among and not each.among(allowed):
            allowed.discard(name)
    return tools.keys() - allowed


def matching_tools(patterns: Iterable[str], names: Collection[str]) -> set[str]:
    """A pattern that matches nothing is an error, since a misspelt denial would leave the tool on."""
    found: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if not (matches := [name for name in names if fnmatchcase(name, pattern)]):
            raise UsageError(f"There is no tool '{pattern}'. The tools are: {', '.join(names) or 'none'}.")
        found.update(matches)
    return found
