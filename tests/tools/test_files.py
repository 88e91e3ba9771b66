import os
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from planloom.common.settings import Settings
from planloom.core.messages import Source
from planloom.errors import ToolError
from planloom.tools.files import documents
from planloom.tools.files.documents import Part
from planloom.tools.files.workspace import Workspace
from tests.tools.support import Toolbox, write

SHARED_FOLDER = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


async def test_a_small_file_is_returned_as_it_is_with_its_source(tools, workspace):
    write(workspace, {"data/a.csv": "a,b\n1,2\n"})
    for path in ("data/a.csv", "./data/../data/a.csv", "data\\a.csv", str(workspace / "data/a.csv")):
        output = await tools.output("read_file", path=path)
        assert (output.text, output.sources) == ("a,b\n1,2\n", (Source(kind="file", location="data/a.csv"),))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name;city\nJosé Muñoz;São Paulo\n", "cp1252"),
        ("Größe,Preis\n12,5 €\n", "cp1252"),
        ("品名,単価\n机,39500\n椅子,18100\n", "cp932"),
        ("日付,商品コード,数量\n" + "2024-01-02,39500\n" * 50, "cp932"),
        ("名称,价格\n桌子,395\n椅子,181\n", "gb18030"),
        ("Towar;Ilość\nKrzesło biurowe;12\n", "cp1250"),
        ("Товар;Количество\nСтул офисный;12\n", "cp1251"),
        ("品名,數量\n辦公椅,12\n", "big5"),
        ("품명,수량\n사무용 의자,12\n", "cp949"),
        ("a\tb\né\t机\n", "utf-16"),
        ("é,机\n", "utf-8-sig"),
        ("Ö,Ä\n5 €,±3\n", "utf-8"),
        ("BMW,price\nX3,50000\n", "utf-8"),
        ("\x1b[1mok\x1b[0m\n", "utf-8"),
    ],
)
async def test_text_reads_the_same_however_it_was_saved(tools, workspace, text, encoding, end):
    write(workspace, {"a.csv": text.replace("\n", end).encode(encoding)})
    assert (await tools.output("read_file", path="a.csv")).text == text


@pytest.mark.xfail(strict=True, reason="chardet takes four Han characters among digits for Korean")
async def test_shift_jis_with_only_a_short_header(tools, workspace):
    text = "日付,売上\n" + "2024-01-02,39500\n" * 50
    write(workspace, {"a.csv": text.encode("cp932")})
    assert (await tools.output("read_file", path="a.csv")).text == text


@SHARED_FOLDER
@given(st.text(st.characters(categories=("L", "N", "P", "S", "Zs"), include_characters="\n\t"), min_size=1))
async def test_what_is_written_is_read_back(tools, text):
    await tools.output("write_file", path="a.txt", content=text)
    assert await tools.text("read_file", path="a.txt") == text


async def test_a_name_from_a_mac_is_found_as_people_type_it(tools, workspace):
    write(workspace, {unicodedata.normalize("NFD", "café/見積データ.txt"): "ok"})
    assert await tools.text("read_file", path="café/見積データ.txt") == "ok"
    assert tools.asks("write_file", path="café/見積データ.txt", content="")


@pytest.mark.parametrize("typed", ["sales.csv", "data/SALES.csv", "data/sale.csv", "sales"])
async def test_a_missing_file_suggests_near_names(tools, workspace, typed):
    write(workspace, {"data/Sales.csv": "1", "notes.md": "2"})
    assert (await tools.error("read_file", path=typed)).endswith("Did you mean: data/Sales.csv?")


async def test_what_is_not_a_text_file_is_named_as_such(tools, workspace):
    write(workspace, {"a.bin": b"\x89PNG\r\n\x1a\n\0\0", "sub/b.doc": "x", "empty.txt": ""})
    os.mkfifo(workspace / "pipe")
    with open(workspace / "big.log", "wb") as big:
        big.truncate(60_000_000)
    problems = {
        "a.bin": "not text",
        "sub": "folder",
        "sub/b.doc": ".docx",
        "pipe": "not a file",
        "big.log": "oversized",
    }
    for path, problem in problems.items():
        assert problem in await tools.error("read_file", path=path)
    assert await tools.text("read_file", path="empty.txt") == "(empty file)"


