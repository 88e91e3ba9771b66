"""Finds tool calls that a model wrote out as text, and so never made."""

import re
from collections.abc import Collection, Iterator, Sequence

from planloom.agent.schemas import schema_of
from planloom.core.messages import ToolCall

PROSE = (
    "You wrote a call of {tools} as text, so nothing ran. Make the call for real. "
    "Call keep_reply only if the task is to write such text."
)
KEEP_REPLY = schema_of("keep_reply", "End with your last reply as it stands.")
# Three forms: a JSON object with the tool's name, a <function=…> tag, and a line that is a call in code.
WRITTEN_CALL = re.compile(
    r"""["'](?:name|tool|function)["']\s*:\s*["'](?P<json>[\w.-]+)["']\s*,\s*"""
    r"""["'](?:arguments|parameters|args|input)["']\s*:(?P<json_arguments>.{0,2000})"""
    r"""|<(?:function=|invoke name=")(?P<tag>[\w.-]+)(?P<tag_arguments>.{0,2000})"""
    r"""|(?:^[ \t>*`\[\d.-]{0,12}(?:\w{1,40} = )?|(?<=: )`?|(?<=[Cc]all )`?|(?<=[Cc]alling )`?)"""
    r"""(?P<code>[A-Za-z_][\w.-]{0,63})(?P<code_arguments>(?:\((?:\w+ ?[=:] ?|["'{])| ?\{["']).{0,2000})""",
    re.MULTILINE,
)
LITERAL = re.compile(r"""["']([^"'\\]+)["'](?!\s*:)(?=\s*[,)}\]])""")


def unmade_calls(text: str, tools: Collection[str], made: Sequence[ToolCall]) -> list[str]:
    """The tools of the calls that the text writes out. A report of a call that was made is no such call."""
    return list(dict.fromkeys(_unmade(text, tools, made)))


def _unmade(text: str, tools: Collection[str], made: Sequence[ToolCall]) -> Iterator[str]:
    for found in WRITTEN_CALL.finditer(text):
        form = next(form for form in ("json", "tag", "code") if found[form])
        name, literals = found[form], LITERAL.findall(found[f"{form}_arguments"])
        same_tool = (call for call in made if call.name == name)
        if name in tools and not any(all(each in call.arguments for each in literals) for call in same_tool):
            yield name
