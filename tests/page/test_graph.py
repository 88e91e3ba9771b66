"""The graph, a step's details, rounds and the timeline."""

import re
from itertools import pairwise

from playwright.sync_api import expect

from planloom import ToolError, tool
from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.helpers import ThreadHold, step
from tests.page.rig import (
    button,
    details_of,
    downloaded,
    expect_states,
    expect_status,
    node,
    region,
    send,
    show,
    stalling,
)

DIAMOND = [step("lyon"), step("graz"), step("compare", "lyon", "graz")]
BROKEN = ModelError("refusal", "The model would not do this.")


@tool(read_only=True)
def population(city: str) -> int:
    """The number of people who live in a city."""
    if city != "Lyon":
        raise ToolError(f"There is no record of {city}.")
    return 522_250


def test_the_graph_grows_as_the_planner_writes(page, visit, look):
    planner, lyon = ThreadHold(), ThreadHold()
    model = ScriptedModel(DIAMOND, steps={"lyon": lyon.then("522,250")})
    visit(stalling(model, planner, "plan", once_written="compare"))
    look("welcome")
    send(page, "Is Lyon larger than Graz?")

    expect_states(page, lyon="running", graz="completed")
    expect(page.locator(".node")).to_have_count(2)
    expect_status(page, "Planning")
    look("planning")

    planner.release()
    expect_states(page, compare="pending")
    expect(page.locator(".react-flow__edge")).to_have_count(2)
    expect_status(page, "Working")
    clock = node(page, "lyon").locator(".elapsed")
    expect(clock).not_to_have_text(clock.inner_text())
    look("working")

    lyon.release()
    expect_status(page, "Achieved")
    expect_states(page, lyon="completed", compare="completed")
    expect(node(page, "lyon")).to_contain_text(re.compile(r"\d m?s.*Do lyon..*scripted"))
    before, after = node(page, "lyon").bounding_box(), node(page, "compare").bounding_box()
    assert before["x"] + before["width"] < after["x"]


def test_a_click_shows_task_inputs_calls_and_result(page, visit, look):
    turns = [call("population", city="Lion"), call("population", city="Lyon"), "Lyon is **larger**."]
    visit(ScriptedModel(DIAMOND, steps={"compare": turns, "graz": "Graz has 303,000."}), population)
    send(page, "Is Lyon larger than Graz?")
    expect_status(page, "Achieved")

    details = details_of(page, "compare")
    expect(region(details, "Task")).to_contain_text("Do compare.")
    expect(region(details, "Result")).to_contain_text("Lyon is **larger**.")
    details.get_by_role("switch", name="Markdown").click()
    expect(region(details, "Result").locator("strong")).to_have_text("larger")
    calls = region(details, "Tool calls")
    expect(calls.locator(".state-icon").first).to_have_accessible_name("Failed")
    calls.get_by_role("button", name="Lion").click()
    calls.get_by_role("button", name="Lyon").click()
    expect(calls).to_contain_text(re.compile("There is no record of Lion.*522250", re.DOTALL))
    look("details")

    region(details, "Inputs").get_by_role("button", name="graz").click()
    expect(region(details, "Result")).to_contain_text("Graz has 303,000.")


def test_earlier_rounds_stay_with_the_reason_and_the_kept_work(page, visit, look):
    reasons = {1: "Graz is still missing.", 2: "Both are known."}
    model = ScriptedModel(
        DIAMOND,
        replans=[[step("graz", task="Try the census"), step("compare", "lyon", "graz")]],
        steps={"graz": lambda request: BROKEN if request.round == 1 else "303,000"},
        verdict=lambda request: {
            "explanation": reasons[request.round],
            "achieved": request.round == 2,
            "confidence": 0.6,
        },
    )
    visit(model)
    send(page, "Is Lyon larger than Graz?")
    expect_status(page, "Achieved")

    first, second = region(page, "Round 1"), region(page, "Round 2")
    expect_states(first, lyon="completed", graz="failed")
    expect(first).to_contain_text("Goal not met")
    expect(second).to_contain_text("Planned again. Graz is still missing.")
    expect(node(second, "lyon")).to_contain_text("kept from round 1")
    expect_states(second, graz="completed", compare="completed")
    expect(second).to_contain_text("Goal met, 60% sure. Both are known.")
    look("rounds")
    node(first, "graz").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("The model would not do this.")


def test_the_timeline_shows_overlap_and_the_critical_path(page, visit, look):
    lyon, graz = ThreadHold(), ThreadHold()
    visit(ScriptedModel(DIAMOND, steps={"lyon": lyon.then("Large."), "graz": graz.then("Small.")}))
    send(page, "Is Lyon larger than Graz?")
    expect_states(page, lyon="running", graz="running")
    timeline = show(page, "Timeline")
    graz.release()
    expect(button(timeline, "graz, Completed")).to_be_visible()
    look("live")
    lyon.release()
    expect_status(page, "Achieved")

    expect(timeline.get_by_role("button", name="critical path")).to_contain_text(["lyon", "compare"])
    expect(timeline.locator(".stats")).to_contain_text("Most at once2")
    spans = {}
    for name in ("lyon", "graz", "compare"):
        box = timeline.get_by_role("button", name=name).locator(".bar[data-kind=work]").bounding_box()
        spans[name] = (box["x"], box["x"] + box["width"])
    assert spans["lyon"][0] < spans["graz"][1] < spans["lyon"][1] <= spans["compare"][0] + 1


