"""Uploads and downloads."""

from pathlib import Path

import pytest

from planloom.server.files import preview
from planloom.testing import ScriptedModel, call
from tests.helpers import asked


async def upload(api, name, content=b"x"):
    return (await api.ok("POST", "/api/files", 201, files={"file": (name, content)}))["path"]


async def test_a_run_reads_an_upload_and_its_own_file_is_downloaded(serve):
    turns = [
        call("read_file", path="uploads/売上.csv"),
        call("write_file", path="out/集計 #1.html", content="<b>7</b>"),
        "Done.",
    ]
    model = ScriptedModel(steps={"step": turns})
    api = await serve(model, tools=None)
    path = await upload(api, "売上.csv", "品目,数\nりんご,7\n".encode())
    run_id = await api.start("Add it up.", attachments=[path])
    assert (await api.done(run_id))["files"] == ["out/集計 #1.html"]
    assert "Attached files: uploads/売上.csv" in asked(model, "plan")[0]
    assert "りんご" in asked(model, "turn")[1]

    route = f"/api/runs/{run_id}/files/out/集計%20%231.html"
    response = await api.get(route)
    assert response.text == "<b>7</b>"
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["content-disposition"].startswith("attachment")
    assert "wrote no file" in await api.refusal("GET", f"/api/runs/{run_id}/files/{path}", 404)
    Path("out/集計 #1.html").unlink()
    assert "no longer" in await api.refusal("GET", route, 404)


async def test_nothing_outside_the_workspace_is_attached_or_downloaded(serve, tmp_path):
    (workspace := tmp_path / "work").mkdir()
    (outside := tmp_path / "outside.txt").write_text("private")
    (workspace / ".env").write_text("A=1")
    turns = [call("write_file", path="note.txt", content="Hello."), "Done."]
    api = await serve(ScriptedModel(steps={"step": turns}), tools=None, workspace=workspace)
    for path, words in [("../outside.txt", "outside"), (".env", "private"), ("nothing.txt", "Upload it")]:
        assert words in await api.refusal("POST", "/api/runs", 400, json={"goal": "x", "attachments": [path]})

    await api.done(run_id := await api.start())
    await api.refusal("GET", f"/api/runs/{run_id}/files/..%2Foutside.txt", 404)
    (workspace / "note.txt").unlink()
    (workspace / "note.txt").symlink_to(outside)
    assert "outside" in await api.refusal("GET", f"/api/runs/{run_id}/files/note.txt", 400)


async def test_an_upload_keeps_its_bytes_and_gets_a_safe_new_name(serve):
    api = await serve()
    for number, (name, saved) in enumerate(
        [
            ("a.txt", "a.txt"),
            ("a.txt", "a-2.txt"),
            ("../../b.txt", "b.txt"),
            ("C:\\Users\\me\\c.txt", "c.txt"),
            (".env", "env"),
            ("..", "file"),
            ("what?, why.txt", "what__ why.txt"),
            ("cafe\u0301.txt", "caf\u00e9.txt"),
            ("長" * 300 + ".txt", "長" * 60 + ".txt"),
        ]
    ):
        content = b"\xff\xfe\r\n\x00" * number
        assert await upload(api, name, content) == f"uploads/{saved}"
        assert Path("uploads", saved).read_bytes() == content
    assert "private" in await api.refusal("POST", "/api/files", 400, files={"file": ("planloom.toml", b"")})
    assert "`file` is missing" in await api.refusal("POST", "/api/files", 422, files={"other": ("a", b"")})


