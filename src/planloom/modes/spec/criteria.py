"""Acceptance criteria, the tasks that cite them, and the table that ends the answer."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from planloom.core.events import Criterion, Verdict
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.errors import InvalidPlan
from planloom.modes.documents.checklist import STRUCK_OUT, Item, list_items, visible_lines

NUMBER = r"\d{1,4}(?:\.\d{1,4})*"
DASH = r"[-‐‑–—−ー－]"
LABELLED = re.compile(
    rf"(?i)[\s#|*_`(\[（]*(?:[AＡ][CＣ](?:{DASH}|[ _#])?({NUMBER})|(\d{{1,4}}\.\d{{1,4}})(?![\d%]))"
    rf"(?:[\s*_`:：.)）\]|–—-]+|$)(.*)",
    re.DOTALL,
)
CITED = re.compile(
    rf"(?i)(?<![a-z])(?:ACs?|criteri(?:on|a)|requirements?)(?:{DASH}|[:_#* ]){{0,4}}"
    rf"({NUMBER}(?:(?:[ ,、&/]+(?:and )?|{DASH}| to )(?:AC{DASH}?)?{NUMBER})*)"
)
SPAN = re.compile(rf"(?i)(?<![\d.])(\d{{1,3}})(?:{DASH}| to )(?:AC{DASH}?)?(\d{{1,3}})(?![\d.]\d)")
CRITERIA_HEADING = re.compile(r"(?i)acceptance criteri|^\W*criteria\W*$|受け?入れ?(基準|条件)|验收")


def read_criteria(requirements: str) -> dict[str, str]:
    """The text of each criterion, by ids such as `AC-1`. Raises `InvalidPlan`."""
    found = sorted(_labelled(requirements))
    # `1.1` labels count only where nothing says `AC`, since they may number the requirements too.
    found = [each for each in found if each[1]] or found
    lines = {line for line, *_ in found}
    in_a_list_of_criteria = None
    for item in list_items(requirements):
        if lines.intersection(item.lines):
            in_a_list_of_criteria = item.group if item.lines.start in lines else None
        elif STRUCK_OUT.match(item.text):
            continue
        elif item.group == in_a_list_of_criteria or any(map(CRITERIA_HEADING.search, item.headings[-1:])):
            found.append((item.lines.start, True, _own_number(item), item.text))
    criteria: dict[str, str] = {}
    for line, _, label, text in sorted(found):
        if _id(label) in criteria:
            raise InvalidPlan(
                f"Line {line + 1} of the requirements is a second criterion numbered {label}. "
                "Give each its own number."
            )
        criteria[_id(label)] = " ".join(text.strip(" |*").split())
    if not criteria:
        raise InvalidPlan("The requirements have no acceptance criteria. Write them as `- AC-1: …`.")
    return criteria


def _labelled(requirements: str) -> Iterator[tuple[int, bool, str, str]]:
    """For each item or line with a label: its index, whether it says `AC`, the label and the text."""
    taken: set[int] = set()
    for item in list_items(requirements):
        label = LABELLED.match(item.text)
        if label and label[1]:  # what is nested in it is part of it
            taken.update(item.lines)
            yield item.lines.start, True, label[1], label[3]
    for index, line in visible_lines(requirements):
        inner = list_items(line)
        if index not in taken and (label := LABELLED.match(inner[0].text if inner else line)):
            yield index, bool(label[1]), label[1] or label[2], label[3]


def _own_number(item: Item) -> str:
    if not item.number:
        raise InvalidPlan(
            f"Line {item.lines.start + 1} of the requirements is a criterion without a number. "
            "Begin it with one of its own, such as `AC-7:`."
        )
    return item.number


def _id(number: str) -> str:
    return "AC-" + ".".join(str(int(part)) for part in number.split("."))


def cited(task: str) -> tuple[str, ...]:
    """The criteria that a task names, as in `(AC-1, AC-3)`, `AC-2 to AC-4` or `Requirements: 1.1, 2.3`."""

    def spelt_out(span: re.Match[str]) -> str:
        return ",".join(map(str, range(int(span[1]), int(span[2]) + 1))) or span[0]

    runs = (SPAN.sub(spelt_out, run) for run in CITED.findall(unicodedata.normalize("NFKC", task)))
    return tuple(dict.fromkeys(_id(number) for run in runs for number in re.findall(NUMBER, run)))


def criteria_of(state: RunState) -> dict[str, str]:
    document = state.outputs.documents.get("requirements")
    return read_criteria(document.content) if document else {}


def held_to(verdict: Verdict, criteria: dict[str, str]) -> Verdict:
    """The goal is achieved only if every criterion was judged and met."""
    judged = {_id(number[0]): each for each in verdict.criteria if (number := re.search(NUMBER, each.id))}
    missing = Criterion(id="", met=False, evidence="Not judged.")
    rows = tuple(judged.get(id_, missing).model_copy(update={"id": id_}) for id_ in criteria)
    changes: dict[str, object] = {"criteria": rows}
    if unmet := [f"{row.id} ({row.evidence})" for row in rows if not row.met]:
        reasoning = f"{verdict.reasoning} Unmet criteria: {'; '.join(unmet)}"
        retry = (
            verdict.achieved or verdict.retry_could_help
        )  # one that said `achieved` was not asked about it
        changes |= {
            "achieved": False,
            "retry_could_help": retry,
            "final_answer": None,
            "reasoning": reasoning,
        }
    return verdict.model_copy(update=changes)


@dataclass(frozen=True)
class CriterionState:
    id: str
    text: str
    steps: list[StepState]  # that serve it
    judged: Criterion | None


def criteria_states(state: RunState) -> list[CriterionState]:
    """Only rounds under the present requirements count: after a follow-up, `AC-1` may mean something else."""
    requirements = state.outputs.documents.get("requirements")
    rounds = state.rounds[requirements.round - 1 :] if requirements else []
    verdict = next((round_.verdict for round_ in reversed(rounds) if round_.verdict), None)
    judged = {row.id: row for row in verdict.criteria} if verdict else {}
    steps = [step for round_ in rounds for step in round_.steps]
    with suppress(InvalidPlan):  # an edit that was sent back need not be valid
        return [
            CriterionState(id_, text, [step for step in steps if id_ in step.spec.criteria], judged.get(id_))
            for id_, text in criteria_of(state).items()
        ]
    return []


def criteria_table(state: RunState) -> str:
    rows = [
        (
            f"{each.id}: {each.text}",
            ", ".join(step.id for step in each.steps),
            "yes" if each.judged.met else "no",
            each.judged.evidence,
        )
        for each in criteria_states(state)
        if each.judged
    ]
    if not rows:
        return ""
    rows = [("Criterion", "Tasks", "Met", "Evidence"), ("---", "---", "---", "---"), *rows]
    cells = ([" ".join(cell.replace("|", "\\|").split()) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
