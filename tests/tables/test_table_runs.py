"""Tables beside the engine's other features: crashes, reuse, estimates, follow-ups, planners and undo."""

import json
from pathlib import Path

import pytest

from planloom import Engine
from planloom.models.protocol import ModelError
from planloom.models.tokens import request_tokens
from planloom.testing import call
from tests.helpers import Hold, asked, first_event, requests_of, step, until
from tests.tables.readers import cells_of, items_asked, items_of, read, reader, table, values, write_receipts

MORE = {"shop": "The seller", "total": {"type": "number"}, "day": {"type": "date"}}


def except_for(name, reply):
    return lambda request: reply if f"{name}\n" in request.messages[1].content else read(request)


async def test_rows_that_the_provider_lost_stop_the_run_and_only_they_are_asked_again(monkeypatch):
    monkeypatch.setenv("LLM_MAX_RETRIES", "0")
    write_receipts(60)
    down = reader(table=except_for("Shop 59", ModelError("transient", "Overloaded.")))
    failed = await Engine(model=down).run("Go.", plan=[table(save="t.jsonl")])
    lost = failed.steps[0].coverage.lost
    assert failed.status == "failed" and "Resume" in failed.error and 0 < lost < 60
    assert not Path("t.jsonl").exists() and not requests_of(down, "verdict")
    result = await Engine(model=(model := reader())).resume(failed.run_id)
    assert result.status == "achieved" and len(items_asked(model)) == lost
    assert values(result, "shop") == [f"Shop {n}" for n in range(60)]


async def test_after_an_interruption_finished_rows_are_kept_even_if_the_folder_has_changed():
    write_receipts(60)
    async with Engine(model=reader(table=except_for("Shop 59", Hold()))) as engine:
        run = await engine.start("Go.", plan=[table()])
        done = (await first_event(run, type="table_rows")).coverage.done
    Path("in/001.txt").write_text("Shop: Changed")
    result = await Engine(model=(model := reader())).resume(run.id)
    assert values(result, "shop") == ["Changed" if n == 1 else f"Shop {n}" for n in range(60)]
    assert len(items_asked(model)) <= 60 - done + 1


async def test_a_spent_budget_keeps_the_rows_that_were_paid_for():
    write_receipts(100)
    first = await Engine(model=(before := reader())).run("Go.", plan=[table()], max_calls=2)
    assert first.status == "not_achieved" and len(first.steps[0].table) == len(items_asked(before)) > 0
    result = await Engine(model=(after := reader())).resume(first.run_id, max_calls=100)
    assert result.status == "achieved" and len(items_asked(before) + items_asked(after)) == 100


async def test_reuse_is_by_cell_and_the_answer_says_what_changed():
    write_receipts(4)
    engine = Engine(model=(model := reader()))
    first = await engine.run("Go.", plan=[table(save="in/t.jsonl")])
    model.requests.clear()
    same = await engine.run("Go.", reuse=first.run_id)
    assert same.steps[0].reused and same.usage.calls == 0 and same.answer == first.answer

    Path("in/001.txt").write_text("Shop: Other\nTotal: 2000.5")
    Path("in/003.txt").rename("in/moved.txt")
    second = await engine.run("Another goal.", reuse=same.run_id)
    assert items_asked(model) == ["Shop: Other\nTotal: 2000.5"] and not second.steps[0].reused
    for line in ('in/001.txt, shop: "Shop 1" → "Other"', "in/moved.txt: new", "in/003.txt: no longer there"):
        assert line in second.answer

    model.requests.clear()
    third = await engine.run("Go.", reuse=second.run_id, plan=[table(columns=MORE, save="in/t.jsonl")])
    assert [list(cells_of(request)) for request in requests_of(model, "table")] == [["day"]]
    assert values(third, "shop") == values(second, "shop") and "Changed" not in third.answer
    assert list(map(json.loads, Path("in/t.jsonl").read_text().splitlines())) == third.steps[0].table

    for change in ({"plan": [table(task="Read them anew.", save="in/t.jsonl")]}, {"redo": ["t"]}):
        model.requests.clear()
        await engine.run("Go.", reuse=third.run_id, **change)
        assert len(items_asked(model)) == 4


