"""What a planner is offered of table steps, where the workspace has something to make a table of."""

from dataclasses import replace
from typing import Any

from planloom.agent.schemas import MAYBE_TEXT, TEXT, TEXTS, YES_OR_NO, record
from planloom.agent.session import Session
from planloom.core.columns import TABLE_FIELDS, TYPES
from planloom.models.json_text import compact
from planloom.models.protocol import Schema

LISTED = 3  # earlier tables
EARLIER = (
    "Tables so far:\n{tables}\nTo add to one, or to finish it, plan it again with its task and its columns "
    "word for word. Then only the new cells are read."
)
CLOSED = {"additionalProperties": False}
SOURCES = [record(files=TEXT), record(rows=TEXT, sheet=MAYBE_TEXT), record(pages=TEXT)]
TYPE = {"anyOf": [{"type": "string", "enum": list(TYPES)}, TEXTS]}
COLUMN = record(name=TEXT, type=TYPE, description=TEXT, evidence={"type": ["boolean", "null"]})
TABLE = record(
    id=TEXT,
    task=TEXT,
    dependencies=TEXTS,
    model_hint=MAYBE_TEXT,
    for_each={"anyOf": SOURCES},
    columns={"type": "array", "items": COLUMN},
    many=YES_OR_NO,
    save=MAYBE_TEXT,
)
SHORT_TABLE = record(
    id=TEXT,
    task=TEXT,
    for_each={"anyOf": [record(**{unit: TEXT}) | CLOSED for unit in ("files", "rows", "pages")]},
    columns={"type": "array", "items": record(name=TEXT, type=TYPE) | CLOSED, "minItems": 1, "maxItems": 20},
    many=YES_OR_NO,
    save=TEXT,
) | {"required": ["id", "task", "for_each", "columns"], **CLOSED}


def with_tables(plan: Schema) -> Schema:
    """A table is a step of its own shape, so that other steps have no more fields to write."""
    steps: dict[str, Any] = plan.parameters["properties"]["steps"]
    step = steps["items"]
    if not plan.exact:
        items = {"anyOf": [TEXT, *SOURCES, {"type": "null"}]}
        step = step | {"properties": step["properties"] | {"for_each": items}}
    either = steps | {"items": {"anyOf": [step, SHORT_TABLE if plan.exact else TABLE]}}
    return replace(plan, parameters=plan.parameters | {"properties": {"steps": either}})


def earlier_tables_note(session: Session, round_: int) -> list[str]:
    """Cells are reused only under the same task and columns, so the planner must see those whole."""
    tables = [table for turn in session.memory.turns for table in turn.tables]
    own = (step.spec for step in session.state.steps if step.spec.columns and step.round < round_)
    tables += [spec.model_dump(mode="json", include={*TABLE_FIELDS}, exclude_none=True) for spec in own]
    return [EARLIER.format(tables="\n".join(map(compact, tables[-LISTED:])))] if tables else []
