import sys

import pytest

from planloom.errors import UsageError
from planloom.tools.loading import load_tools
from tests.tools.support import write

TOOLS = """
from __future__ import annotations
from dataclasses import dataclass
from functools import cache
from os.path import join
from neighbour_of_tools import RATE
from planloom.tools.function import tool
print("loading")

@dataclass
class Item:
    price: float

def taxed(item: Item): return item.price * RATE
@cache
def cached(n: int): ...
def _helper(): ...
def erase(path: str): ...
gated = tool(erase, name="erase_file", approval=True)
if __name__ == "__main__": raise SystemExit
"""


def test_a_file_gives_its_tools_and_its_own_public_functions(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write(tmp_path, {"json.py": "\ufeff" + TOOLS.replace("\n", "\r\n"), "neighbour_of_tools.py": "RATE = 2"})
    tools = {each.name: each for each in load_tools(tmp_path / "json.py")}
    assert tools.keys() == {"taxed", "cached", "erase_file"}
    assert tools["taxed"](**tools["taxed"].validate({"item": {"price": 3}})) == 6
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        ("x = 1", "has no tools"),
        ("def f(:", r"SyntaxError.*line 1"),
        ("\nimport nowhere", r"\(line 2\).*No module named 'nowhere'"),
        ("raise SystemExit(1)", "SystemExit"),
    ],
)
def test_a_bad_file_gives_one_clear_message(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write(tmp_path, {} if content is None else {"mine.py": content})
    with pytest.raises(UsageError, match=message):
        load_tools(tmp_path / "mine.py")