def test_a_fan_out_is_one_node_that_opens_into_its_items(page, visit, look):
    last = ThreadHold()
    model = ScriptedModel(
        [step("find"), step("read", "find", for_each="find"), step("sum", "read")],
        steps={
            "find": "\n".join(f"- invoice-{number}.pdf" for number in range(1, 121)),
            "read[7]": BROKEN,
            "read[120]": last.then("The last one."),
        },
    )
    visit(model)
    send(page, "Total the invoices")
    expect(node(page, "read")).to_contain_text("118/120 items")
    expect(node(page, "read")).to_contain_text("1 failed")
    expect_states(page, read="running", sum="pending")
    expect(page.locator(".node")).to_have_count(3)
    look("running")
    last.release()
    expect_status(page, "Achieved")

    details = details_of(page, "read")
    items = region(details, "Items")
    expect(items.locator(".step-row")).to_have_count(15)
    look("items")
    items.get_by_text("Failed 1").click()
    expect(items.locator(".step-row")).to_contain_text(["invoice-7.pdf"])
    items.get_by_text("All 120").click()
    items.get_by_label("Find a step").fill("INVOICE-120")
    items.locator(".step-row").click()
    expect(region(details, "Result")).to_contain_text("The last one.")
    button(details, "Back to read").click()
    expect(items).to_be_visible()
    page.keyboard.press("Escape")
    expect(show(page, "Timeline").locator(".stats")).to_contain_text(re.compile("Most at once[2-5]$"))


def test_a_sub_plan_is_a_graph_within_its_step(page, visit, look):
    parts = [step("north"), step("south"), step("merge", "north", "south")]
    model = ScriptedModel(
        lambda request: {"steps": parts if asked_to_split() else [step("survey"), step("report", "survey")]},
        steps={"survey": [call("split_task"), "Surveyed."], "survey/merge": "Both halves agree."},
    )

    def asked_to_split():
        return any(request.purpose == "turn" for request in model.requests)

    visit(model)
    send(page, "Survey the coast")
    expect_status(page, "Achieved")
    expect(node(page, "survey")).to_contain_text("3/3 steps")

    inner = region(details_of(page, "survey"), "Its own plan")
    expect(inner.locator(".node")).to_have_count(3)
    expect(inner.locator(".react-flow__edge")).to_have_count(2)
    look("inner")
    expect(region(details_of(page, "survey/merge"), "Result")).to_contain_text("Both halves agree.")


def test_a_wide_graph_fits_the_panel(page, visit, look):
    shops = [f"shop_{number}" for number in range(1, 25)]
    visit(ScriptedModel([step("list"), *(step(shop, "list") for shop in shops), step("rank", *shops)]))
    send(page, "Rank the shops")
    expect_status(page, "Achieved")
    expect(page.locator(".node")).to_have_count(26)
    look("wide")
    boxes = [each.bounding_box() for each in page.locator(".node").all()]
    assert len({(box["x"], box["y"]) for box in boxes}) == 26
    assert min(box["width"] for box in boxes) > 130
    assert len({box["y"] for box in boxes}) <= 10
    assert max(box["x"] + box["width"] for box in boxes) < page.viewport_size["width"]
    expect(page.locator(".react-flow__edge")).to_have_count(2)


def test_a_long_graph_with_crossing_edges_stays_readable(page, visit, look):
    plan = [step("embedding"), step("reranker"), step("loaders"), step("chunking", "loaders")]
    plan += [step("store", "embedding", "chunking"), step("retrieval", "store", "reranker", "loaders")]
    plan += [step("backend", "retrieval"), step("front_end", "backend"), step("docs", "backend", "loaders")]
    visit(ScriptedModel(plan))
    send(page, "Build a retrieval library")
    expect_status(page, "Achieved")
    look("long")
    expect(page.locator(".react-flow__edge")).to_have_count(10)
    assert node(page, "docs").bounding_box()["width"] > 130


def test_a_graph_that_cannot_fit_scrolls_to_the_focused_step(page, visit, look):
    lanes = [[step(f"a{n}"), *(step(f"{b}{n}", f"{a}{n}") for a, b in pairwise("abcdef"))] for n in range(8)]
    visit(ScriptedModel([each for lane in lanes for each in lane]))
    send(page, "Run eight pipelines")
    expect_status(page, "Achieved")
    expect(node(page, "f0")).not_to_be_in_viewport()
    look("start")
    node(page, "f0").focus()
    expect(node(page, "f0")).to_be_in_viewport(ratio=0.9)


def test_a_graph_too_large_to_draw_is_a_list(page, visit, look):
    visit(ScriptedModel([step(f"s{number}") for number in range(1, 201)]))
    send(page, "Check everything")
    expect_status(page, "Achieved")
    look("list")
    page.get_by_label("Find a step").fill("s200")
    page.locator(".step-row").click()
    expect(region(page, "Result")).to_contain_text("Result of s200.")


def test_the_plan_can_be_saved(page, visit):
    visit(ScriptedModel(DIAMOND))
    send(page, "Is Lyon larger than Graz?")
    expect_status(page, "Achieved")
    name, text = downloaded(page, button(page, "Save the plan"))
    assert name == "plan.yaml"
    assert re.findall(r"id: (\w+)", text) == ["lyon", "graz", "compare"]
