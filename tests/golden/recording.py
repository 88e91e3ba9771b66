"""Writes what runs did as text that is the same every time. Uses only the public API.

A log has one line for each event, then one for each model request and each message that is new in it.
System prompts, tools and schemas are in one shared file, and the logs only name them.
"""

import dataclasses
import difflib
import json
import re
from pathlib import Path

from pydantic_core import to_jsonable_python

UNSTABLE = {"run_id", "seq", "time", "seconds", "request", "fingerprint"}
# The scripted model gives these for every call, so they are written only where they differ.
USUAL = {
    "model": "scripted",
    "provider": "custom",
    "usage": {"calls": 1, "input_tokens": 100, "output_tokens": 10, "cost": None},
}
BARE = re.compile(r"(?!(true|false|null)$)[A-Za-z_][\w./#@-]*")
REPEATED = re.compile(r"(\b\w[^\"\\]{8,30}? )\1{4,}")


class Prompts:
    """The system prompts, tools and schemas of all scenarios, each stored once.

    A name does not depend on the text, so new wording changes no log. A variant is named after the first
    scenario that has it, and is stored as its difference from the closest earlier one.
    """

    def __init__(self):
        self._names = {}  # by kind and title, then by text

    def name(self, kind, title, text, scenario):
        names = self._names.setdefault((kind, title), {})
        if text not in names:
            name = f"{title}@{scenario}" if names else title
            taken = sum(each.partition("#")[0] == name for each in names.values())
            names[text] = f"{name}#{taken + 1}" if taken else name
        return names[text]

    def text(self):
        sections, earlier = [], {}
        for (kind, _), names in sorted(self._names.items()):
            for text, name in names.items():
                lines = text.splitlines()
                sections.append(_section(f"{kind} {name}", lines, earlier.setdefault(kind, {})))
                earlier[kind][name] = lines
        return "\n\n".join(sections) + "\n"


def _section(title, lines, earlier):
    def shared(name):
        return sum(len(line) for line in set(lines) & set(earlier[name]))

    base = max(earlier, key=shared, default=None)
    if base is None or shared(base) < 100:
        return "\n".join([f"=== {title}", *lines])
    changes = list(difflib.unified_diff(earlier[base], lines, n=0, lineterm=""))[2:]
    changes = ["..." if line.startswith("@@") else line for line in changes]
    return "\n".join([f"=== {title}, as it differs from {base}", *changes[1:]])


def transcript(scenario, runs, requests, prompts):
    """`runs` holds each run's events, by its id."""
    lines = []
    for number, events in enumerate(runs.values(), 1):
        lines += [f"# Events of run {number}", *_events(events), ""]
    lines += ["# Requests", *_requests(scenario, requests, prompts), ""]
    text = "\n".join(lines)

    asked = (event.approval_id for events in runs.values() for event in events if event.type == "approval")
    calls = re.findall(r"call_[0-9a-f]{12}", text)
    for label, ids in {"RUN": runs, "APPROVAL": asked, "CALL": calls}.items():
        for number, id_ in enumerate(dict.fromkeys(ids), 1):
            text = text.replace(f'"{id_}"', f"{label}{number}").replace(id_, f"{label}{number}")
    return REPEATED.sub(lambda match: f"({match[1]})×{len(match[0]) // len(match[1])}", _portable(text))


def _portable(text):
    return text.replace(json.dumps(str(Path.cwd()))[1:-1], "WORKSPACE")


def _events(events):
    written = []
    for event in events:
        fields = {name: value for name, value in _set_fields(event).items() if name not in UNSTABLE}
        if event.type == "model_call":
            fields = {name: value for name, value in fields.items() if (name, value) not in USUAL.items()}
            fields.get("reply", {}).pop("usage", None)  # the event has it too
        kind, before = written[-1] if written else (None, {})
        if event.type == kind == "answer" and event.status == before.get("status") == "delta":
            before["content"] += event.content  # where a stream is split depends on timing
        else:
            written.append((event.type, fields))
    return [f"{kind} {_pairs(fields)}".rstrip() for kind, fields in written]


def _requests(scenario, requests, prompts):
    """A message is numbered and written under the first request that has it."""

    def stored(kind, value):
        text = _portable("\n".join(_definition(value)))
        return prompts.name(kind, value["name"], text, scenario)

    numbers = {}
    for request in requests:
        fields, new = _set_fields(request), []
        for index, message in enumerate(fields["messages"]):
            if message["role"] == "system" and message.keys() == {"role", "content"}:
                name = prompts.name("system", request.purpose, _portable(message["content"]), scenario)
                fields["messages"][index] = name
                continue
            if (line := _pairs(message)) not in numbers:
                numbers[line] = len(numbers) + 1
                new.append(f"  {numbers[line]}: {line}")
            fields["messages"][index] = numbers[line]
        if "tools" in fields:
            fields["tools"] = [stored("tool", each) for each in fields["tools"]]
        if "schema" in fields:
            fields["schema"] = stored("schema", fields["schema"])
        fields.pop("purpose", None)
        yield from [f"{request.purpose} {_pairs(fields)}", *new]


def _definition(value):
    """A tool or a schema, with one line for each parameter."""
    parameters = dict(value.get("parameters", {}))
    properties = parameters.pop("properties", {})
    yield _pairs({name: each for name, each in value.items() if name != "parameters"} | parameters)
    yield from (f"  {name}: {_show(each)}" for name, each in properties.items())


def _pairs(fields):
    return " ".join(f"{name}={_show(value)}" for name, value in fields.items())


def _show(value):
    if isinstance(value, dict):
        return f"{{{_pairs(value)}}}"
    if isinstance(value, list):
        return f"[{' '.join(map(_show, value))}]"
    if isinstance(value, str) and BARE.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _set_fields(value):
    """Fields at their default are left out, so that a new optional field changes no log."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_defaults=True)
    if dataclasses.is_dataclass(value):
        given = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {field.name: _set_fields(each) for field, each in given if each not in (field.default, [], {})}
    if isinstance(value, list | tuple):
        return [_set_fields(each) for each in value]
    return to_jsonable_python(value)
