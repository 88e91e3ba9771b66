"""`spec` mode: acceptance criteria, the tasks that cite them, and the table that ends the answer."""

import re

from planloom.core.checklist import list_items
from planloom.core.events import Criterion, Verdict
from planloom.core.state import RunState
from planloom.errors import InvalidPlan

NUMBER = r"\d{1,4}(?:\.\d{1,4})*"
LABELLED = re.compile(
    rf"(?im)^[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(?:\[[ x]?\][ \t]*)?[*_]*"
    rf"(?:AC[- ]?({NUMBER})|(\d{{1,4}}\.\d{{1,4}})(?![\d%]))[*_:：.) \t–—-]+(\S.*)"
)
CITED = re.compile(
    rf"(?i)\b(?:ACs?|criteri(?:on|a)|requirements?)[-:： ]{{0,3}}({NUMBER}(?:[ ,、&]+(?:and )?{NUMBER})*)"
)
CRITERIA_HEADING = re.compile(r"(?i)criteri|受け?入れ?(基準|条件)|验收")


def read_criteria(requirements: str) -> dict[str, str]:
    """The text of each criterion, by ids such as `AC-1`."""
    labelled = LABELLED.findall(requirements)
    # `1.1` labels count only where nothing says `AC`, since they may number the requirements too.
    found = [(ac, text) for ac, _, text in labelled if ac] or [(dotted, text) for _, dotted, text in labelled]
    lines = requirements.split("\n")
    for item in list_items(requirements):
        if CRITERIA_HEADING.search(item.heading) and not LABELLED.search(item.text):
            number = re.match(r"\s*(\d+)[.)]", lines[item.lines.start])
            if not number:
                raise InvalidPlan(
                    f"Line {item.lines.start + 1} of the requirements is a criterion without a number. "
                    "Begin it with one of its own, such as `AC-7:`."
                )
            found.append((number[1], item.text))
    criteria: dict[str, str] = {}
    for label, text in found:
        if f"AC-{label}" in criteria:
            raise InvalidPlan(f"Two acceptance criteria are numbered {label}. Give each its own number.")
        criteria[f"AC-{label}"] = text.strip()
    if not criteria:
        raise InvalidPlan("The requirements have no acceptance criteria. Write them as `- AC-1: …`.")
    return criteria


def cited(task: str) -> tuple[str, ...]:
    numbers = (number for run in CITED.findall(task) for number in re.findall(NUMBER, run))
    return tuple(dict.fromkeys(f"AC-{number}" for number in numbers))


def criteria_of(state: RunState) -> dict[str, str]:
    document = state.documents.get("requirements")
    return read_criteria(document.content) if document else {}


def held_to(verdict: Verdict, criteria: dict[str, str]) -> Verdict:
    """The goal is achieved only if every criterion was judged and met; unmet ones call for another round."""
    judged = {"AC-" + "".join(re.findall(NUMBER, each.id)[:1]): each for each in verdict.criteria}
    missing = Criterion(id="", met=False, evidence="Not judged.")
    rows = tuple(judged.get(id_, missing).model_copy(update={"id": id_}) for id_ in criteria)
    changes: dict[str, object] = {"criteria": rows}
    if unmet := [f"{row.id} ({row.evidence})" for row in rows if not row.met]:
        reasoning = f"{verdict.reasoning} Unmet criteria: {'; '.join(unmet)}"
        changes |= {"achieved": False, "retry_could_help": True, "final_answer": None, "reasoning": reasoning}
    return verdict.model_copy(update=changes)


def criteria_table(state: RunState) -> str:
    verdict = next((round_.verdict for round_ in reversed(state.rounds) if round_.verdict), None)
    if not verdict or not verdict.criteria:
        return ""
    texts, steps = criteria_of(state), state.steps
    rows = [("Criterion", "Tasks", "Met", "Evidence"), ("---",) * 4]
    for row in verdict.criteria:
        tasks = ", ".join(step.id for step in steps if row.id in step.spec.criteria)
        rows.append((f"{row.id}: {texts.get(row.id, '')}", tasks, "yes" if row.met else "no", row.evidence))
    cells = ([" ".join(cell.replace("|", "\\|").split()) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
