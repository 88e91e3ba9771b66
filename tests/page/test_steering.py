"""Follow-ups, cancel, resume, and every kind of question to the user."""

from playwright.sync_api import expect

from planloom import tool
from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from planloom.tools.base import OutcomeUnknown
from tests.helpers import ThreadHold, asked, step
from tests.page.rig import button, expect_states, expect_status, node, region, send

CHAIN = [step("first"), step("second", "first"), step("third", "second")]


def test_a_follow_up_steers_the_run(page, visit, look):
    second = ThreadHold()
    model = ScriptedModel(CHAIN, replans=[[step("french", "second")]], steps={"second": second.then("Two.")})
    visit(model)
    send(page, "Write the guide")
    expect_states(page, second="running")
    send(page, "In French, please")
    expect(page.locator(".said")).to_have_text(["Write the guide", "In French, please"])
    expect_states(page, third="skipped")
    second.release()

    expect_status(page, "Achieved")
    expect(page.get_by_role("article")).to_have_count(1)
    expect(node(region(page, "Round 2"), "second")).to_contain_text("kept from round 1")
    expect(region(page, "Round 2")).to_contain_text("In French, please")
    assert "In French, please" in asked(model, "plan")[-1]


def test_a_follow_up_that_comes_too_late_starts_the_next_run(page, visit):
    last = ThreadHold()
    visit(ScriptedModel(steps={"step": last.then("Written.")}))
    send(page, "Write the guide")
    expect_states(page, step="running")
    page.route("**/api/conversations/*", lambda route: route.abort())  # the composer's news stays old
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    last.release()
    expect_status(page, "Achieved")
    with page.expect_response("**/messages") as follow_up:
        send(page, "In French, please")
    assert follow_up.value.status == 409
    page.unroute_all()
    expect(page.get_by_role("article", name="In French, please")).to_contain_text("Achieved")


def test_cancel_keeps_finished_work_for_resume(page, visit, look):
    second = ThreadHold()
    model = ScriptedModel(CHAIN, steps={"second": second.then("Two.")})
    visit(model)
    send(page, "Write the guide")
    expect_states(page, second="running")
    button(page, "Cancel the run").click()
    expect_status(page, "Cancelled")
    expect_states(page, first="completed", second="stopped")
    look("cancelled")

    button(page, "Resume").click()
    expect_states(page, second="running")
    second.release()
    expect_status(page, "Achieved")
    expect(region(page, "Answer")).to_have_text("Done.")
    assert len(asked(model, "turn", "first")) == 1


def test_a_failed_run_names_the_cause_and_resumes(page, visit, look):
    replies = iter([ModelError("auth", "The key was refused."), "Two."])
    visit(ScriptedModel(CHAIN, steps={"second": lambda request: next(replies)}))
    send(page, "Write the guide")
    expect_status(page, "Failed")
    expect(page.get_by_role("alert")).to_contain_text("The key was refused.")
    look("failed")
    button(page, "Resume").click()
    expect_status(page, "Achieved")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_tool_calls_wait_one_by_one_while_other_steps_go_on(page, visit, look):
    sent = []

    @tool(approval=True)
    def send_mail(to: str, body: str) -> str:
        """Sends an email."""
        sent.append(to)
        return "Sent."

    def mail(to):
        return call("send_mail", to=to, body="Hello,\n\nthe invoice is overdue.")

    turns = [mail("all@example.com"), mail("accounts@example.com"), "Reminded."]
    model = ScriptedModel([step("remind"), step("file")], steps={"remind": turns})
    visit(model, send_mail)
    send(page, "Chase the invoice")
    gate = region(page, "Allow send_mail?")
    expect(gate).to_contain_text("all@example.com")
    expect_states(page, remind="paused", file="completed")
    expect_status(page, "Waiting for you")
    expect(page).to_have_title("Waiting for you · Chase the invoice · planloom")
    look("asking")

    gate.get_by_label("Comment").fill("Only accounts")
    button(gate, "Deny").click()
    expect(gate).to_contain_text("accounts@example.com")
    assert sent == []
    button(gate, "Allow").click()
    expect_status(page, "Achieved")
    expect(page.locator(".aside-line")).to_contain_text(
        ['Denied: send_mail · “Only accounts”"all@example.com"', 'Approved: send_mail"accounts@example.com"']
    )
    assert sent == ["accounts@example.com"]
    assert "Only accounts" in asked(model, "turn", "remind")[-1]


