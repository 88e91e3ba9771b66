"""Pictures on their way through a run. The models are scripted, so this shows the wiring alone."""

import json
import shutil
from pathlib import Path

import pytest

from planloom import Engine, Image, tool
from planloom.errors import UsageError
from planloom.models.protocol import ModelError
from planloom.models.tokens import request_tokens
from planloom.testing import FunctionModel, ScriptedModel, call
from planloom.tools.base import ToolOutput
from planloom.tools.files import images
from tests.helpers import requests_of, text_of
from tests.pictures.samples import HOTEL, TAXI, photo, plain, receipt, scan, seen


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "work").mkdir()
    return folder


@pytest.fixture
def no_ocr(monkeypatch):
    monkeypatch.setattr(images, "has_ocr", lambda: False)


async def run(model, work, goal="Look.", *, engine={}, **arguments):  # noqa: B006
    async with Engine(model=model, workspace=work, **engine) as made:
        return await made.run(goal, **arguments)


def read(id_, path):
    return {
        "id": id_,
        "task": "Read.",
        "tool_hint": "read_file",
        "tool_arguments": json.dumps({"path": path}),
    }


async def test_a_photo_and_a_scan_of_receipts_become_an_expense_total(work):
    Path("taxi.jpg").write_bytes(photo(receipt(TAXI)))
    Path("hotel.pdf").write_bytes(scan(receipt(HOTEL)))

    def amount(image):
        """Stands in for sight: the receipt that the picture is closest to."""
        small = image.convert("L").resize((60, 40)).tobytes()

        def distance(lines):
            known = receipt(lines).convert("L").resize((60, 40)).tobytes()
            return sum(abs(a - b) for a, b in zip(small, known, strict=True))

        return min(TAXI, HOTEL, key=distance)[-1][1]

    turns = [
        call("read_file", path="uploads/hotel.pdf"),
        lambda request: call("python", code=" + ".join(map(amount, seen(request).values()))),
        lambda request: f"The total is {request.messages[-1].content}",
    ]
    model = ScriptedModel(route="react", steps={"react": turns})
    result = await run(model, work, "Total my expenses.", attachments=["taxi.jpg", Path("hotel.pdf")])
    assert result.status == "achieved" and "152.75" in result.answer
    sizes = {name: image.size for name, image in seen(model.requests[-1]).items()}
    assert sizes == {"uploads/taxi.jpg": (600, 400), "uploads/hotel.pdf, page 1": (1568, 1045)}
    assert "Attached files: uploads/taxi.jpg, uploads/hotel.pdf" in text_of(model.requests[0])


async def test_direct_steps_pictures_reach_their_dependents_or_else_the_answer(work):
    for name in ("red", "blue"):
        (work / f"{name}.png").write_bytes(plain(name))
    plan = [read("a", "red.png"), read("b", "blue.png"), {"id": "c", "task": "Say.", "dependencies": ["a"]}]
    model = ScriptedModel(plan)
    await run(model, work, mode="dag")
    assert seen(requests_of(model, "turn", "c")[0])["red.png"].getpixel((0, 0)) == (255, 0, 0)
    assert [list(seen(requests_of(model, stage)[0])) for stage in ("verdict", "answer")] == [["blue.png"]] * 2


async def test_a_step_that_names_an_attached_picture_is_spared_the_others(work):
    for name in ("red", "blue"):
        (work / f"{name}.png").write_bytes(plain(name))
    model = ScriptedModel([{"id": "one", "task": "Describe blue.png."}, {"id": "all", "task": "Compare."}])
    await run(model, work, mode="dag", attachments=["red.png", "blue.png"])
    assert list(seen(requests_of(model, "turn", "one")[0])) == ["blue.png"]
    assert len(seen(requests_of(model, "turn", "all")[0])) == len(seen(requests_of(model, "plan")[0])) == 2
    assert not (work / "uploads").exists()


