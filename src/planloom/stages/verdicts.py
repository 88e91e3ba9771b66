"""The analyzer's reply as a pydantic model, which reads it as it was meant, even from broken JSON."""

import json
import math
import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from planloom.agent.schemas import Text, Truth, truth
from planloom.core.events import Criterion, Verdict
from planloom.core.messages import Frozen

FIELD = re.compile(
    r"""(?i)\b(explanation|achieved|confidence|retry_could_help|final_answer)["'*]*\s*[:=][\s*]*"""
    r"""(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\n,}]*))"""
)
NUMBER = re.compile(r"-?\d*\.?\d+")


def _confidence(value: object) -> float:
    if isinstance(value, str) and (number := NUMBER.search(value)):
        value = float(number[0]) / (100 if "%" in value else 1)
    if not isinstance(value, int | float) or (isinstance(value, float) and math.isnan(value)):
        return 0.0
    return float(min(max(value, 0), 1))


def _answer(value: object) -> str | None:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return None if text.strip() in ("", "null") else text


def _objects(value: object) -> list[Any]:
    return [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []


class CriterionReply(Frozen):
    id: Text = ""
    met: Annotated[bool, BeforeValidator(truth)] = False
    evidence: Text = ""


class VerdictReply(Frozen):
    """The fields are in the order in which a model should write them."""

    explanation: Text = ""  # a field called `reasoning` can set off a refusal
    criteria: Annotated[tuple[CriterionReply, ...], BeforeValidator(_objects)] = ()
    achieved: Truth
    confidence: Annotated[float, BeforeValidator(_confidence)] = 0.0
    retry_could_help: Annotated[bool, BeforeValidator(truth)] = False
    final_answer: Annotated[str | None, BeforeValidator(_answer)] = None


def read_verdict(written: Any, round_: int) -> Verdict:
    reply = VerdictReply.model_validate(written)
    return Verdict(
        round=round_,
        reasoning=reply.explanation,
        achieved=reply.achieved,
        confidence=reply.confidence,
        retry_could_help=reply.retry_could_help,
        final_answer=reply.final_answer if reply.achieved else None,
        criteria=tuple(Criterion(**dict(row)) for row in reply.criteria),
    )


def search_verdict(text: str, round_: int) -> Verdict | None:
    fields = {
        name.lower(): _unescaped(quoted) or single or bare
        for name, quoted, single, bare in FIELD.findall(text)
    }
    if not (word := re.match(r"(?i)\s*(true|false|yes|no)\b", fields.get("achieved", ""))):
        return None
    return read_verdict(fields | {"achieved": word[1]}, round_)


def _unescaped(quoted: str) -> str:
    try:
        return str(json.loads(f'"{quoted}"', strict=False))
    except ValueError:
        return quoted