async def test_a_long_file_comes_in_chunks_that_add_up(tools, workspace):
    text = "".join(f"row {number}\n" for number in range(6000))
    write(workspace, {"a.txt": text})
    chunks = [(await tools.text("read_file", path="a.txt", chunk=n)).rpartition("\n[") for n in (1, 2, 3)]
    assert "".join(body for body, _, _ in chunks) == text
    assert "chunk=2" in chunks[0][2] and "end of the file" in chunks[2][2]
    assert "1 to 3" in await tools.error("read_file", path="a.txt", chunk=4)
    assert await tools.text("search_files", text="row 5999") == "a.txt (line 6000, chunk 3): row 5999"


@SHARED_FOLDER
@given(st.lists(st.text("ab\n", max_size=60), min_size=1, max_size=5))
def test_chunks_lose_nothing_and_keep_to_their_size(monkeypatch, texts):
    monkeypatch.setattr(documents, "CHUNK_CHARS", 10)
    pieces = documents.split_into_chunks([Part(str(number), text) for number, text in enumerate(texts)])
    assert all(sum(len(part.text) for part in chunk.parts) <= 10 for chunk in pieces)
    for number, text in enumerate(texts):
        assert (
            "".join(part.text for chunk in pieces for part in chunk.parts if part.label == str(number))
            == text
        )


@pytest.fixture
def guarded(workspace, tmp_path):
    """A workspace with something secret behind every kind of path."""
    write(tmp_path, {"outside.txt": "secret", "workspace-2/a.txt": "secret"})
    private = [".env", "sub/.env.local", "planloom.toml", "state/log.txt", "keys.txt"]
    write(workspace, dict.fromkeys(private, "secret") | {"open.txt": "public"})
    links = {
        "out.txt": "../outside.txt",
        "up": "..",
        "env.txt": ".env",
        "new.txt": "../new.txt",
        "in.txt": "open.txt",
    }
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    (tmp_path / "planloom.toml").symlink_to(workspace / "keys.txt")
    (workspace / "keys.txt").write_text("# secret")
    return Toolbox(workspace, PLANLOOM_HOME=str(workspace / "state"))


@pytest.mark.parametrize(
    "path",
    [
        *(
            "../outside.txt",
            "../workspace-2/a.txt",
            "..\\outside.txt",
            "out.txt",
            "up/outside.txt",
            "new.txt",
        ),
        *(".env", ".ENV", "sub/.env.local", "env.txt", "planloom.toml", "state/log.txt", "keys.txt"),
    ],
)
async def test_no_tool_reaches_outside_or_into_settings(guarded, tmp_path, path):
    calls = {
        "read_file": {},
        "list_files": {},
        "search_files": {"text": "secret"},
        "write_file": {"content": "x"},
        "edit_file": {"old_text": "secret", "new_text": "x"},
    }
    for name, arguments in calls.items():
        error = await guarded.error(name, path=path, **arguments)
        assert "outside the workspace" in error or "is private" in error
    assert "secret" not in await guarded.error("python", code=f"open({path!r}).read()")
    assert (tmp_path / "outside.txt").read_text() == "secret"
    assert not (tmp_path / "new.txt").exists()


async def test_listing_and_searching_pass_over_what_is_closed(guarded):
    assert await guarded.text("list_files") == "in.txt\nopen.txt"
    assert await guarded.text("search_files", text="secret") == "No matches."


@SHARED_FOLDER
@given(
    st.lists(st.sampled_from(["..", ".", "", "up", "sub", "workspace", "loop", "out.txt", "\0", "x" * 300]))
)
@example(["loop", "..", "out.txt"])
def test_any_path_resolves_inside_or_is_refused(guarded, workspace, parts):
    if not (workspace / "loop").is_symlink():
        (workspace / "loop").symlink_to("loop")
    try:
        real = Workspace(workspace, Settings()).resolve("/".join(parts))
    except ToolError:
        return
    assert os.path.commonpath([os.path.realpath(real), workspace]) == str(workspace)


