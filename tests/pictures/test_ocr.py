"""With the real OCR engine."""

import re
from pathlib import Path

import pytest

from planloom import Engine
from planloom.common.settings import Settings
from planloom.models.protocol import ModelError
from planloom.testing import FunctionModel, ScriptedModel, call
from planloom.tools.files.documents import read_document
from planloom.tools.files.images import has_ocr
from planloom.tools.knowledge import knowledge_path
from planloom.tools.knowledge.base import KnowledgeBase
from planloom.tools.knowledge.files import add_paths
from tests.helpers import text_of
from tests.pictures.samples import HOTEL, TAXI, encoded, photo, receipt, scan
from tests.support import missing

if not has_ocr():
    missing("the ocr extra")

pytestmark = pytest.mark.real_model


async def test_a_text_only_model_totals_a_tilted_photo_and_a_scan():
    Path("taxi.jpg").write_bytes(photo(receipt(TAXI).rotate(5, expand=True, fillcolor="grey", resample=3)))
    Path("hotel.pdf").write_bytes(scan(receipt(HOTEL)))

    def total(request):
        return str(sum(map(float, re.findall(r"TOTAL ?EUR +([\d.]+)", text_of(request)))))

    model = ScriptedModel(steps={"react": [call("read_file", path="hotel.pdf"), total]})
    async with Engine(model=model, settings={"LLM_VISION": False}) as engine:
        result = await engine.run("Total these.", mode="react", attachments=["taxi.jpg", "hotel.pdf"])
    assert result.answer == "152.75", text_of(model.requests[-1])
    assert not any(request.images for request in model.requests)


async def test_a_refused_picture_is_sent_again_as_text():
    Path("taxi.png").write_bytes(encoded(receipt(TAXI)))
    model = FunctionModel(lambda request: ModelError("vision", "No.") if request.images else text_of(request))
    async with Engine(model=model) as engine:
        assert "42.50" in (await engine.run("Read it.", mode="direct", attachments=["taxi.png"])).answer


def test_pages_that_lie_sideways_or_upside_down_are_read_in_order():
    Path("a.pdf").write_bytes(scan(*(receipt(HOTEL).rotate(turn, expand=True) for turn in (90, 180))))
    for part in read_document(Path("a.pdf"), ocr=True):
        assert re.search(r"(?s)LINDEN.*Room +96.00.*Breakfast +14.25", part.text), part.text


def test_the_knowledge_base_reads_scans_and_photos():
    settings = Settings({"PLANLOOM_EMBEDDING_MODEL": "none"})
    base = KnowledgeBase(knowledge_path(settings), settings)
    Path("hotel.pdf").write_bytes(scan(receipt(HOTEL)))
    Path("taxi.jpg").write_bytes(photo(receipt(TAXI)))
    assert add_paths(base, [Path()], lambda *_: None).added == 2
    assert add_paths(base, [Path()], lambda *_: None).unchanged == 2

    for words, amount in [("breakfast", "14.25"), ("airport", "38.40")]:
        assert amount in str(base.search(words, limit=1))
