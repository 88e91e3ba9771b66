import pytest

from planloom import tool
from planloom.models.protocol import ModelError
from planloom.testing import call
from tests.agent.harness import look, one_step, play, writer
from tests.helpers import in_turn, text_of

WRONG, RIGHT = "See Roe, 999 U.S. 113.", "See Roe, 410 U.S. 113."
DOUBT = {"sound": "false", "corrections": "Roe is in volume 410."}


def judged(*verdicts):
    return {"citations": in_turn(*verdicts)}


async def test_a_result_without_citations_costs_no_call():
    assert not (await play(one_step("In 2016, 679 were sold."))).asked("citations")


async def test_the_check_can_be_switched_off():
    played = await play(one_step(WRONG), settings={"DAG_CITATION_VERIFICATION": "false"})
    assert not played.asked("citations")


async def test_the_judge_sees_what_the_tools_returned():
    played = await play(one_step(call("look", key="Roe"), RIGHT), look)
    [asked] = played.asked("citations")
    assert "value of Roe" in text_of(asked) and RIGHT in text_of(asked)
    assert (played.step().result, played.result.answer) == (RIGHT, "Done.")


async def test_the_retry_has_the_corrections_is_checked_and_repeats_no_side_effect():
    write, written = writer()
    turns = [call("write", text=WRONG), WRONG, [call("write", text=RIGHT), call("look", key="Roe")], RIGHT]
    played = await play(one_step(*turns, replies=judged(DOUBT, {"sound": True})), write, look)
    assert "volume 410" in played.asked("turn")[2].messages[-1].content
    assert (written, played.ran(), len(played.asked("citations"))) == ([WRONG], ["write", "look"], 2)
    assert (played.step().result, played.result.answer) == (RIGHT, "Done.")


@pytest.mark.parametrize("mode", ["dag", "react"])
@pytest.mark.parametrize("retry", [WRONG, ModelError("invalid", "No.")], ids=["the same", "fails"])
async def test_what_stays_doubtful_is_flagged_to_the_analyzer_and_the_reader(mode, retry):
    played = await play(one_step(WRONG, retry, replies=judged(DOUBT)), mode=mode)
    assert len(played.asked("turn")) == 2 and played.result.steps[0].result == WRONG
    assert "doubtful. Roe is in volume 410." in played.result.answer
    assert mode == "react" or "volume 410" in text_of(played.asked("verdict")[0])


async def test_a_judge_that_fails_does_not_fail_the_step_or_pass_it_in_silence():
    played = await play(one_step(RIGHT, replies=judged("Hmm.")))
    assert played.step().status == "completed" and "could not be checked" in played.result.answer


async def test_the_evidence_is_cut_to_the_judges_window():
    dump = tool(lambda n: "word " * 20_000, name="dump", read_only=True)
    model = one_step([call("dump", n=n) for n in range(5)], RIGHT)
    played = await play(model, dump, settings={"LLM_CONTEXT_SIZE": 8000})
    seen = text_of(played.asked("citations")[0])
    assert RIGHT in seen and seen.count("[Cut:") == 5 and len(seen) < 24_000
