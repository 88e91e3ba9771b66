"""The text in a picture or on scanned pages, by RapidOCR. Its models come in its wheel."""

import cmath
import os
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean, median
from typing import Any

from PIL import Image

from planloom.tools.files.readers.pdf_layout import Cell, Line, arrange, render
from planloom.tools.files.readers.picture import rendered, views

MAX_THREADS = 4
SURE = 0.9  # a lower mean score may mean that the page is upside down
LINE_POINTS = 12  # the layout's measures are in a PDF's points
Found = tuple[list[complex], str, float]  # corners, clockwise from the top left; text; score


def texts(data: bytes, pages: Sequence[int]) -> Iterator[str]:
    """One for each page of a PDF, or one for a picture."""
    if pages:
        yield from (_text(image) for _, image in rendered(data, pages))
    else:
        yield "\n".join(filter(None, (_text(image) for _, image in views(data))))


def _text(image: Image.Image) -> str:
    return _laid_out([found for found in _right_way_up(_engine(), image) if found[2] >= 0.5])


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.use_cls": False,  # it turns each line by itself, and leaves their order reversed
            "Global.text_score": 0.0,
            "EngineConfig.onnxruntime.intra_op_num_threads": min(os.cpu_count() or 1, MAX_THREADS),
        }
    )


def _right_way_up(engine: Any, image: Image.Image) -> list[Found]:
    def read(degrees: int) -> list[Found]:
        result = engine(image.rotate(degrees, expand=True))
        if not getattr(result, "txts", None):
            return []
        corners = [[complex(x, y) for x, y in box] for box in result.boxes]
        return list(zip(corners, result.txts, result.scores, strict=True))

    def score(found: list[Found]) -> float:
        return fmean(each[2] for each in found) if found else 0

    found, turn = read(0), 0
    if sum(abs(box[3] - box[0]) > 1.5 * abs(box[1] - box[0]) for box, _, _ in found) > len(found) / 2:
        found, turn = read(90), 90
    return found if not found or score(found) >= SURE else max(found, read(turn + 180), key=score)


def _laid_out(found: list[Found]) -> str:
    """Takes out a photo's tilt, so that an amount stays on its item's line."""
    if not found:
        return ""
    tilt = cmath.phase(sum(box[1] - box[0] for box, _, _ in found))
    level = cmath.rect(LINE_POINTS / median(abs(box[3] - box[0]) for box, _, _ in found), -tilt)
    lines = []
    for box, text, _ in found:
        left, right = (box[0] + box[3]) / 2 * level, (box[1] + box[2]) / 2 * level
        height = abs((box[3] - box[0]) * level)
        lines.append(Line([Cell(left.real, right.real, text)], -(left + right).imag / 2, height))
    rows = arrange(lines, [])
    return "\n".join(render(rows, min(row[0].left for row in rows)))
