"""Pictures over HTTP."""

from planloom.testing import ScriptedModel
from tests.helpers import text_of
from tests.pictures.samples import inline, plain, seen


def message(url, text="What is this?"):
    parts = [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]
    return {"role": "user", "content": parts}


async def test_an_uploaded_picture_reaches_the_model_and_is_served(serve):
    api = await serve(model := ScriptedModel(), tools=None)
    files = [("a.png", plain()), ("bad.png", b"x")]
    paths = [(await api.ok("POST", "/api/files", 201, files={"file": file}))["path"] for file in files]
    run_id = await api.start("Look.", mode="react", attachments=paths)
    assert (await api.done(run_id))["status"] == "achieved"
    (image,) = model.requests[0].images
    response = await api.get(f"/api/runs/{run_id}/pictures/{image.sha256}")
    assert (response.content, response.headers["content-type"]) == (plain(), "image/png")
    await api.refusal("GET", f"/api/runs/{await api.start()}/pictures/{image.sha256}", 404)


async def test_attaching_a_file_does_not_get_round_a_ban_on_reading(serve, tmp_path):
    (tmp_path / "notes.txt").write_text("4711")
    api = await serve(model := ScriptedModel())
    await api.done(await api.start("Look.", mode="direct", attachments=["notes.txt"]))
    assert "notes.txt" in text_of(model.requests[0]) and "4711" not in text_of(model.requests[0])


async def test_chat_completions_take_inline_pictures_and_fetch_none(serve):
    api = await serve(model := ScriptedModel())
    messages = [
        message(inline(plain("blue"))),
        {"role": "assistant", "content": "Blue."},
        message(inline(plain()), ""),
    ]
    await api.ok("POST", "/v1/chat/completions", json={"model": "planloom-direct", "messages": messages})
    assert [image.getpixel((0, 0)) for image in seen(model.requests[0]).values()] == [
        (255, 0, 0),
        (0, 0, 255),
    ]
    for url, words in [(f"{api.url}/logo.png", "fetches no pictures"), (inline(b"junk"), "damaged")]:
        response = await api.post(
            "/v1/chat/completions", json={"model": "planloom", "messages": [message(url)]}
        )
        assert response.status_code == 400 and words in response.text
