"""Building blocks for the engine's own tool schemas, and for the models that parse structured replies."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from planloom.models.protocol import Schema

TEXT = {"type": "string"}
MAYBE_TEXT = {"type": ["string", "null"]}
TEXTS = {"type": "array", "items": TEXT}
YES_OR_NO = {"type": "boolean"}


def record(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields)}


def records(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": record(**fields)}


def schema_of(name: str, description: str = "", /, **fields: dict[str, Any]) -> Schema:
    return Schema(name, description, record(**fields))


def field_of(written: Any, name: str, kind: type | tuple[type, ...]) -> Any:
    if not isinstance(written, dict) or not isinstance(written.get(name), kind):
        raise ValueError(f"it lacks `{name}`")
    return written[name]


def truth(value: object) -> bool:
    """`"false"` is false."""
    return str(value).strip().lower() in ("true", "yes", "1")


# Field types that read a reply as it was meant
Truth = Annotated[bool, BeforeValidator(lambda said: truth(said) if isinstance(said, str | int) else said)]
Text = Annotated[str, BeforeValidator(lambda value: str(value or ""))]
