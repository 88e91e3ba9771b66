"""Parses a plan file's JSON or YAML. A fault is named by its line, and a huge text is refused early."""

import json
import re
from collections import Counter
from functools import cache
from typing import Any, ClassVar, Self

import yaml

from planloom.common.json_size import MAX_VALUES, json_size
from planloom.core.plan import MAX_STEPS, TOO_MANY_STEPS
from planloom.errors import InvalidPlan

LARGE = 200_000  # characters; a shorter text is quick to read, whatever it holds
LARGE_JSON = 2_000_000
TRAILING_COMMA = re.compile(r",\s*[]}]")
FENCED = re.compile(r"\A\s*```\w*(\r?\n.*\n)```\s*\Z", re.DOTALL)  # as pasted from a chat
COMMENT = re.compile(r"(?m)^[ \t]*//.*")
LOOKS_LIKE_JSON = re.compile(r"\s*(?://.*\n\s*)*[{\[]")
TAG = "tag:yaml.org,2002:"
# YAML 1.1 would also read `no` as false, `01234` as 668 and `12:30` as 750.
PLAIN_VALUES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(?:0|[1-9][0-9]{0,30})",
    "float": r"-?(?:0|[1-9][0-9]*)\.[0-9]+(?:e[-+][0-9]+)?",
    "merge": r"<<",
}
MAX_DEPTH = 300
TOO_DEEP = "It is nested too deeply to be a plan."
TOO_MANY_VALUES = f"It has more than {MAX_VALUES:,} values, the limit for a plan."
FIRST_STEP = re.compile(r"(?m)^steps:[ \r]*\n( *)-\s")
NEXT_FIELD = re.compile(r"\n[^\s#-]")


class WrittenNumber(float):
    """Keeps its spelling, since as an id or a parameter `1.10` is not `1.1`."""

    _written: str

    def __new__(cls, written: str) -> Self:
        number = super().__new__(cls, written)
        number._written = written
        return number

    def __str__(self) -> str:
        return self._written


class Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise InvalidPlan(
                    f"Line {key.start_mark.line + 1} gives `{key.value}` a second time. "
                    "Remove one, or begin a new step there."
                )
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
        return node


for _name, _pattern in PLAIN_VALUES.items():
    Loader.add_implicit_resolver(TAG + _name, re.compile(rf"(?:{_pattern})\Z"), None)
Loader.add_constructor(TAG + "float", lambda _, node: WrittenNumber(node.value))


class Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Lines stay lines. Unicode's other line breaks survive only when they are escaped."""
        style = '"' if not text.replace("\n", "").isprintable() else "|" if "\n" in text else None
        return self.represent_scalar(TAG + "str", text, style)


Dumper.add_representer(str, Dumper.represent_text)


def read_values(text: str) -> Any:
    text = FENCED.sub(r"\1", text.removeprefix("\ufeff"))
    if is_json := LOOKS_LIKE_JSON.match(text):
        text = COMMENT.sub("", text)
        check_json_size(text)
    try:
        return json.loads(text, parse_float=WrittenNumber, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise InvalidPlan(TOO_DEEP) from None
    except ValueError as error:
        json_error = error
    if is_json and len(text) > LARGE_JSON and not TRAILING_COMMA.search(text):  # YAML would be slow to agree
        raise InvalidPlan(_not_json(json_error))
    try:
        return _yaml(text.replace("\t", " ") if is_json else text)  # which also forgives a comma too many
    except InvalidPlan:
        raise
    except (yaml.YAMLError, ValueError, KeyError, AttributeError, RecursionError) as error:
        if is_json and isinstance(json_error, json.JSONDecodeError):
            raise InvalidPlan(_not_json(json_error)) from None
        raise InvalidPlan(_explained(error, text)) from None


def write_yaml(values: object) -> str:
    return yaml.dump(values, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=100)


def _not_json(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"Line {error.lineno} is not valid JSON: {error.msg}."
    return f"It is not valid JSON: {error}."


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError(f"`{Counter(key for key, _ in pairs).most_common(1)[0][0]}` is given twice")
    return mapping


def _yaml(text: str) -> Any:
    @cache
    def size(node: yaml.Node) -> int:
        inner = node.value if isinstance(node.value, list) else ()
        return 1 + sum(size(part) for each in inner for part in (each if isinstance(each, tuple) else [each]))

    if len(text) > LARGE:
        check_yaml_size(text)
    loader = Loader(text)
    if not (root := loader.get_single_node()):
        return None
    if size(root) > MAX_VALUES:  # once aliases are expanded
        raise InvalidPlan(TOO_MANY_VALUES)
    return loader.construct_document(root)


def _explained(error: Exception, text: str) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, yaml.reader.ReaderError):
        line = text.count("\n", 0, error.position) + 1
        return f"Line {line} has a control character. Remove it."
    if not (isinstance(error, yaml.MarkedYAMLError) and error.problem_mark):
        return f"It is not valid JSON or YAML: {error}"
    if (at := text.find(":\xa0")) >= 0:
        line = text.count("\n", 0, at) + 1
        return f"Line {line} has a no-break space after its colon. Type a plain space there."
    problem, mark = error.problem or "", error.problem_mark
    if "end of stream" in problem or "':'" in problem:  # noticed far from where it began
        mark = error.context_mark or mark
    hint = (
        "Indent with spaces." if "\\t" in problem else "Check its indentation, and quote text that has `: `."
    )
    return f"Line {mark.line + 1} is not valid YAML: {problem}. {hint}"


def check_json_size(text: str) -> None:
    if excess := json_size(text.encode(errors="replace")).excess:
        raise InvalidPlan(f"It has {excess}, which is the limit. {TOO_MANY_STEPS}")


def check_yaml_size(text: str) -> None:
    """Raises `YAMLError` too, so that a fault near the end is found before the slow part."""
    if first := FIRST_STEP.search(text):  # the usual layout is counted without parsing
        end = NEXT_FIELD.search(text, first.end())
        if text.count(f"\n{first[1]}- ", first.start(), end.start() if end else None) > MAX_STEPS:
            raise InvalidPlan(TOO_MANY_STEPS)
    entries = [0]  # of each list or mapping that is open
    values = 0
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        if isinstance(event, yaml.CollectionEndEvent):
            entries.pop()
            continue
        entries[-1] += 1
        if (values := values + 1) > MAX_VALUES:
            raise InvalidPlan(TOO_MANY_VALUES)
        if entries[-1] > MAX_STEPS and len(entries) <= 3:
            raise InvalidPlan(TOO_MANY_STEPS)
        if isinstance(event, yaml.CollectionStartEvent):
            entries.append(0)
            if len(entries) > MAX_DEPTH:
                raise InvalidPlan(TOO_DEEP)
