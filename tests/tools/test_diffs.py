"""What the user is shown of changes that wait for approval."""

import io
import random
import stat
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom.common.settings import Settings
from planloom.tools.base import Change, Version
from planloom.tools.code.hiding import HiddenFiles
from planloom.tools.code.sandbox import Runner, find_sandbox
from planloom.tools.code.shell import ShellSettings
from planloom.tools.files import line_diff
from planloom.tools.files.diffs import summarize
from planloom.tools.files.workspace import Workspace
from tests.tools.support import with_shell, write

KEY = "sk-made-up-for-this-test"
ROWS = [f"{n},item {n},old\n" for n in range(6000)]
LINES = st.lists(st.sampled_from("abc"), max_size=40)


def version(content, mode=0o100644):
    return (
        None if content is None else Version(content.encode() if isinstance(content, str) else content, mode)
    )


@pytest.fixture
def space(workspace):
    return Workspace(workspace, Settings({"LLM_API_KEY": KEY}))


@pytest.fixture
def shown(space):
    return lambda old, new, name="f": summarize([Change(name, version(old), version(new))], space).files[0]


def lines(file, kind):
    return [line.text for hunk in file.hunks for line in hunk.lines if line.kind == kind]


@given(LINES, LINES, LINES, LINES)
def test_a_diff_says_how_to_get_from_the_old_text_to_the_new(head, old, new, tail):
    old, new = head + old + tail, head + new + tail
    diff, rebuilt, at = line_diff.compare(old, new, 2000), [], 0
    for hunk in diff.hunks:
        assert hunk.old_start > at
        rebuilt, at = rebuilt + old[at : hunk.old_start - 1], hunk.old_start - 1
        assert len(rebuilt) == hunk.new_start - 1
        for line in hunk.lines:
            if line.kind != "added":
                assert old[at] == line.text
                at += 1
            rebuilt += [line.text] * (line.kind != "removed")
    assert rebuilt + old[at:] == new and diff.added - diff.removed == len(new) - len(old)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans())))
def test_lines_that_are_only_removed_or_only_added_are_counted_exactly(marked):
    long, short = [line for line, _ in marked], [line for line, stays in marked if stays]
    less, more = line_diff.compare(long, short, 4), line_diff.compare(short, long, 4)
    assert (less.added, more.removed) == (0, 0) and less.removed == more.added == len(long) - len(short)


def test_uniq_on_a_long_file(shown):
    file = shown("".join(row * 3 for row in ROWS[:2000]), "".join(ROWS[:2000]))
    assert (file.added, file.removed, lines(file, "removed")[0]) == (0, 4000, "0,item 0,old")
    assert file.notes == ("a sample: 3,800 more changed lines are not shown",)


def test_sort_on_a_long_file(shown):
    file = shown("".join(random.Random(1).sample(ROWS, len(ROWS))), "".join(ROWS))
    assert file.added == file.removed > 5000 and file.notes[0] == "the same lines, in another order"
    assert lines(file, "added") and lines(file, "removed")


def test_many_changed_rows_are_shown_in_pairs(shown):
    file = shown("".join(ROWS), "".join(ROWS).replace("old", "new", 2500))
    assert (file.added, file.removed) == (2500, 2500)
    assert [line.text for line in file.hunks[0].lines[:2]] == ["0,item 0,old", "0,item 0,new"]


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("a\r\nb\r\n", "a\nb\n", "line ends change from CRLF to LF"),
        ("a\r\nb\n", "a\nb\n", "line ends change from 1 LF and 1 CRLF to LF"),
        ("a\n", "a", "the last line loses its line end"),
        ("\ufeffa\n", "a\n", "the encoding changes from UTF-8 with a BOM to UTF-8"),
        ("é\n".encode("utf-16"), "é\n", "the encoding changes from UTF-16 to UTF-8"),
        ("Tromsø,£3\n".encode("cp1252"), "Tromsø,£3\n", "the encoding changes from CP1252 to UTF-8"),
        (b"\0\xff\1", b"\0\xff\2", "a file of 3 bytes gets other content of the same size"),
        (None, "", "an empty file"),
    ],
)
def test_words_say_what_lines_cannot(shown, old, new, note):
    file = shown(old, new)
    assert (file.notes, file.hunks) == ((note,), ())


def test_lines_never_look_the_same_without_a_reason(shown):
    assert "white space" in shown("a b\n", "a\u00a0b \n").notes[0]
    file = shown("x" * 9000 + "1", "x" * 9000 + "2")
    assert (lines(file, "removed")[0][-2:], lines(file, "added")[0][-2:]) == ("x1", "x2")


def test_keys_are_not_shown(shown):
    assert lines(shown(f"{KEY} 1", f"{KEY} 2"), "added") == ["[redacted] 2"]


def test_a_cell_of_a_workbook(shown):
    def workbook(price):
        book, saved = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
        book.active.append(["Tea", 1])
        book.create_sheet("Prices").append(["Coffee", price])
        book.save(saved)
        return saved.getvalue()

    file = shown(workbook(120), workbook(144), "a.xlsx")
    assert (lines(file, "removed"), lines(file, "added")) == (["Coffee,120"], ["Coffee,144"])
    assert "in sheet Prices;" in file.notes[0]


def test_moves_and_permissions(space):
    changes = [
        Change("a", version("1"), None),
        Change("old", None, version("", stat.S_IFDIR | 0o755)),
        Change("old/a", None, version("1")),
        Change("run", version("x"), version("x", 0o100755)),
    ]
    assert [(file.path, file.status, file.notes) for file in summarize(changes, space).files] == [
        ("run", "changed", ("permissions change from 644 to 755",)),
        ("old/a", "moved", ("from a",)),
    ]


@pytest.mark.parametrize(
    ("command", "words", "files"),
    [
        ("git checkout -b x", ["creates branch x", "switches to branch x"], []),
        ("git branch -D packed; git tag v1", ["deletes branch packed", "creates tag v1"], []),
        (
            "echo 2 >a; git commit -am 'Fix it'",
            ["commits: “Fix it” (", ") with a", "moves branch main"],
            ["a"],
        ),
        ("rm -rf .git", ["deletes the repository"], None),
        ("git init -q sub", ["creates a repository (in sub/)"], None),
        ("echo x >.git/hooks/pre-commit; git config a.b c", [], [".git/config", ".git/hooks/pre-commit"]),
    ],
)
async def test_git_is_described_in_words(workspace, space, command, words, files):
    with_shell()
    write(workspace, {"a": "1\n"})
    commit = "git -c user.name=A -c user.email=a@example.com commit --no-gpg-sign -qm One"
    setup = f"git init -qb main && git add a && {commit} && git branch packed && git pack-refs --all"
    subprocess.run(setup, shell=True, cwd=workspace, check=True)
    runner = Runner(find_sandbox(), HiddenFiles(space, dotfiles=False), ShellSettings().limits, "It")
    finished = await runner.run(["sh", "-c", command])
    review = summarize(finished.changes, space, finished.commits)
    assert all(each in "\n".join(review.git) for each in words), review.git
    assert files is None or [file.path for file in review.files] == files
