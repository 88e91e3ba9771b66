"""Names that look alike, and text that is not clean UTF-8."""

import pytest

from tests.tools.support import tree, write

PRICES = "item,city,price\nTea,Tromsø,£3.50\n"
LINES = "Tromsø café 東京\n" * 200


@pytest.mark.parametrize(
    ("on_disk", "typed"),
    [
        ("Screenshot at 9.41.07\u202fAM.txt", "Screenshot at 9.41.07 AM.txt"),
        ("Q1\u00a0bills/a\u3000b.txt", "Q1 bills/a b.txt"),
        ("a b.txt", "a\u202fb.txt"),
        ("見積（２０２４）.txt", "見積(2024).txt"),
        ("ﾃﾞｰﾀ.txt", "データ.txt"),
        ("\u200eCapture d\u2019e\u0301cran.txt", "Capture d'écran.txt"),
    ],
)
async def test_a_name_is_found_as_it_is_typed(tools, workspace, on_disk, typed):
    write(workspace, {on_disk: "old"})
    assert await tools.text("read_file", path=typed) == "old"
    assert await tools.text("list_files", path=typed) == on_disk
    assert await tools.text("list_files", path=typed.replace(".txt", ".t*")) == on_disk
    await tools.output("edit_file", path=typed, old_text="old", new_text="new")
    assert {name: data for name, data in tree(workspace).items() if data} == {on_disk: b"new"}


async def test_names_that_differ_stay_apart_and_private_ones_stay_private(tools, workspace):
    write(workspace, {"a b.txt": "plain", "a\u00a0b.txt": "other", "x².txt": "square", ".env": "A=1"})
    assert await tools.text("read_file", path="a b.txt") == "plain"
    assert await tools.text("read_file", path="a\u00a0b.txt") == "other"
    assert "does not exist" in await tools.error("read_file", path="x2.txt")
    assert "private" in await tools.error("read_file", path=".e\u200bnv")


async def test_an_assumed_encoding_is_named_and_another_can_be_given(tools, workspace):
    write(workspace, {"a.csv": PRICES.encode("cp1252")})
    output = await tools.output("read_file", path="a.csv")
    assumed = output.note.partition(" was assumed")[0].split()[-1]
    assert output.text == PRICES.encode("cp1252").decode(assumed)
    assert "not valid UTF-8 at line 2" in output.note
    assert output.note in await tools.text("search_files", text="nowhere")
    assert await tools.text("read_file", path="a.csv", encoding="Windows-1252") == PRICES
    assert "Tea,Tromsø" in await tools.text("search_files", text="£3.50", encoding="cp1252")
    await tools.output("edit_file", path="a.csv", old_text="Tea", new_text="Crème", encoding="cp1252")
    assert (workspace / "a.csv").read_bytes() == PRICES.replace("Tea", "Crème").encode("cp1252")


async def test_a_file_is_written_in_the_encoding_given_or_not_at_all(tools, workspace):
    await tools.output("write_file", path="a.csv", content=PRICES, encoding="cp1252")
    assert "has no '東'" in await tools.error("write_file", path="a.csv", content="東", encoding="cp1252")
    for wrong in ("ansi text", "base64"):
        assert "not an encoding" in await tools.error("write_file", path="a.csv", content="", encoding=wrong)
        assert "not an encoding" in await tools.error("read_file", path="a.csv", encoding=wrong)
    assert (workspace / "a.csv").read_bytes() == PRICES.encode("cp1252")


async def test_a_character_cut_at_the_end_costs_only_itself(tools, workspace):
    write(workspace, {"a.log": LINES.encode() + b"\xe6\x9d"})
    output = await tools.output("read_file", path="a.log")
    assert output.text == LINES + "\ufffd"
    assert "line 201" in output.note


async def test_a_character_cut_in_the_middle_is_named_with_its_line(tools, workspace):
    write(workspace, {"a.log": LINES.encode() + b"\xe6\x9d\n" + LINES.encode()})
    assert "not valid UTF-8 at line 201" in await tools.text("read_file", path="a.log")
    assert "not valid UTF-8 at line 201" in await tools.text("search_files", text="東京")
    assert (await tools.output("read_file", path="a.log", encoding="utf-8")).text == f"{LINES}\ufffd\n{LINES}"
    assert "a.log (line 1)" in await tools.text("search_files", text="東京", encoding="utf-8")
