"""Prompts are template files beside the code. The part that is the same in every run comes first."""

import re
import secrets
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from planloom.agent.truncation import clip
from planloom.core.messages import Message

if TYPE_CHECKING:
    from jinja2 import Environment

PACKAGE = Path(__file__).parent.parent
USER_PART = "\n=== user ===\n"
CACHE_POINT = secrets.token_hex(16)  # a template writes `{{ cache_point }}` after what other requests share
CLOSING_TAG = re.compile(r"</(?=(?:result|step|history|evidence|document|transcript|message|item)>)")


def prompt(name: str, /, **values: object) -> list[Message]:
    """The system and user messages of a file such as `stages/prompts/plan.md`."""
    system, user = (_environment().get_template(f"{name}#{part}").render(values).strip() for part in (0, 1))
    before, found, after = user.partition(CACHE_POINT)
    asked = Message(role="user", content=before + after, shared=len(before) if found else 0)
    return [Message(role="system", content=system), asked]


def as_data(text: object) -> str:
    """Keeps quoted text from closing the tag that it stands in."""
    return CLOSING_TAG.sub(r"<\\/", str(text or ""))


def _source(name: str) -> str:
    """A template file, or with `#0` and `#1` its system and user parts."""
    file, _, part = name.partition("#")
    text = (PACKAGE / file).read_text(encoding="utf-8")
    return text.split(USER_PART)[int(part)] if part else text


@cache
def _environment() -> "Environment":
    import jinja2

    class BytecodeCache(jinja2.FileSystemBytecodeCache):
        """Compiling the templates is a tenth of a cold start, so they are cached like Python's modules."""

        def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
            if not sys.dont_write_bytecode:
                with suppress(OSError):  # a read-only installation
                    super().dump_bytecode(bucket)

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_source),
        bytecode_cache=BytecodeCache(str(PACKAGE / "__pycache__"), f"%s.jinja-{jinja2.__version__}"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(cache_point=CACHE_POINT)
    environment.filters.update(data=as_data, clip=clip)
    return environment
