"""Lets the user change a text in their own editor."""

import asyncio
import os
import shlex
import tempfile
from pathlib import Path

from planloom.errors import UsageError


async def edit(text: str, suffix: str) -> str:
    """The run continues meanwhile."""
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory(prefix="planloom-") as folder:
        path = Path(folder, "plan" + suffix)
        path.write_text(text, encoding="utf-8")
        try:
            editor = await asyncio.create_subprocess_exec(*shlex.split(command), path)
        except (OSError, ValueError):
            raise UsageError(
                f"The editor `{command}` did not start. Set EDITOR to one that you have."
            ) from None
        try:
            failed = await editor.wait()
        finally:
            await editor.wait()  # even if the run has ended, the terminal is the editor's until it closes
        if failed:
            raise UsageError(f"The editor `{command}` ended with an error, so nothing was changed.")
        return read_text(path)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
