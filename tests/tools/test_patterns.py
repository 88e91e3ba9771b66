import pytest

from tests.tools.support import write

FILES = [
    *("a.PDF", "b.docx", "latest_prices.py", "run.log", "src/test_a.py", "src/a.o", "src/keep.o"),
    *("bills/10.txt", "bills/2.txt", "bills/paid/old.txt", "bills/[old]/c.txt", ".github/workflows/ci.yml"),
    *("build/a.py", "build/deep/b.o", "data/x.csv", "node_modules/m/index.js", "src/out/c.py", "out/d.py"),
]


@pytest.fixture(autouse=True)
def repository(workspace):
    rules = {
        ".gitignore": "build/\n*.log\n*.o\ndata/*\n\\\n",
        "src/.gitignore": "!keep.o\n/out\n",
        ".env": "",
    }
    write(workspace, dict.fromkeys(FILES, "needle") | rules)


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("*.{pdf,docx}", "a.PDF b.docx"),
        (".github/workflows/*.yml", ".github/workflows/ci.yml"),
        ("**/.github/**/*.yml", ".github/workflows/ci.yml"),
        ("*.yml", ""),
        (".e*", ""),
        ("ROOT/bills/*.txt", "bills/2.txt bills/10.txt"),
        ("BILLS\\*.txt", "bills/2.txt bills/10.txt"),
        ("bills/[old]/*.txt", "bills/[old]/c.txt"),
        ("bills/p*/", "bills/paid/old.txt"),
        ("**/test_*.py", "src/test_a.py"),
        ("./*.py", "latest_prices.py"),
        ("*.py", "latest_prices.py out/d.py src/test_a.py"),
        ("src", "src/keep.o src/test_a.py"),
        ("*.log", "run.log"),
        ("build", "build/a.py build/deep/b.o"),
        ("{build,out}/*.py", "build/a.py out/d.py"),
        ("data", "data/x.csv"),
        ("node_modules/*/*.js", "node_modules/m/index.js"),
        ("absent/*.txt", ""),
    ],
)
async def test_patterns_follow_glob_and_ignore_rules(tools, workspace, path, found):
    listed = await tools.output("list_files", path=path.replace("ROOT", str(workspace)))
    assert listed.text.split() == found.split()


async def test_a_pattern_stays_in_the_workspace(tools):
    assert "outside the workspace" in await tools.error("list_files", path="../*.txt")


async def test_search_passes_over_ignored_files_and_says_so_if_it_finds_nothing(tools, workspace):
    write(workspace, {"build/only.txt": "thimble"})
    assert "build/" not in await tools.text("search_files", text="needle")
    assert "Ignored by git, and left out unless named: build/" in await tools.text(
        "search_files", text="thimble"
    )
    assert (
        await tools.text("search_files", text="thimble", path="build") == "build/only.txt (line 1): thimble"
    )
