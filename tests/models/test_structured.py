import json
from datetime import date
from enum import Enum
from typing import Annotated, Any, Literal

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from planloom.errors import InvalidPlan
from planloom.models.json_text import is_cut_off, json_values, partial_json
from planloom.models.protocol import ModelError
from planloom.models.schemas import inlined, strict
from planloom.models.structured import Unreadable
from planloom.models.thinking import ThinkingFilter
from tests.models.dialects import Say
from tests.models.peer import OSLO, Fail

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
)
OBJECTS = st.dictionaries(st.text(max_size=4), VALUES, min_size=1, max_size=4)


async def test_each_text_level_gets_one_request_to_reformat(chat):
    chat.will("no", "no", "no", "no", f"Here it is: {OSLO}. Anything else?")
    result = await chat.structured()
    assert (result.value, result.level, result.usage.calls, result.usage.input_tokens) == (
        "Oslo",
        "text",
        5,
        500,
    )
    formats = [seen.body.get("response_format", {}).get("type") for seen in chat.seen]
    assert formats == ["json_schema", "json_object", "json_object", None, None]
    assert [len(seen.body["messages"]) for seen in chat.seen] == [1, 2, 4, 2, 4]


async def test_when_nothing_can_be_read_the_reason_is_given(chat):
    chat.will('{"town": "Oslo"}')
    with pytest.raises(Unreadable, match="no usable plan: it has no city"):
        await chat.structured()
    assert "it has no city" in chat.last.text


async def test_the_pattern_fallback(chat):
    chat.will("The city is Oslo")
    result = await chat.structured(fallback=lambda text: text.split()[-1])
    assert (result.value, result.level) == ("Oslo", "text")


@pytest.mark.parametrize(
    "cut", [Say('{"city": "Os'), Say('{"a": {"city": "Oslo"}, "b'), Say(OSLO, finish="length")]
)
async def test_a_cut_off_reply_is_never_repaired(chat, cut):
    chat.will(cut)
    with pytest.raises(Unreadable):
        await chat.structured()


async def test_an_invalid_plan_goes_straight_to_the_caller(chat):
    def parse(_):
        raise InvalidPlan("a cycle")

    chat.will(OSLO)
    with pytest.raises(InvalidPlan):
        await chat.structured(parse=parse)
    assert len(chat.seen) == 1


async def test_a_refused_key_is_not_a_parsing_problem(chat):
    chat.will(Fail(401))
    with pytest.raises(ModelError, match="API key was refused"):
        await chat.structured()
    assert len(chat.seen) == 1


async def test_refusals_are_remembered_by_endpoint_and_model(chat):
    def server(body):
        refused = next((name for name in ("response_format", "tools") if name in body), None)
        return Fail(400, f"{refused} is not supported") if refused and body["model"] == "some-model" else OSLO

    chat.use(FAST_LLM_MODEL="another", SMART_LLM_TEMPERATURE=0)
    chat.will(server)
    for name, level, requests in [("general", "text", 4), ("smart", "text", 5), ("fast", "native", 6)]:
        chat.role = chat.roles[name]
        assert ((await chat.structured()).level, len(chat.seen)) == (level, requests)


async def test_an_unexplained_rejection_is_remembered_only_if_a_plainer_request_works(chat):
    chat.will(Fail(400))
    with pytest.raises(ModelError, match="it went wrong"):
        await chat.structured()
    chat.will(OSLO)
    assert (await chat.structured()).level == "native"
    chat.will(lambda body: Fail(400) if "response_format" in body else OSLO)
    chat.seen.clear()
    assert [(await chat.structured()).level for _ in range(2)] == ["text", "text"]
    assert len(chat.seen) == 4


@given(
    OBJECTS,
    st.sampled_from(["{}", "```json\n{}\n```", "See [1] and {{this}}:\n{}\nDone."]),
    st.sampled_from([None, 2]),
)
def test_json_is_found_in_any_wrapping(value, wrapping, indent):
    text = wrapping.format(json.dumps(value, indent=indent))
    assert next(json_values(text)) == partial_json(text) == value