def test_a_call_in_doubt_runs_again_only_on_the_users_word(page, visit, look):
    tries = []

    def pay(amount: int) -> str:
        """Pays an invoice."""
        tries.append(amount)
        raise OutcomeUnknown("The connection was lost.")

    plan = [step("rent"), step("power", "rent")]
    turns = {"rent": [call("pay", amount=900), "Paid."], "power": [call("pay", amount=70), "Paid."]}
    visit(ScriptedModel(plan, steps=turns), pay)
    send(page, "Pay the bills")
    gate = region(page, "Did pay take effect?")
    expect(gate).to_contain_text("900")
    look("asking")
    button(gate, "It did not: run it again").click()
    expect(page.get_by_text("Chose to run again: pay")).to_be_visible()
    button(gate, "It did: continue").click()
    expect(gate).to_contain_text("70")
    button(gate, "Treat it as failed").click()
    expect_states(page, rent="completed", power="failed")
    assert tries == [900, 900, 70]


def test_the_edited_plan_is_what_runs(page, visit, look):
    model = ScriptedModel(CHAIN)
    visit(model)
    page.get_by_role("switch", name="Approve plan").click()
    send(page, "Write the guide")
    gate = region(page, "Review the plan")
    expect(gate.get_by_role("listitem")).to_have_count(3)
    expect_status(page, "Waiting for you")
    look("proposed")

    def editor(step_id):
        return gate.get_by_role("listitem", name=step_id)

    def run_after(step_id, need):
        editor(step_id).get_by_role("combobox", name="After").click()
        page.get_by_role("option", name=need).click()
        page.keyboard.press("Escape")

    button(gate, "Edit").click()
    editor("second").get_by_label("Task").fill("Draw the maps")
    button(gate, "Remove third").click()
    button(gate, "Add a step").click()
    editor("step_3").get_by_label("Task").fill("Proofread")
    run_after("step_3", "second")
    run_after("first", "step_3")
    button(gate, "Approve with edits").click()
    expect(gate.get_by_role("alert").last).to_contain_text("cycle")
    look("refused")
    assert asked(model, "turn") == []

    page.reload()
    editor("first").get_by_role("combobox", name="After").press("Backspace")
    button(gate, "Approve with edits").click()
    expect_status(page, "Achieved")
    expect(page.locator(".node-task")).to_have_text(["Do first.", "Draw the maps", "Proofread"])
    assert "Result of second." in asked(model, "turn", "step_3")[0]
    assert asked(model, "turn", "third") == []


def test_a_plan_can_be_sent_back_or_overtaken_by_a_follow_up(page, visit, look):
    plans = iter([CHAIN, [step("shorter")], [step("shortest")]])
    model = ScriptedModel(lambda request: {"steps": next(plans)})
    visit(model)
    page.get_by_role("switch", name="Approve plan").click()
    send(page, "Write the guide")
    gate = region(page, "Review the plan")
    gate.get_by_label("Comment").fill("One step will do")
    button(gate, "Send back").click()
    expect(gate.get_by_role("listitem")).to_contain_text(["shorter"])
    assert "One step will do" in asked(model, "plan")[-1]

    send(page, "Make it one page")
    expect(gate.get_by_role("listitem")).to_contain_text(["shortest"])
    expect(page.locator(".aside-line")).to_have_text(
        ["Sent back: the plan · “One step will do”", "Set aside for a follow-up: the plan"]
    )
    look("third")
    button(gate, "Approve").click()
    expect_status(page, "Achieved")
    assert len(asked(model, "turn")) == 1


def test_a_question_comes_back_when_a_cancelled_run_resumes(page, visit):
    visit(ScriptedModel(CHAIN))
    page.get_by_role("switch", name="Approve plan").click()
    send(page, "Write the guide")
    expect_status(page, "Waiting for you")
    button(page, "Cancel the run").click()
    expect_status(page, "Cancelled")
    expect(region(page, "Review the plan")).to_have_count(0)
    button(page, "Resume").click()
    button(page, "Approve").click()
    expect_status(page, "Achieved")


def test_a_question_is_answered_by_a_choice_or_in_words(page, visit, look):
    choices = ["march.md", "april.md", "The one that went to the board last week, " * 4]
    turns = [
        call("ask_user", question="Which report?", choices=choices),
        call("ask_user", question="Why?"),
        "Fixed.",
    ]
    model = ScriptedModel([step("fix"), step("file")], steps={"fix": turns})
    visit(model)
    send(page, "Correct the report")
    gate = region(page, "A question for you")
    button(gate, "april.md").wait_for()
    expect_states(page, fix="paused", file="completed")
    look("choices")
    button(gate, "april.md").click()
    expect(gate).to_contain_text("Why?")
    gate.get_by_label("Your reply").fill("A typo")
    gate.get_by_label("Your reply").press("Enter")
    expect_status(page, "Achieved")
    expect(page.locator(".aside-line")).to_contain_text(
        ["Replied: Which report? · “april.md”", "Why? · “A typo”"]
    )
