"""A table's rows, the passages behind its values, and its estimate."""

from pathlib import Path

from planloom import Engine, Hooks
from planloom.server import create_app
from tests.server.agreements import Reader, terms, write
from tests.server.rig import TOKEN, Api, serving


async def passage(api, run_id, item, column=None, status=200):
    cell = {"item": item} | ({"column": column} if column else {})
    return await api.ok("GET", f"/api/runs/{run_id}/passage", status, params=cell)


def highlighted(found):
    return found["text"][slice(*found["span"])]


async def test_a_table_is_paged_and_its_file_downloaded(serve):
    for number in range(3):
        write(Path("in"), f"{number}.txt", cap=1000 + number)
    api = await serve(Reader(), tools=None)
    await api.done(run_id := await api.start(plan={"steps": [terms(save="out.csv")]}))
    first = await api.ok("GET", f"/api/runs/{run_id}/table?limit=2")
    rest = await api.ok("GET", f"/api/runs/{run_id}/table?step_id=terms&round=1&start={first['next']}")
    assert [row["cap"] for row in first["rows"] + rest["rows"]] == [1000, 1001, 1002]
    assert (rest["next"], rest["coverage"]["read"], rest["columns"]["cap"]["type"]) == (None, 3, "integer")
    assert "no table" in await api.refusal("GET", f"/api/runs/{run_id}/table?step_id=other", 404)
    Path("out.csv").write_text("Edited since.")
    assert "1002" in (await api.get(f"/api/runs/{run_id}/files/out.csv?as_written=true")).text


async def test_a_passage_is_found_in_its_source_as_that_is_now(serve):
    write(Path("in"), "a.txt", party="😀 " * 2000)
    write(Path("in"), "b.txt", law=None)
    api = await serve(Reader(), tools=None)
    await api.done(run_id := await api.start(plan={"steps": [terms()]}))
    found = await passage(api, run_id, "in/a.txt", "law")
    assert highlighted(found) == "5. Governing law. The laws of Ohio govern this agreement."
    assert (found["location"], found["changed"], found["span"][0]) == ("line 7", False, 1500)
    invented = await passage(api, run_id, "in/b.txt", "law")
    assert invented["span"] is None and invented["text"].startswith("SUPPLY")
    await passage(api, run_id, "in/a.txt", "other", 404)
    Path("other.txt").write_text("No item.")
    await passage(api, run_id, "other.txt", "law", 404)

    write(Path("in"), "a.txt", law="Utah")
    lost, kept = [await passage(api, run_id, "in/a.txt", column) for column in ("law", "cap")]
    assert (lost["changed"], lost["span"], kept["changed"]) == (True, None, True)
    assert "$50,000" in highlighted(kept)
    Path("in/a.txt").unlink()
    assert "does not exist" in (await passage(api, run_id, "in/a.txt", "law"))["problem"]


async def test_the_passage_of_a_spreadsheet_row(serve):
    Path("in.csv").write_text("note\nThe laws of Ohio govern.\nThe laws of Utah govern.\n")
    api = await serve(Reader(), tools=None)
    plan = {"steps": [terms(for_each={"rows": "in.csv"}, columns={"law": {"evidence": True}})]}
    await api.done(run_id := await api.start(plan=plan))
    found = await passage(api, run_id, "row 3", "law")
    assert (found["path"], found["location"], found["changed"]) == ("in.csv", "row 3", False)
    assert "Utah" in highlighted(found)
    Path("in.csv").write_text("note\nThe laws of Ohio govern.\n")
    assert "no longer" in (await passage(api, run_id, "row 3", "law"))["problem"]


async def test_a_passage_hides_what_hooks_hid_from_the_model(serve):
    class Anonymous(Hooks):
        def after_tool(self, name, result, run):
            return result.replace("Alder Freight", "X")

    write(Path("in"), "a.txt")
    async with (
        serving(create_app(Engine(model=Reader(), hooks=[Anonymous()]), TOKEN)) as url,
        Api(url) as api,
    ):
        await api.done(run_id := await api.start(plan={"steps": [terms()]}))
        found = await passage(api, run_id, "in/a.txt", "law")
    assert "Alder" not in found["text"] and "Ohio" in highlighted(found) and not found["changed"]
    without = await passage(await serve(), run_id, "in/a.txt", "law")
    assert without["text"] == "" and "Anonymous" in without["problem"]


async def test_a_large_table_waits_at_its_estimate(serve):
    for number in range(12):
        write(Path("in"), f"{number}.txt", cap=1000 + number)
    api = await serve(Reader(), tools=None)
    run_id = await api.start(plan={"steps": [terms()]}, confirm_tokens=1)
    asked = await api.asked(run_id)
    assert (asked["kind"], asked["estimate"]["items"], len(asked["estimate"]["sample"])) == (
        "estimate",
        12,
        5,
    )
    assert len((await api.ok("GET", f"/api/runs/{run_id}/table"))["rows"]) == 5
    await api.decide(asked)
    await api.done(run_id)
    assert len((await api.ok("GET", f"/api/runs/{run_id}/table"))["rows"]) == 12