async def test_a_row_that_moves_is_reused_and_a_dependent_sees_a_change_beyond_the_sample():
    def write(*shops):
        Path("m.csv").write_text("Text\n" + "".join(f'"\nShop: {shop}"\n' for shop in shops))

    plan = [table(for_each={"rows": "m.csv"}, columns={"shop": {"evidence": True}}), step("next", "t")]
    write(*range(300))
    engine = Engine(model=(model := reader(table=read_rows)))
    first = await engine.run("Go.", plan=plan)
    write(*range(299), "last")
    second = await engine.run("Go.", reuse=first.run_id)
    assert second.steps[0].result == first.steps[0].result and not second.steps[1].reused
    write("new", *range(299), "last")
    model.requests.clear()
    third = await engine.run("Go.", reuse=second.run_id)
    assert len(items_asked(model)) == 1 and third.steps[0].coverage.changed == 1
    assert all(row["evidence"]["shop"]["location"] == row["item"] for row in third.steps[0].table)


def read_rows(request):
    return {"rows": [{"item": id_, "shop": text.split()[-1]} for id_, text in items_of(request).items()]}


async def test_an_agent_runs_again_for_the_file_that_changed():
    write_receipts(3)
    engine = Engine(model=(model := reader()))
    first = await engine.run("Go.", plan=[step("f", for_each={"files": "in"})])
    Path("in/001.txt").write_text("Shop: Other")
    model.requests.clear()
    await engine.run("Go.", reuse=first.run_id)
    assert [request.step_id for request in requests_of(model)] == ["f[2]"]


async def test_replacing_the_users_file_asks_first_and_can_be_undone():
    write_receipts()
    Path("t.jsonl").write_text("mine\n")
    run = await Engine(model=(model := reader())).start("Go.", plan=[table(save="t.jsonl")])
    [approval] = (await run.result()).approvals
    assert approval.kind == "tool" and Path("t.jsonl").read_text() == "mine\n"
    await run.answer(approval.approval_id)
    assert (await run.result()).status == "achieved" and len(items_asked(model)) == 3
    assert "Shop 2" in Path("t.jsonl").read_text()
    await run.undo()
    assert Path("t.jsonl").read_text() == "mine\n"


async def test_a_denied_save_fails_the_step_and_keeps_its_rows():
    write_receipts()
    Path("t.jsonl").write_text("mine\n")
    plan = {"steps": [table(save="t.jsonl")], "output": "t"}
    result = await Engine(model=reader()).run("Go.", plan=plan, approvals="deny")
    assert result.status == "not_achieved" and "not saved" in result.error and len(result.steps[0].table) == 3


async def estimated(model, **arguments):
    write_receipts(200)
    run = await Engine(model=model).start("Go.", confirm_tokens=1000, **arguments)
    [approval] = (await run.result()).approvals
    return run, approval


async def test_an_estimate_shows_five_items_and_is_near_the_real_tokens():
    run, approval = await estimated(model := reader(), plan=[table()])
    estimate = approval.estimate
    assert (approval.kind, estimate.items, len(items_asked(model))) == ("estimate", 200, 5)
    assert [row["shop"] for row in estimate.sample] == [f"Shop {n}" for n in range(5)]
    await run.answer(approval.approval_id)
    assert (await run.result()).status == "achieved" and len(items_asked(model)) == 200
    usage = [event async for event in run.events() if event.type == "table_rows"][-1].usage
    assert usage.input_tokens == sum(map(request_tokens, requests_of(model, "table")))
    assert estimate.tokens == pytest.approx(usage.input_tokens + usage.output_tokens, rel=0.2)


async def test_a_small_table_and_reused_cells_need_no_estimate():
    write_receipts(200)
    engine = Engine(model=reader())
    first = await engine.run("Go.", plan=[table()], confirm_tokens=500_000)
    second = await engine.run("Go.", reuse=first.run_id, confirm_tokens=0)
    assert (first.status, second.status) == ("achieved", "achieved")


async def test_denying_an_estimate_ends_the_run_with_the_five_and_a_resume_asks_again():
    run, approval = await estimated(model := reader(), plan=[table()])
    await run.answer(approval.approval_id, granted=False)
    result = await run.result()
    assert (result.status, len(result.steps[0].table)) == ("cancelled", 5)
    [again] = (await Engine(model=model).resume(run.id)).approvals
    assert again.estimate == approval.estimate and len(items_asked(model)) == 5


