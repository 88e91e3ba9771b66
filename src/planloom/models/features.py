"""Ways of asking that an endpoint may refuse. A refusal is remembered, and the request made another way."""

import re
from collections.abc import Collection, Iterable

from planloom.models.failures import Rejected
from planloom.models.protocol import Adjusted, ModelError, Request, Schema

TOOL_CHOICE = r"tool[_ ]?choice"
FORMAT = r"response[_ ]?format|json[_ ]?(schema|object|mode)|structured output|output_(config|format)|grammar"
# What a rejection says when it is about each feature, the most telling words first.
PATTERNS = {
    "stream_options": r"stream_options|include_usage",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "temperature": r"temperature",
    "missing_reasoning": r"reasoning_content\W.{0,60}(passed back|missing)|missing\W+reasoning_content",
    "reasoning_content": r"reasoning_content\W.{0,40}(unsupported|not (permitted|allowed|supported))"
    r"|(unknown|unrecognized|extra|unsupported).{0,80}reasoning_content",
    "effort_none": r"reasoning.{0,40}(mandatory|cannot be disabled)|effort.{0,80}none|none.{0,80}effort",
    "cache": r"cache_control|cachepoint|prompt caching",
    "tool_choice_named": TOOL_CHOICE,
    "tool_choice_required": TOOL_CHOICE,
    "json_schema": rf"{FORMAT}|schema|mime.type",
    "json_object": rf"{FORMAT}|mime.type",
    "tools": r"(support|allow|reject)\w* (for )?(tool|function)|tools with \w+ are not"
    r"|enable-auto-tool-choice|--jinja"
    r"|(tools?|functions?)\W*( use| call\w*)?( is| are)? (not |un)(supported|enabled|allowed|available)"
    r"|(unknown|unrecognized|unsupported|extra).{0,60}\btools\b(?![.\[])",
}
# A refusal of all pictures, not of one that is damaged or too large. It comes with a 400, a 404 or a 500.
NO_VISION = re.compile(
    r"(not|n't|that) support\w* (the )?(image|vision|multi-?modal)(?!\w* ?(format|type|size|/))"
    r"|(image|vision|multi-?modal)\w*( input| content)?( modality)?s?( is| are)?"
    r" (not|only) (supported|enabled)"
    r"|unknown (variant|type)\W+(image_url|input_image)|not a (multi-?modal|vision)|at most 0 image"
    r"|text-only|content\W* must be a string|data required for image input"
)
STALE_REASONING = re.compile(r"signature|thinking.{0,20}block|encrypted.content")
ABOUT_ONE_SCHEMA = re.compile(r"invalid schema|too (large|complex|many)|recursi|circular")


def takes_schema(schema: Schema, unsupported: Collection[str]) -> bool:
    return "json_schema" not in unsupported and f"json_schema:{schema.name}" not in unsupported


def adjusted(error: ModelError, request: Request, used: Iterable[str], unsupported: set[str]) -> ModelError:
    """Notes which of the `used` features the error is about, and returns the error to raise for it."""
    if request.images and NO_VISION.search(str(error).lower()):
        return ModelError("vision", f"The model takes no pictures. {error}")
    if not isinstance(error, Rejected):
        return error
    reasoning = {each.state["key"] for each in request.messages if each.state and "key" in each.state}
    if reasoning - unsupported and STALE_REASONING.search(error.body):
        unsupported.update(reasoning)  # its prefix changed, as by compaction; later reasoning is still sent
        return Adjusted(str(error))
    used = set(used)
    feature = next(
        (name for name in PATTERNS if name in used and re.search(PATTERNS[name], error.body)), None
    )
    if feature is None:
        return error
    if feature == "json_schema" and request.schema and ABOUT_ONE_SCHEMA.search(error.body):
        feature = f"json_schema:{request.schema.name}"
    unsupported.add(feature)
    if feature in ("tools", "json_object"):  # the caller has to word its prompt differently
        return ModelError("unsupported", str(error))
    return Adjusted(str(error))
