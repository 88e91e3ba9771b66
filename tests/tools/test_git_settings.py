"""Git in a real sandbox behaves as it does for the user, without their credentials."""

import os
import subprocess

import pytest

from tests.tools.support import Toolbox, with_shell, write

STAGE = "git add -A && git ls-files"


@pytest.fixture
def home(tmp_path, workspace, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_CONFIG"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    subprocess.run(["git", "init", "-q", workspace], check=True)
    write(workspace, {"a.txt": "pin 1234\n", "salaries.private": "9"})
    return tmp_path / "user"


async def printed(workspace, command):
    return (await Toolbox(workspace, **with_shell()).output("shell", command=command)).text


@pytest.mark.parametrize("place", ["default", "xdg", "named", "included", "variable", "repository"])
async def test_the_users_ignore_file_counts_wherever_it_is(home, workspace, monkeypatch, place):
    setting, rule = "[core]\nexcludesFile = ~/my ignore\n", "*.private\n"
    files = {
        "default": {".config/git/ignore": rule},
        "xdg": {"xdg/git/ignore": rule},
        "named": {".gitconfig": setting},
        "included": {".gitconfig": f'[includeIf "gitdir:{workspace}/"]\npath = work', "work": setting},
        "variable": {"other": setting},
    }
    write(home, {"my ignore": rule} | files.get(place, {}))
    if place == "xdg":
        monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "xdg"))
    if place == "variable":
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "other"))
    if place == "repository":
        subprocess.run(["git", "-C", workspace, "config", "core.excludesFile", "~/my ignore"], check=True)
    assert await printed(workspace, STAGE) == "a.txt"


@pytest.mark.parametrize("command", ["sed s/1234/xxxx/", "~/bin/mask", "mask", "sh $HOME/bin/mask.sh"])
async def test_the_users_filters_run(home, workspace, monkeypatch, command):
    write(home, dict.fromkeys(["bin/mask", "bin/mask.sh"], "#!/bin/sh\nsed s/1234/xxxx/\n"))
    (home / "bin/mask").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'bin'}:{os.environ['PATH']}")
    write(home, {".config/git/attributes": "*.txt filter=m", ".gitconfig": f'[filter "m"]\nclean={command}'})
    staged = await printed(workspace, "git add a.txt && rm a.txt && git checkout -q a.txt && cat a.txt")
    assert staged == "pin xxxx"


async def test_a_filter_that_cannot_run_stages_nothing(home, workspace):
    config = '[filter "m"]\nclean = sed -f ~/rules\nrequired = false'
    write(home, {".config/git/attributes": "*.txt filter=m", ".gitconfig": config, "rules": "s/1234/x/"})
    assert "clean filter 'm' failed" in await printed(workspace, f"{STAGE} || true")
    assert not (workspace / ".git/index").exists()


async def test_identity_and_hooks_come_along_and_credentials_do_not(home, workspace, monkeypatch):
    config = """
        [user]\nname = Zoë \\"Z\\" Li\nemail = zoe@example.com\nsigningKey = hush
        [commit]\ngpgSign = true
        [core]\nhooksPath = ~/hooks\nsshCommand = ssh -i hush
        [http]\nextraHeader = Authorization: hush
        [url "https://hush@example.com/"]\ninsteadOf = https://example.com/
        [github]\ntoken = hush
        [alias]\nup = !send hush\nlast = log -1 --format='%an %ae %cn'
        [branch "main"]\nremote = https://me:hush@example.com/x
        [filter "c"]\nclean = crypt --password hush
    """
    write(home, {".gitconfig": config, "hooks/pre-commit": "#!/bin/sh\necho checked", ".netrc": "hush"})
    (home / "hooks/pre-commit").chmod(0o755)
    monkeypatch.setenv("GIT_COMMITTER_NAME", "Robot")
    subprocess.run(["git", "-C", workspace, "config", "core.excludesFile", "~/.netrc"], check=True)
    command = "git add a.txt; git commit -qm One; git last; env; git config -l; cat ~/.config/git/*; true"
    text = await printed(workspace, command)
    assert text.startswith('checked\nZoë "Z" Li zoe@example.com Robot\n') and "hush" not in text