async def test_listing_takes_a_folder_or_a_pattern_and_says_when_it_is_cut(tools, workspace):
    write(workspace, dict.fromkeys(["b.PDF", "docs/a.pdf", "docs/[old]/c.txt", ".git/config"], ""))
    assert await tools.text("list_files") == "b.PDF\ndocs/a.pdf\ndocs/[old]/c.txt"
    assert await tools.text("list_files", path="docs/[old]") == "docs/[old]/c.txt"
    assert await tools.text("list_files", path="**/*.pdf") == "b.PDF\ndocs/a.pdf"
    write(workspace, {f"many/{number}": "" for number in range(1001)})
    assert "Only the first 1000" in await tools.text("list_files")


async def test_search_ignores_case_and_width_and_says_what_it_missed(tools, workspace):
    write(
        workspace, {"a.txt": "x\nÉTÉ ＡＢ-1 (a+)\n", "b.txt": "x" * 900 + "été ab-1 (a+)", "c.pdf": "broken"}
    )
    output = await tools.output("search_files", text="été ab-1 (a+)")
    first, second, note = output.shown.splitlines()
    assert first == "a.txt (line 2): ÉTÉ ＡＢ-1 (a+)"
    assert second.endswith("été ab-1 (a+)") and len(second) < 300
    assert note == "[1 could not be read, such as: c.pdf]"
    assert [source.location for source in output.sources] == ["a.txt", "b.txt"]


async def test_only_files_that_the_run_made_change_without_approval(tools, workspace):
    write(workspace, {"theirs.md": "a"})
    (workspace / "link.md").symlink_to("theirs.md")
    assert not tools.asks("write_file", path="out/new.md", content="a")
    output = await tools.output("write_file", path="./out/new.md", content="a")
    assert output.files == output.created == ("out/new.md",)
    assert not tools.asks("edit_file", path="out/../out/new.md", old_text="a", new_text="b")
    replaced = await tools.output("write_file", path="theirs.md", content="b")
    assert (replaced.files, replaced.created) == (("theirs.md",), ())
    for path in ("theirs.md", "link.md", ".git/hooks/pre-commit"):
        assert tools.asks("write_file", path=path, content="c")
    assert tools.asks("edit_file", path="theirs.md", old_text="b", new_text="c")


async def test_a_failed_write_leaves_the_old_file_and_nothing_else(tools, workspace, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    write(workspace, {"a.txt": "old"})
    monkeypatch.setattr(os, "fsync", full_disk)
    assert "No space left" in await tools.error("write_file", path="a.txt", content="new")
    assert "cannot be written as text" in await tools.error("write_file", path="a.docx", content="new")
    assert [(path.name, path.read_text()) for path in workspace.iterdir()] == [("a.txt", "old")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
async def test_an_edit_keeps_the_encoding_line_ends_and_mode(tools, workspace, encoding):
    write(workspace, {"a.csv": "品名,単価\r\n机,39500\r\n椅子,18100\r\n".encode(encoding)})
    (workspace / "a.csv").chmod(0o750)
    await tools.output("edit_file", path="a.csv", old_text="39500\n椅子", new_text="1\n棚,2\n椅子")
    assert (workspace / "a.csv").read_bytes() == "品名,単価\r\n机,1\r\n棚,2\r\n椅子,18100\r\n".encode(
        encoding
    )
    assert (workspace / "a.csv").stat().st_mode & 0o777 == 0o750


async def test_an_edit_must_match_once(tools, workspace):
    write(workspace, {"a.txt": "a a"})
    assert "2 times" in await tools.error("edit_file", path="a.txt", old_text="a", new_text="b")
    assert "is not in" in await tools.error("edit_file", path="a.txt", old_text="", new_text="b")
    await tools.output("edit_file", path="a.txt", old_text="a", new_text="机", replace_all=True)
    assert (workspace / "a.txt").read_bytes() == "机 机".encode()


def test_building_the_tools_imports_nothing_heavy():
    program = """
import pathlib, sys
from planloom.common.settings import Settings
from planloom.tools.builtin import builtin_tools
builtin_tools(Settings(), pathlib.Path())
heavy = {"aiohttp", "bs4", "chardet", "jsonschema", "numpy", "openpyxl", "pydantic_monty", "trafilatura"}
print(heavy & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
