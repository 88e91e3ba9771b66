"""A folder's upload, the estimate, the grid and its evidence."""

import pytest
from playwright.sync_api import expect

from tests.page.rig import button, downloaded, expect_status, region, send
from tests.page.test_access import expect_accessible
from tests.server.agreements import Reader, terms, write

MARKUP = "<img src=x onerror=alert(1)>"


def cell(page, text):
    return page.get_by_role("gridcell").filter(has_text=text)


def items(page):
    return page.locator(".table-grid .item-name")


def only(page, rows):
    page.get_by_role("radiogroup", name="Rows to show").get_by_text(rows).click()


def estimate_everything(page):
    def lower(route):
        body = route.request.post_data_json
        assert not body or body["confirm_tokens"] == 500_000
        route.continue_(post_data=body and body | {"confirm_tokens": 1})

    page.route("**/api/runs", lower)


def test_a_folder_becomes_a_table_with_its_evidence(page, visit, workspace, tmp_path, look):
    folder = tmp_path / "deals"
    for number in range(1, 7):
        write(folder, f"2024/{number}.txt", party=f"Firm {number}", cap=number * 4000)
    write(folder, "markup.txt", party=MARKUP, law="Utah", cap=900)
    write(folder, "silent.txt", law=None)
    (folder / "torn.pdf").write_bytes(b"%PDF-1.4 and no more")
    (folder / ".env").write_text("KEY=1")
    visit(Reader(terms("uploads/deals", save="terms.csv")))
    estimate_everything(page)
    with page.expect_file_chooser() as chooser:
        button(page, "Attach a folder").click()
    chooser.value.set_files(folder)
    expect(page.get_by_text("Left out: 1 hidden file.")).to_be_visible()
    expect(button(page, "Remove deals/")).to_be_visible()
    send(page, "List the terms", mode="Graph")
    gate = region(page, "Continue with the rest?")
    expect(gate.get_by_role("row")).to_have_count(6)
    expect(page.locator(".said")).to_contain_text("Attached files: uploads/deals")
    expect(page.get_by_text("6 of 9", exact=True)).to_be_visible()  # with the unreadable one
    expect(items(page)).to_have_count(6)
    look("estimate")
    expect_accessible(page)
    button(gate, "Approve").click()
    expect(items(page)).to_have_count(9)
    expect(page.locator(".coverage")).to_contain_text("8 of 9 files read in full · 1 unreadable · 1 of 24")

    cell(page, MARKUP).click()
    evidence = region(page, "Evidence")
    expect(evidence.locator("mark")).to_contain_text(MARKUP)
    page.keyboard.press("ArrowRight")
    expect(evidence.locator("mark")).to_contain_text("laws of Utah")
    expect(evidence).to_contain_text("uploads/deals/markup.txt · line 7")
    page.keyboard.press("Tab")
    expect(evidence.locator("blockquote")).to_be_focused()
    look("evidence")
    page.get_by_role("columnheader", name="cap").click()
    expect(items(page).first).to_have_text("uploads/deals/markup.txt")
    only(page, "Failed 1")
    expect(items(page)).to_have_text(["uploads/deals/torn.pdf"])
    only(page, "Not found 1")
    cell(page, "Delaware").click()
    expect(evidence).to_contain_text("not found in its source")
    saved = downloaded(page, button(page.get_by_role("tabpanel"), "Download terms.csv"))
    assert saved[0] == "terms.csv" and "Firm 6" in saved[1]

    write(workspace, "uploads/deals/markup.txt", party=MARKUP, law="Iowa", cap=900)
    only(page, "All 9")
    cell(page, "Utah").click()
    expect(evidence).to_contain_text("has changed since")
    button(page, "Run again").click()
    only(page, "Changed 1")
    expect(cell(page, "Iowa").locator("del")).to_have_text("Utah")
    only(page, "All 9")
    cell(page, "Iowa").click()
    expect(evidence.locator("mark")).to_contain_text("Iowa")
    page.emulate_media(color_scheme="dark")
    look("changed")
    expect_accessible(page)


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_an_edited_table_plan_is_stopped_at_its_estimate_on_a_phone(page, visit, workspace, look):
    for number in range(8):
        write(workspace, f"in/{number}.txt", party=f"Firm {number}")
    visit(Reader({"id": "first", "task": "Think"}, terms()))
    estimate_everything(page)
    page.get_by_role("switch", name="Approve plan").tap()
    send(page, "List the terms", mode="Graph")
    button(page, "Edit").tap()
    editor = page.get_by_role("listitem", name="terms")
    editor.get_by_label("After", exact=True).first.tap()
    page.get_by_role("option", name="first").tap()
    page.keyboard.press("Escape")
    button(editor, "Drop the rule: Column cap (integer)").tap()
    look("editing")
    button(page, "Approve with edits").tap()
    gate = region(page, "Continue with the rest?")
    expect(gate.get_by_role("columnheader")).to_have_text(["item", "party", "law"])
    look("estimate")
    button(gate, "Stop here").tap()
    expect_status(page, "Cancelled")
    expect(items(page)).to_have_count(5)
    cell(page, "Firm 2").tap()
    expect(region(page, "Evidence").locator("mark")).to_contain_text("Firm 2")
    look("evidence")