async def test_a_comment_on_an_estimate_goes_to_the_planner_whose_table_keeps_the_five():
    model = reader([table()], replans=[[table(id="u", columns=MORE)]])
    run, approval = await estimated(model, mode="dag")
    await run.answer(approval.approval_id, granted=False, comment="Add the day.")
    [again] = (await run.result()).approvals
    assert "Add the day." in (replan := asked(model, "plan")[1]) and '"The seller"' in replan
    await run.answer(again.approval_id)
    result = await run.result()
    assert result.status == "achieved" and result.answer.count("read in full") == 1
    assert sum(len(items_of(r)) for r in requests_of(model, "table") if "shop" in cells_of(r)) == 200


async def test_a_large_fan_out_asks_after_five_items():
    run, approval = await estimated(model := reader(), plan=[step("f", for_each={"files": "in/00*"})])
    assert (approval.estimate.items, len(approval.estimate.sample), len(requests_of(model))) == (10, 5, 5)
    await run.answer(approval.approval_id)
    assert (await run.result()).status == "achieved" and len(requests_of(model)) == 10


async def test_a_follow_up_stops_a_table_and_the_next_plan_reuses_its_rows(monkeypatch):
    monkeypatch.setattr("planloom.tables.run.FIRST_REQUESTS", 1)
    write_receipts(100)
    hold = Hold(read)
    model = reader([table()], replans=[[table(id="u", save="t.jsonl")]], table=hold)
    run = await Engine(model=model).start("Go.", mode="dag")
    await until(hold.reached.is_set)
    await run.follow_up("Save it too.")
    hold.release()
    result = await run.result()
    assert [each.status for each in result.steps] == ["skipped", "completed"]
    assert result.status == "achieved" and len(items_asked(model)) == 100


async def test_a_later_turn_pays_only_for_its_new_column():
    write_receipts(10)
    await Engine(model=reader([table(save="t.jsonl")])).run("Go.", mode="dag", conversation_id="c")
    written = [
        {"name": "shop", "description": "The seller", "evidence": True},
        {"name": "day", "type": "date"},
    ]
    model = reader([table(columns=written, save="t.jsonl")])
    result = await Engine(model=model).run("Add the day.", conversation_id="c")
    assert result.status == "achieved" and '"task":"Read the receipts."' in asked(model, "plan")[0]
    assert [list(cells_of(request)) for request in requests_of(model, "table")] == [["day"]]


async def test_the_planner_and_the_router_see_the_shape_only_where_there_is_wide_work():
    await Engine(model=(empty := reader())).run("Go.")
    write_receipts(10)
    await Engine(model=(wide := reader())).run("Go.")
    await Engine(model=(barred := reader())).run("Go.", deny_tools=["read_file"])
    for purpose in ("route", "plan"):
        assert "in/*.txt (10 files, 1 kB, such as 000.txt)" in asked(wide, purpose)[0]
        assert all("table" not in asked(model, purpose)[0] for model in (empty, barred))
    assert ["columns" in str(requests_of(each, "plan")[0].schema) for each in (empty, wide)] == [False, True]


@pytest.mark.parametrize("mode", ["react", "auto"])
async def test_a_react_agent_hands_wide_work_over(mode):
    write_receipts(10)
    model = reader([table()], route="react", steps={"react": [call("split_task"), "Here it is."]})
    result = await Engine(model=model).run("Make a table of in/", mode=mode)
    assert result.answer.startswith("Here it is.\n\n> 10 of 10 files read in full") and not result.gaps
    first, second = requests_of(model, step_id="react")  # the hedged turn was the first
    assert "split_task" in [tool.name for tool in first.tools] and "Shop 9" in second.messages[-1].content


async def test_a_planners_table_with_no_source_goes_back_to_it():
    write_receipts()
    plans = iter([[table(for_each=None)], [table()]])
    model = reader(lambda request: {"steps": next(plans)})
    assert (await Engine(model=model).run("Go.", mode="dag")).status == "achieved"
    assert "must name files" in asked(model, "plan")[1]


async def test_an_exported_plan_keeps_its_table():
    write_receipts()
    engine = Engine(model=reader([table(save="t.jsonl", many=True)]))
    run = await engine.start("Go.", mode="dag")
    first = await run.result()
    again = await engine.run("Go.", plan=await run.plan(), approvals="grant")
    assert again.steps[0].table == first.steps[0].table and again.steps[0].result == first.steps[0].result