async def test_attachments_survive_a_resume_in_a_workspace_that_lacks_them(work):
    Path("a.png").write_bytes(plain())
    Path("notes.txt").write_text("4711")

    @tool(approval=True)
    def snap() -> list:
        """Takes pictures."""
        return ["Two views", Image(plain("blue"), name="front"), Image(b"junk", name="back")]

    turns = [call("snap"), call("read_file", path="uploads/notes.txt"), "Done."]
    model, options = ScriptedModel(steps={"react": turns}), {"extra_tools": [snap]}
    waiting = await run(model, work, mode="react", attachments=["a.png", "notes.txt"], engine=options)
    shutil.rmtree(work / "uploads")
    Path("a.png").unlink()
    async with Engine(model=model, workspace=work, **options) as engine:
        assert (await engine.resume(waiting.run_id, approvals="grant")).status == "achieved"
    last = model.requests[-1]
    assert list(seen(last)) == ["uploads/a.png", "front"]
    assert all(words in text_of(last) for words in ("4711", "Two views", "back is damaged"))


async def test_a_run_with_no_tools_is_given_an_attachments_text_and_copies_are_used_again(work):
    Path("notes.txt").write_text("The code is 4711.")
    for _ in range(2):
        await run(model := ScriptedModel(), work, mode="direct", attachments="notes.txt")
        assert "The code is 4711." in text_of(model.requests[0])
    assert sorted(file.name for file in (work / "uploads").iterdir()) == [".gitignore", "notes.txt"]


async def test_a_bad_attachment_is_refused_and_nothing_is_copied(work):
    for name in ("good.txt", ".env", "bad.png"):
        Path(name).write_text("A=1")
    for bad, words in [
        ("gone.png", "does not exist"),
        (".env", "keys"),
        ("bad.png", "damaged"),
        (3, "not int"),
    ]:
        with pytest.raises(UsageError, match=words):
            await run(ScriptedModel(), work, attachments=["good.txt", bad])
    assert not list(work.iterdir())


async def test_pictures_count_against_the_window_and_compaction_sees_them(work):
    [shot] = await images.fit(Image(plain(size=(1200, 1200))))

    @tool(read_only=True)
    def snap(number: int):
        """Takes a picture."""
        return ToolOutput("", images=(shot.named(f"shot {number}"),))

    turns = iter(
        [[call("snap", number=n) for n in (0, 9)], *(call("snap", number=n) for n in range(1, 6)), "Done."]
    )
    model = FunctionModel(lambda request: next(turns) if request.purpose == "turn" else "Notes.")
    options = {"tools": [snap], "settings": {"LLM_CONTEXT_SIZE": 12_000, "LLM_MAX_OUTPUT_TOKENS": 1000}}
    assert (await run(model, work, mode="react", engine=options)).status == "achieved"
    assert all(request_tokens(request) <= 11_000 for request in model.requests)
    assert "for lack of room: shot 9" in text_of(model.requests[1])
    assert "shot 0" in seen(requests_of(model, "compaction")[0])
    assert "shot 0" not in seen(model.requests[-1]) and "shot 5" in seen(model.requests[-1])


async def test_without_sight_or_ocr_the_error_names_the_extra(work, no_ocr):
    (work / "a.png").write_bytes(plain())
    (work / "a.pdf").write_bytes(scan(receipt(TAXI)))
    blind = {"settings": {"LLM_VISION": False}}
    model = ScriptedModel(steps={"react": [[call("read_file", path=n) for n in ("a.png", "a.pdf")], "No."]})
    with pytest.raises(UsageError, match="'ocr' extra"):
        await run(model, work, attachments=["a.png"], engine=blind)
    await run(model, work, mode="react", engine=blind)
    assert all(
        m.content.startswith("Error:") and "'ocr' extra" in m.content
        for m in model.requests[-1].messages[-2:]
    )

    refusing = FunctionModel(
        lambda request: ModelError("vision", "No pictures.") if request.images else "Yes."
    )
    result = await run(refusing, work, mode="direct", attachments=["a.png"])
    assert result.status == "failed" and "'ocr' extra" in result.error


@pytest.mark.slow
async def test_a_long_scan_comes_four_pages_at_a_time(work):
    (work / "a.pdf").write_bytes(scan(*[receipt(TAXI)] * 5))
    turns = [call("read_file", path="a.pdf"), call("read_file", path="a.pdf", chunk=2)]
    model = ScriptedModel(steps={"react": [*turns, call("read_file", path="a.pdf", view_page=2), "Done."]})
    await run(model, work, mode="react")
    results = [message for message in model.requests[-1].messages if message.role == "tool"]
    assert [[image.name[-1] for image in each.images] for each in results] == [list("1234"), ["5"], ["2"]]
    assert "chunk=2" in results[0].content
