"""The `Tool` type, with the context that a tool gets and the output that it returns."""

import hashlib
import stat
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Generic

from typing_extensions import TypeVar

from planloom.core.events import Edit
from planloom.core.messages import ImageRef, Source
from planloom.errors import ToolError

C = TypeVar("C", default=Any, covariant=True)
NO_CONTEXT: Any = None
MAX_CHOICES = 50


@dataclass(frozen=True)
class ToolContext(Generic[C]):
    """A tool gets this by declaring a parameter of this type, which the model never sees."""

    context: C = NO_CONTEXT  # the run's `context=`
    workspace: Path = field(default_factory=Path.cwd)
    run_id: str = ""
    idempotency_key: str = ""  # the same whenever this call is run again
    inputs: Mapping[str, str] = field(default_factory=dict)  # the results of the step's dependencies, by id
    # The files that this run or its conversation made, by path, with the hash of what it last wrote there
    created: Mapping[str, str] = field(default_factory=dict)
    direct: bool = False  # the output becomes a step's result, so it should be whole and not a first page
    listing: bool = False  # a fan-out runs over that result, so warnings belong in the note
    vision: bool = True  # the step's model takes images
    _reply_to: Callable[[str, Sequence[str]], str] | None = field(default=None, repr=False, compare=False)
    _stopped_at: str | None = field(default=None, repr=False)  # the question that ended this call's last try
    _notify: Callable[[str], None] = field(default=lambda message: None, repr=False, compare=False)

    async def ask(self, question: str, choices: Sequence[str] = ()) -> str:
        """The user's reply, which need not be one of `choices`. Raises `ToolError` if there is none.

        The wait outlives the process: the tool stops here, and begins again from its top once the reply is
        there. So ask first, and act afterwards.
        """
        if not question.strip() or isinstance(choices, str) or len(choices) > MAX_CHOICES:
            raise ToolError(f"A question needs a text, and may have a list of up to {MAX_CHOICES} choices.")
        if not self._reply_to:
            raise ToolError("Nobody can be asked outside a run.")
        offered = dict.fromkeys(str(choice).strip() for choice in choices)
        return self._reply_to(question.strip(), [choice for choice in offered if choice])


@dataclass(frozen=True)
class Image:
    """A PNG, JPEG, WebP or GIF image for the model, as bytes or a file's path.

    A tool returns one, alone or in a list or dict with other values. A goal takes one as an attachment.
    """

    data: bytes | str | PathLike[str] = field(repr=False)
    media_type: str | None = None  # only for messages: the content says what it is
    name: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.data, bytearray | memoryview):
            object.__setattr__(self, "data", bytes(self.data))
        if not isinstance(self.data, bytes | str | PathLike):
            raise TypeError(
                f"Image takes bytes or a path, not {type(self.data).__name__}. Save it as PNG first."
            )

    @property
    def label(self) -> str:
        if isinstance(self.data, bytes):
            return self.name or self.media_type or "picture"
        return self.name or Path(self.data).name


@dataclass(frozen=True)
class FittedImage:
    """An `Image` that has been fitted to what providers take."""

    ref: ImageRef
    data: bytes = field(repr=False)

    def named(self, name: str) -> "FittedImage":
        return FittedImage(self.ref.model_copy(update={"name": name}), self.data)


@dataclass(frozen=True)
class Version:
    """What is at a path: a file's content, a link's target, or a folder."""

    data: bytes
    mode: int
    mtime_ns: int | None = field(default=None, compare=False)  # None for the time of saving

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass(frozen=True)
class Change:
    path: str  # relative to the workspace
    before: Version | None
    after: Version | None

    @property
    def is_date_only(self) -> bool:
        return self.before == self.after and bool(self.after and self.after.mtime_ns is not None)

    @property
    def is_folder(self) -> bool:
        return all(stat.S_ISDIR(each.mode) for each in (self.before, self.after) if each)


@dataclass(frozen=True)
class ToolOutput:
    text: str
    sources: tuple[Source, ...] = ()
    files: tuple[str, ...] = ()  # written, relative to the workspace
    created: tuple[str, ...] = ()  # those of them that did not exist before
    note: str = ""  # a remark for the model, such as how to get more
    whole: bool = True  # false if `text` is only a part of what there is
    chunk: tuple[int, int] | None = None  # of a file in several chunks: this one's number, and their count
    images: tuple[Image | FittedImage, ...] = ()  # after `call_tool`, each is a `FittedImage`
    changes: tuple[Change, ...] = ()  # to the workspace, for the engine to save
    edits: tuple[Edit, ...] = ()  # under reuse, those changes as the call saw them
    saved: bool = False  # the changes have been made
    commits: tuple[str, ...] = ()  # describes the git commits among them

    @property
    def shown(self) -> str:
        return "\n".join(filter(None, [self.text, self.note]))


class AwaitsReply(BaseException):
    """Stops a tool whose question is open, past its `except Exception`. It holds the approval's id."""


class OutcomeUnknown(Exception):
    """The call was sent but its result was lost, so one with side effects is in doubt."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema
    # Checks a model's arguments and returns those for `run`. Raises `ToolError`, and has no effects.
    validate: Callable[[dict[str, Any]], dict[str, Any]]
    run: Callable[[dict[str, Any], ToolContext], Awaitable[ToolOutput]]
    read_only: bool = False
    approval: bool | Callable[[dict[str, Any], ToolContext], bool] = False
    pinned: bool = False  # stays on offer when a step's tools are narrowed down
    builtin: bool = False
    takes_context: bool = True  # it can read the run's `context=`
    code_parameter: str | None = None  # results are never spliced into this argument
    catalog: str = ""  # what the planner should know of what the tool can reach, such as the skills
    instructions: str = ""  # shared by a group of tools, and shown once to an agent that has any of them
    # Asked as each run starts: the tool as it is now, or None to stay out of the run.
    current: Callable[[], "Tool | None"] | None = None
    # For a built-in tool that nobody named: the tool as it is among the run's others, or None to stay out.
    among: Callable[[Collection[str]], "Tool | None"] | None = None
    # The files that a call's arguments name to be replaced, each with its present hash
    targets: Callable[[dict[str, Any]], dict[str, str | None]] | None = None
    # The changes that a call would propose, where that is cheap to know. Raises `ToolError` if it would fail.
    preview: Callable[[dict[str, Any], ToolContext], Sequence[Change]] | None = None
    # Splits its output into a fan-out's items. None means that it is no list of the tool's own making.
    items: Callable[[ToolOutput], list[str] | None] | None = None
    function: Callable[..., Any] | None = None

    @property
    def confined(self) -> bool:
        """Whether all that it can change is the workspace's files, unlike the shell on the host."""
        return self.builtin and self.approval is not True

    def needs_approval(self, arguments: dict[str, Any], context: ToolContext) -> bool:
        return self.approval(arguments, context) if callable(self.approval) else self.approval

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """A decorated function can still be called as it was written."""
        if self.function is None:
            raise TypeError(f"The tool '{self.name}' was not made from a function.")
        return self.function(*args, **kwargs)