@given(OBJECTS, st.data())
def test_no_beginning_of_an_object_is_taken_for_a_whole_one(value, data):
    text = json.dumps(value)
    beginning = text[: data.draw(st.integers(1, len(text) - 1))]
    assert is_cut_off(beginning) and list(json_values(beginning)) == []
    so_far = partial_json(beginning) or {}
    assert all(value[key] == inner for key, inner in so_far.items() if isinstance(inner, str | bool))


@given(st.text(alphabet="{}[]\"\\:,a1 \n`'\ud800"))
def test_no_text_breaks_the_readers(text):
    assert len(list(json_values(text))) <= len(text)
    assert isinstance(partial_json(text), dict | list | None)


def test_slips_are_mended():
    assert next(json_values("{city: 'Oslo', \"big\": True,}")) == {"city": "Oslo", "big": True}


@given(st.text("<>/think \n"), st.text("<>/think \n"), st.integers(1, 9))
def test_thinking_is_dropped_however_it_is_split(thought, answer, size):
    text, held = f"<think>{thought.replace('</think>', '')}.</think>\nA{answer}", ThinkingFilter()
    pieces = [text[at : at + size] for at in range(0, len(text), size)]
    assert "".join(piece if held.passing else held.feed(piece) for piece in pieces) == f"A{answer}"


class Colour(Enum):
    RED = "red"


class Cat(BaseModel):
    kind: Literal["cat"]
    title: str = "Mr"


class Dog(BaseModel):
    kind: Literal["dog"]


class Tree(BaseModel):
    children: list["Tree"] = []


class Report(BaseModel):
    score: int = Field(ge=1, le=5, description="How good")
    day: date
    colour: Colour = Field(description="Its colour")
    pet: Annotated[Cat | Dog, Field(discriminator="kind")]
    note: str | None = None
    tree: Tree


def nodes(schema):
    yield schema
    inner = [
        *schema.get("properties", {}).values(),
        *schema.get("$defs", {}).values(),
        *schema.get("anyOf", []),
    ]
    for each in inner + ([schema["items"]] if "items" in schema else []):
        yield from nodes(each)


def test_a_pydantic_schema_becomes_strict_and_still_fits_its_model():
    schema = strict(Report.model_json_schema())
    for node in nodes(schema):
        assert not node.keys() & {"title", "default", "oneOf", "minimum", "format", "discriminator"}
        if node.get("type") == "object":
            assert (node["required"], node["additionalProperties"]) == (list(node["properties"]), False)
    assert schema["properties"]["score"]["description"] == "How good (minimum: 1, maximum: 5)"
    assert list(schema["$defs"]) == ["Tree"]
    report = Report(
        score=3, day=date(2020, 1, 2), colour="red", pet=Cat(kind="cat"), tree=Tree(children=[Tree()])
    )
    jsonschema.validate(report.model_dump(mode="json"), schema)


def test_a_recursive_root_is_an_object():
    schema = strict(Tree.model_json_schema())
    assert schema["type"] == "object"
    jsonschema.validate({"children": [{"children": [{"children": []}]}]}, schema)


@pytest.mark.parametrize("loose", [dict[str, int], dict[str, Cat], dict, Any, list, tuple[int, Cat]])
def test_what_strict_mode_cannot_say_is_sent_loosely(loose):
    class Holder(BaseModel):
        value: loose

    assert strict(Holder.model_json_schema()) is None
    assert "$ref" not in str(inlined(Holder.model_json_schema()))


def test_shared_definitions_do_not_explode():
    def pair(n):
        return {"type": "object", "properties": {side: {"$ref": f"#/$defs/D{n}"} for side in "ab"}}

    definitions = {f"D{n}": pair(n + 1) for n in range(40)} | {"D40": {"type": "string"}}
    assert len(str(strict(pair(0) | {"$defs": definitions}))) < 100_000
