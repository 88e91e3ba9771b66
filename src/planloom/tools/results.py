"""Converts a tool's return value into text and images for the model."""

import inspect
import json
import logging
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from pydantic_core import to_jsonable_python

from planloom.common.concurrency import in_thread
from planloom.errors import ToolError
from planloom.tools.base import Image, ToolOutput

MAX_ITEMS = 1_000_000
IMAGE_DEPTH = 3
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class NoJsonForm(ToolError):
    """The tool has run, but what it returned cannot be shown."""


async def result_of(name: str, value: Any) -> ToolOutput:
    if isinstance(value, ToolOutput):
        return value
    if inspect.isgenerator(value):
        value = await in_thread(collect, value)
    elif type(value).__name__ == "ToolReturn":  # Pydantic AI's: both of these are for the model
        value = [value.return_value, value.content] if value.content else value.return_value
    if isinstance(value, Image):
        return ToolOutput("", images=(value,))
    images: list[Image] = []
    value = _without_images(value, images)
    if images and isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = "\n".join(value)
    try:
        return ToolOutput(as_text(value), images=tuple(images))
    except NoJsonForm as error:
        message = (
            f"The tool '{name}' ran, but returned a {error}, which has no JSON form. "
            "Its developer should return text, JSON values, a dataclass or a pydantic model."
        )
        logging.getLogger("planloom").warning(message)
        raise NoJsonForm(message) from None


def _without_images(value: Any, images: list[Image], depth: int = IMAGE_DEPTH) -> Any:
    """Moves the images in lists, tuples and dicts to `images`, and leaves their names."""
    if isinstance(value, Image):
        images.append(value)
        return f"[{value.label}]"
    if not depth or type(value) not in (list, tuple, dict):
        return value
    if isinstance(value, dict):
        return {key: _without_images(inner, images, depth - 1) for key, inner in value.items()}
    return [_without_images(inner, images, depth - 1) for inner in value]


def as_text(value: Any) -> str:
    """A string as it is, nothing for None, and anything else as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    try:
        plain = to_jsonable_python(value, fallback=_plain)
    except (ValueError, TypeError):  # binary or circular; the call itself has succeeded
        return repr(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def collect(items: Iterable[Any]) -> list[Any]:
    found = list(islice(items, MAX_ITEMS + 1))
    check_count(len(found))
    return found


def check_count(items: int) -> None:
    if items > MAX_ITEMS:
        raise ToolError(f"The tool gave more than {MAX_ITEMS:,} items, and was stopped.")


def _plain(value: Any) -> Any:
    """For what pydantic does not know. The printed form of a table or an array leaves rows out."""
    kind: Any = type(value)
    if kind.__name__ == "NAType":
        return None
    if hasattr(kind, "iloc"):
        return _pandas(value)
    if getattr(getattr(value, "dtype", None), "kind", "") in ("M", "m"):  # `tolist` gives nanoseconds
        value = value.astype(str)
    for method in ("to_dicts", "to_pylist", "tolist", "to_list", "to_dict", "_asdict"):
        if hasattr(kind, method):  # polars, Arrow, numpy, and the rows and replies of many clients
            return getattr(value, method)()
    if isinstance(value, Mapping) or (hasattr(kind, "keys") and hasattr(kind, "__getitem__")):
        return dict(value)
    text = str(value)
    if isinstance(value, Iterable) and kind.__str__ is object.__str__:
        return collect(value)
    if ADDRESS.search(text):
        raise NoJsonForm(kind.__qualname__)
    return text


def _pandas(data: Any) -> Any:
    """A frame's rows as objects, with its index unless that only numbers them."""
    is_labelled = any(data.index.names) or data.index.dtype.kind not in "iu"
    if data.ndim == 1 and (not is_labelled or (data.index.is_unique and data.index.nlevels == 1)):
        values = data.astype(object).where(data.notna(), None).tolist()
        return dict(zip(map(str, data.index), values, strict=True)) if is_labelled else values
    frame = data.to_frame() if data.ndim == 1 else data
    frame = frame.reset_index(allow_duplicates=True) if is_labelled else frame
    names = [" ".join(map(str, each)).strip() if isinstance(each, tuple) else str(each) for each in frame]
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    if len(set(names)) < len(names):
        return [names, *rows]
    return [dict(zip(names, row, strict=True)) for row in rows]
