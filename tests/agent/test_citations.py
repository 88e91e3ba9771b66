import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom import tool
from planloom.models.protocol import ModelError
from planloom.stages.citation_patterns import find_citations
from planloom.testing import call
from tests.agent.harness import in_order, look, one_step, play, text_of, writer

# A sentence, with the citation that it holds between bars.
CITED = """
Roe v. Wade, |410 U.S. 113| (1973), was overruled.
Dobbs, |142 S. Ct. 2228| (2022)
United States v. Carroll Towing, |159 F.2d 169| (2d Cir. 1947)
Authors Guild v. Google, |804 F.3d 202|, 214
Kitzmiller v. Dover, |400 F. Supp. 2d 707|.
Palsgraf, |248 N.Y. 339|.
Tarasoff, |551 P.2d 334| (Cal. 1976)
Marbury v. Madison, |5 U.S. (1 Cranch) 137| (1803)
Dobbs v. Jackson, |597 U.S. ___| (2022)
No. |1:23-cv-11195| (S.D.N.Y.)
See |2023 WL 4114965|.
A claim under |42 U.S.C. § 1983|.
|15 USC 78j(b)| forbids it.
Rule 10b-5 is **|17 CFR 240.10b-5|**.
HIPAA's rule, |45 C.F.R. § 164.502(a)|, applies.
|Pub. L. No. 111-148| was signed in 2010.
Under |Cal. Civ. Code § 1798.100|, a business must.
|Regulation (EU) 2016/679| applies.
|Regulation (EC) No 1907/2006| is REACH.
|Directive 95/46/EC| was repealed.
Schrems II is |Case C-311/18|.
|ECLI:EU:C:2014:317|
Under |Article 6(1)(f) GDPR| it is lawful.
不法行為は、|民法第709条|に定められている。
|会社法423条1項|の責任
|刑法第百九十九条|により
|個人情報保護法第27条の2|を参照
|令和2年(受)第1234号|の判決
|平成15年法律第57号|
|最判平成19年7月6日|は
根据|《民法典》第1165条|的规定
依照|《中华人民共和国刑法》第二百六十四条|处罚
案号为|(2019)最高法民终347号|。
|法释〔2020〕17号|
Watson and Crick (doi:|10.1038/171737a0|).
https://doi.org/|10.1056/NEJMoa2034577|, and
|10.1016/S0140-6736(20)30183-5|.
(|PMID: 33301246|)
|PMC7745181|
The trial |NCT04368728| ended.
Revenue follows |IFRS 15|.
|IAS 36| covers impairment.
|ASC 606-10-25-1| sets five criteria.
|ASC Topic 842| covers leases.
|ASU 2016-13| brought CECL.
""".strip().splitlines()

ORDINARY = """
In 2020 U.S. sales rose 113 percent, to 410 million.
He bought 30 U.S. 10-year notes and 12 U.S. stocks.
The meeting is on 2016/06/07, or 2024-10-05 at 10.30.
It costs $1,165.00, and 10.2500/1000 is small.
Python 3.11.4 runs on 10.0.0.1/24.
Call +1 410 555 0113, room 2d, on the 4th floor.
Section 3 of chapter 5 is on page 240.10.
SELECT * FROM t ORDER BY x ASC LIMIT 100
The bias 12 and alias 3 are ASCII 127.
Vitamin C-1000 and the F-16 are in table T-4/5.
Regulation of prices rose in 2016, by 679 points.
会議は令和2年4月1日の午後3時、第2会議室です。
この方法は3条件を満たす。第3四半期の売上は709億円。
北一条西5丁目、のぞみ123号で行きます。
2019年第3号台风，共有1165条评论。
这个方法第二天就有效，他提出了三条建议。
这种算法3条路径都能走通。
""".strip().splitlines()


@pytest.mark.parametrize("sentence", CITED)
def test_real_citations_are_found(sentence):
    assert find_citations(sentence.replace("|", "")) == [sentence.split("|")[1]]


def test_full_width_forms_are_found_and_each_citation_once():
    text = "令和２年（受）第１２３４号、410\u00a0U.S.\u00a0113 and 410 U.S. 113"
    assert find_citations(text) == ["令和2年(受)第1234号", "410 U.S. 113"]


@pytest.mark.parametrize("sentence", ORDINARY)
def test_ordinary_numbers_and_dates_are_not_citations(sentence):
    assert find_citations(sentence) == []


@given(st.lists(st.one_of(st.integers(), st.floats(), st.dates(), st.datetimes(), st.ip_addresses())))
def test_no_list_of_figures_is_a_citation(figures):
    assert find_citations(", ".join(map(str, figures))) == []


@pytest.mark.parametrize("piece", ["法", "1 ", "《", "10.1000/", "Aa ", "(2019)民"])
def test_long_repetitive_text_is_searched_in_linear_time(piece):
    assert len(find_citations(piece * 30_000 + " § 条 号 》 判 u.s. 10.")) < 500


WRONG, RIGHT = "See Roe, 999 U.S. 113.", "See Roe, 410 U.S. 113."
DOUBT = {"sound": "false", "corrections": "Roe is in volume 410."}


def judged(*verdicts):
    return {"citations": in_order(*verdicts)}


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
