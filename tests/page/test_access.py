"""Themes, a phone's width, the keyboard and screen readers."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from planloom import tool
from planloom.testing import ScriptedModel, call
from tests.helpers import step
from tests.page.rig import button, details_of, expect_status, node, region, send, show

ANSWER = f"""\
| {" | ".join(f"Quarter {number}" for number in range(1, 9))} |
{"|--:" * 8}|
{"| 1,234,567 " * 8}|

```sh
grep --recursive --line-number --ignore-case "a pattern that does not fit on a phone" . # a comment
```

https://example.com/{"long" * 40}
"""


@tool(approval=True)
def publish(title: str) -> str:
    """Publishes a report."""
    return "Published."


def reporter():
    quarters = [step(f"q{number}") for number in range(1, 5)]
    plan = [*quarters, step("report", "q1", "q2", "q3", "q4")]
    return ScriptedModel(plan, steps={"report": [call("publish", title="The year"), "Out."]}, answer=ANSWER)


def brightness(page):
    colour = page.locator(".shell").evaluate("(shell) => getComputedStyle(shell).backgroundColor")
    return int(colour.removeprefix("rgb(").partition(",")[0])


def expect_accessible(page):
    options = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], "resultTypes": ["violations"]}
    violations = Axe().run(page, options=options).response["violations"]
    assert [(each["id"], part["html"]) for each in violations for part in each["nodes"]] == []


def test_the_theme_follows_the_system_until_one_is_picked(page, visit):
    page.emulate_media(color_scheme="dark")
    visit(ScriptedModel())
    expect(button(page, "Use the light theme")).to_be_visible()
    assert brightness(page) < 50
    button(page, "Use the light theme").click()
    page.reload()
    expect(button(page, "Use the dark theme")).to_be_visible()
    assert brightness(page) > 200


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_fault(page, visit, scheme, look):
    page.emulate_media(color_scheme=scheme)
    visit(reporter(), publish)
    page.get_by_role("switch", name="Approve plan").click()
    send(page, "Report on the year")
    button(page, "Edit").click()
    look("editing")
    expect_accessible(page)
    button(page, "Approve").click()
    button(page, "Allow").click()
    expect_status(page, "Achieved")
    look("done")
    show(page, "Timeline").get_by_role("button", name="report").click()
    page.get_by_role("dialog").get_by_role("button", name="publish").click()
    expect(page.get_by_role("dialog")).to_have_css("opacity", "1")
    expect_accessible(page)


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_a_whole_run_on_a_phone(page, visit, look):
    visit(reporter(), publish)
    page.get_by_role("switch", name="Approve plan").tap()
    look("welcome")
    send(page, "Report on the year")
    button(page, "Edit").tap()
    look("editing")
    button(page, "Approve").tap()
    expect(button(page, "Allow")).to_be_in_viewport()
    look("asking")
    button(page, "Allow").tap()
    expect_status(page, "Achieved")
    look("answer")

    for name in ("q1", "q4", "report"):
        box = node(page, name).bounding_box()
        assert 0 <= box["x"] < box["x"] + 110 < box["x"] + box["width"] <= 360
    node(page, "q1").scroll_into_view_if_needed()
    look("graph")
    expect(region(details_of(page, "report"), "Result")).to_contain_text("Out.")
    look("details")
    button(page, "Close").tap()
    show(page, "Timeline")
    look("timeline")
    button(page, "Conversations").tap()
    look("conversations")
    page.get_by_role("link", name="New conversation").tap()
    expect(page.get_by_role("heading", level=1)).to_be_in_viewport()


def test_a_whole_run_by_keyboard(page, visit):
    def reach(control, key="Tab"):
        expect(control).to_be_visible()
        for _ in range(40):
            if control.evaluate("(control) => control === document.activeElement"):
                return
            page.keyboard.press(key)
        pytest.fail(f"{key} never reaches {control}")

    visit(reporter(), publish)
    box = page.get_by_label("Message", exact=True)
    expect(box).to_be_focused()
    page.keyboard.type("Report on the year")
    reach(button(page, "Mode: Auto"))
    page.keyboard.press("Enter")
    reach(page.get_by_role("menuitem", name="Graph Steps"), "ArrowDown")
    page.keyboard.press("Enter")
    expect(button(page, "Mode: Graph")).to_be_focused()
    reach(box, "Shift+Tab")
    page.keyboard.press("Enter")

    reach(button(page, "Allow"), "Shift+Tab")
    page.keyboard.press("Enter")
    expect_status(page, "Achieved")
    reach(node(page, "report"))
    page.keyboard.press("Enter")
    expect(button(page, "Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(node(page, "report")).to_be_focused()
    reach(page.get_by_role("tab", name="Graph"), "Shift+Tab")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("tabpanel", name="Timeline")).to_be_visible()
