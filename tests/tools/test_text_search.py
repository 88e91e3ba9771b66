"""`search_files` with a regular expression."""

import pytest

from planloom.errors import ToolError
from planloom.tools.files.text_search import Regex
from tests.tools.support import write


async def test_a_regular_expression_is_used_only_on_request(tools, workspace):
    write(
        workspace,
        {"a.py": "def one():\r\n    pass\r\ndef Two():\r\n", "b.txt": "x" * 900 + " id-42 " + "y" * 900},
    )

    async def found(text, **arguments):
        return (await tools.output("search_files", text=text, **arguments)).text

    assert await found(r"^def [a-z]+\(\):$", regex=True) == "a.py (line 1): def one():"
    assert await found(r"^def [a-z]+\(\):$") == ""
    assert " id-42 " in await found(r"id-\d+", regex=True)


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert Regex("(a+)+$").find("a" * 100_000 + "!") == -1


@pytest.mark.parametrize(
    ("pattern", "cause"), [("(", "unclosed"), ("a(?=b)", "look-around"), ("(a{999}){999}", "size")]
)
def test_a_bad_pattern_names_its_fault(pattern, cause):
    with pytest.raises(ToolError, match=cause):
        Regex(pattern)
