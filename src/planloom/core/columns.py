"""What a plan says of a table step: where its items come from, and its columns."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from planloom.core.messages import Frozen

Unit = Literal["files", "rows", "pages"]
ColumnType = Literal["text", "number", "integer", "date", "boolean", "list"]
TYPES: tuple[ColumnType, ...] = get_args(ColumnType)
RESERVED = ("item", "evidence", "error")  # every row has these keys beside its columns
FORMATS = (".xlsx", ".csv", ".jsonl")
TABLE_FIELDS = ("task", "model_hint", "for_each", "columns", "many", "save")  # of a step
MAX_ITEMS = 100_000
MAX_COLUMNS = 100
JSON_TYPES = {"string": "text", "array": "list"}


class ItemSource(Frozen):
    """A `for_each` whose items the engine lists and reads itself. Paths are relative to the workspace."""

    files: str | None = Field(None, exclude_if=lambda path: path is None)  # a folder, a pattern or a file
    rows: str | None = Field(None, exclude_if=lambda path: path is None)  # a spreadsheet
    pages: str | None = Field(None, exclude_if=lambda path: path is None)  # a document
    sheet: str | None = Field(None, exclude_if=lambda sheet: sheet is None)  # with `rows`

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, written: Any) -> Any:
        if isinstance(written, Mapping) and (unknown := written.keys() - cls.model_fields.keys()):
            raise ValueError(f"it has no `{min(map(str, unknown))}`. Give `files`, `rows` or `pages`")
        return written

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.files, self.rows, self.pages))) != 1:
            raise ValueError('give exactly one of `files`, `rows` and `pages`, as in {files: "in/*.pdf"}')
        if self.sheet and not self.rows:
            raise ValueError("`sheet` goes only with `rows`")
        return self

    @property
    def unit(self) -> Unit:
        return "files" if self.files else "rows" if self.rows else "pages"

    @property
    def path(self) -> str:
        return self.files or self.rows or self.pages or ""

    def __str__(self) -> str:
        return self.path if self.files else f"the {self.unit} of {self.path}"


class Column(Frozen):
    type: ColumnType | tuple[str, ...] = "text"  # a tuple lists the choices
    description: str = ""
    evidence: bool | None = None  # None: true for files and pages, and false for rows

    @property
    def choices(self) -> tuple[str, ...]:
        return self.type if isinstance(self.type, tuple) else ()

    def checked(self, unit: Unit) -> bool:
        """Whether its values are looked up in their items."""
        return unit != "rows" if self.evidence is None else self.evidence

    def for_unit(self, unit: Unit) -> "Column":
        """With `evidence` true or false."""
        return self.model_copy(update={"evidence": self.checked(unit)})


def read_columns(written: Any) -> dict[str, Column]:
    """From a mapping, a list of names or of `{name, …}`, or a pydantic model. Raises `ValueError`."""
    if isinstance(written, type) and issubclass(written, BaseModel):
        written = _fields_of(written)
    if isinstance(written, Mapping):
        entries = list(written.items())
    elif isinstance(written, list | tuple):
        entries = [_named(each) for each in written]
    else:
        raise ValueError("map each column's name to its description, or to {type, description, evidence}")
    if not 0 < len(entries) <= MAX_COLUMNS:
        raise ValueError(f"a table has from 1 to {MAX_COLUMNS} columns")
    columns: dict[str, Column] = {}
    for key, definition in entries:
        if not (name := "" if key is None else str(key).strip()):
            raise ValueError("a column has no name")
        if name.casefold() in RESERVED:
            raise ValueError(f"every row has `{name}` already. Rename the column, as in `{name}_name`")
        if name.casefold() in map(str.casefold, columns):
            raise ValueError(f"the column `{name}` is given twice. Remove or rename one")
        columns[name] = _column(name, definition)
    return columns


def _named(entry: Any) -> tuple[Any, Any]:
    if not isinstance(entry, Mapping):
        return entry, None
    if "name" not in entry and len(entry) == 1:
        return next(iter(entry.items()))
    return entry.get("name"), {key: value for key, value in entry.items() if key != "name"}


def _column(name: str, written: Any) -> Column:
    if isinstance(written, Column):
        return written
    if not isinstance(written, Mapping):
        written = {"type" if isinstance(written, list | tuple) else "description": written}
    if unknown := written.keys() - Column.model_fields.keys():
        raise ValueError(
            f"the column `{name}` has no `{min(map(str, unknown))}`. Give `type`, `description` or `evidence`"
        )
    kind, evidence = written.get("type") or "text", written.get("evidence")
    if isinstance(kind, list | tuple):
        kind = tuple(dict.fromkeys(str(choice).strip() for choice in kind if choice is not None))
    if not (kind in TYPES or (isinstance(kind, tuple) and kind and all(kind))):
        raise ValueError(
            f"the column `{name}` has the type {kind!r}. Use {', '.join(TYPES)}, or choices like [low, high]"
        )
    if not isinstance(evidence, bool | None):
        raise ValueError(f"the `evidence` of the column `{name}` must be true or false")
    return Column(type=kind, description=str(written.get("description") or "").strip(), evidence=evidence)


def _fields_of(model: type[BaseModel]) -> dict[str, dict[str, Any]]:
    root, columns = model.model_json_schema(), {}
    for name, field in root["properties"].items():
        schema = next((each for each in field.get("anyOf", ()) if each.get("type") != "null"), field)
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        if schema.get("type") == "object" or "$ref" in schema.get("items", {}):
            raise ValueError(f"the column `{name}` is nested. A cell holds one value, or a list of texts")
        kind = "date" if schema.get("format") == "date" else schema.get("enum") or schema.get("type")
        columns[name] = {
            "type": JSON_TYPES.get(str(kind), kind),
            "description": field.get("description"),
            "evidence": field.get("evidence"),  # from `Field(json_schema_extra={"evidence": False})`
        }
    return columns