async def test_a_file_is_served_and_previewed_as_each_run_wrote_it(serve):
    def turn(request):
        content = "a;b\n" + "1,5;x\n" * 200 if "first" in request.messages[-1].content else "later"
        return call("write_file", path="表.csv", content=content)

    api = await serve(ScriptedModel(steps={"step": [turn, "Done."]}), tools=None)
    await api.done(first := await api.start("The first."))
    Path("表.csv").unlink()
    await api.done(second := await api.start("Another."))
    assert (await api.get(f"/api/runs/{first}/files/表.csv")).text == "later"
    response = await api.get(f"/api/runs/{first}/files/表.csv?as_written=true")
    assert (
        response.text.startswith("a;b\n") and response.headers["content-type"] == "application/octet-stream"
    )
    [part] = (await api.ok("GET", f"/api/runs/{first}/previews/表.csv"))["parts"]
    assert (part["rows"][:2], len(part["rows"]), part["cut"]) == ([["a", "b"], ["1,5", "x"]], 100, True)
    await api.refusal("GET", f"/api/runs/{second}/previews/other.csv", 404)


async def test_a_folder_is_uploaded_with_its_paths_and_named_in_the_goal(serve):
    async def into(folder, status=201):
        return await api.ok(
            "POST", "/api/files", status, files={"file": ("a.txt", b"A")}, data={"folder": folder}
        )

    api = await serve(model := ScriptedModel(), tools=None)
    made = [(await api.ok("POST", "/api/folders", 201, json={"name": "契約"}))["path"] for _ in range(2)]
    assert made == ["uploads/契約", "uploads/契約-2"]
    assert await into("uploads/契約/2024/q1?") == {"path": "uploads/契約/2024/q1_/a.txt"}
    assert await into("uploads/契約") == {"path": "uploads/契約/a.txt"}
    assert await into("uploads/契約") == {"path": "uploads/契約/a-2.txt"}
    for folder, words in [
        ("src", "under uploads/"),
        ("uploads/../src", "under uploads/"),
        ("uploads" + "/a" * 21, "20 levels"),
        ("uploads/home/.ssh", "private"),
        ("uploads/契約/a.txt/inner", "in its way"),
    ]:
        assert words in (await into(folder, 400))["detail"]
    assert "private" in await api.refusal("POST", "/api/folders", 400, json={"name": ".ssh"})
    await api.done(await api.start(attachments=["uploads/契約/"]))
    assert "Attached files: uploads/契約" in asked(model, "plan")[0]


async def test_only_what_is_in_uploads_can_be_deleted(serve):
    api = await serve()
    Path("mine.txt").write_text("Mine")
    file, kept = await upload(api, "a.txt"), await upload(api, "b.txt")
    await api.ok(
        "POST", "/api/files", 201, files={"file": ("c.txt", b"C")}, data={"folder": "uploads/in/deep"}
    )
    for path in ("mine.txt", "uploads/../mine.txt", "uploads", "uploads/", ""):
        await api.refusal("DELETE", "/api/files", 400, params={"path": path})
    for path in (file, file, "uploads/in/"):
        await api.ok("DELETE", "/api/files", 204, params={"path": path})
    assert list(Path("uploads").iterdir()) == [Path(kept)] and Path("mine.txt").exists()


@pytest.mark.parametrize(
    ("name", "text", "row"),
    [
        ("a.csv", "1,20;2,5\n", ["1,20", "2,5"]),
        ("a.csv", "net;tax\n1,20;2,5\n3,1;4,2\n", ["3,1", "4,2"]),
        ("a.csv", "1,2\n3,4\n", ["3", "4"]),
        ("a.csv", 'id,tags\n1,"a;b;c;d"\n', ["1", "a;b;c;d"]),
        ("a.tsv", "a,b,c\td\n", ["a,b,c", "d"]),
    ],
)
async def test_a_preview_has_the_right_columns(name, text, row):
    assert (await preview(name, text.encode())).parts[0].rows[-1] == row


async def test_a_follow_up_is_refused_files_that_it_could_not_read(serve):
    for tools, path, reason in (
        ((), await upload(await serve(), "a.txt"), "cannot read"),
        (None, "b.txt", "Upload it"),
    ):
        api = await serve(tools=tools)
        await api.asked(run_id := await api.start(approve=True))
        body = {"content": "Use this.", "attachments": [path]}
        assert reason in await api.refusal("POST", f"/api/runs/{run_id}/messages", 400, json=body)
