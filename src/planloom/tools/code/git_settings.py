"""Gives git in the sandbox the user's settings, without their credentials."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from planloom.tools.files.workspace import Workspace
from planloom.tools.processes import minimal_environment

# Listed one by one, since any other section may hold a token.
KEPT = re.compile(
    r"(add|alias|apply|author|blame|branch|checkout|clean|commit|committer|core|diff|filter|grep|i18n|log"
    r"|merge|pretty|pull|rebase|rerere|stash|status|tag)\..*|user\.(name|email)|init\.defaultbranch"
)
# These need a key, a terminal or a daemon, or change the index's format.
DROPPED = re.compile(
    r"core\.(askpass|editor|fsmonitor|gitproxy|pager|splitindex|sshcommand|untrackedcache|worktree|bare)"
    r"|.*\.(gpgsign|forcesignannotated|template|showsignature)|diff\.external"
)
CREDENTIAL = re.compile(r"://[^/\s]*@|(pass(word|wd|phrase)?|secret|token|key)[=: ]\S|bearer ", re.IGNORECASE)
PROGRAM = re.compile(r"filter\..*\.(clean|smudge|process)|diff\..*\.textconv|merge\..*\.driver")
SCRIPTS = (".awk", ".js", ".pl", ".py", ".rb", ".sed", ".sh")
RULE_FILES = {"core.excludesfile": "ignore", "core.attributesfile": "attributes"}
IDENTITY = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL")
FIXED = [("gc.auto", "0"), ("maintenance.auto", "false"), ("safe.directory", "*")]


@dataclass
class GitSettings:
    files: dict[str, bytes] = field(default_factory=dict)  # for the sandbox's home folder
    environment: dict[str, str] = field(default_factory=dict)
    readable: list[str] = field(default_factory=list)  # the user's filters and hooks


def user_environment() -> dict[str, str]:
    """The variables that tell git who the user is and where their settings are."""
    names = (*IDENTITY, "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
    return {name: os.environ[name] for name in names if name in os.environ}


def for_sandbox(workspace: Workspace) -> GitSettings:
    """Blocking. A repository may be a stranger's, so its own settings never expose a program or a folder."""
    made = GitSettings(environment={name: os.environ[name] for name in IDENTITY if name in os.environ})
    config = [("user.name", "planloom"), ("user.email", os.environ.get("EMAIL", "planloom@localhost"))]
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    rules = {name: (str(folder / file), True) for name, file in RULE_FILES.items()}
    for is_users, origin, name, value in read_config(workspace.root):
        if name in RULE_FILES:
            rules[name] = os.path.expanduser(value), is_users
            continue
        if name.startswith("filter.") and PROGRAM.fullmatch(name):
            # Git would otherwise stage a file unfiltered when the filter cannot run in the sandbox.
            section = name.rpartition(".")[0]
            config[:0] = [(f"{section}.clean", "cat"), (f"{section}.smudge", "cat")]
            config.append((f"{section}.required", "true"))
        if origin == "file:.git/config" or re.fullmatch(r"filter\..*\.required", name):
            continue  # git reads the former in the sandbox
        if CREDENTIAL.search(value) or workspace.settings.redact(value) != value:
            config += [(name, "false")] * bool(PROGRAM.fullmatch(name))
        elif is_users and (PROGRAM.fullmatch(name) or name == "core.hookspath"):
            value = re.sub(r"(?<![\w/])(~|\$HOME|\$\{HOME\})(?=/)", lambda _: str(Path.home()), value)
            paths = [value] if name == "core.hookspath" else _programs(value)
            made.readable += [path for path in paths if _is_outside(path, workspace.root)]
            config.append((name, value))
        elif KEPT.fullmatch(name) and not (DROPPED.fullmatch(name) or value.startswith("!")):
            config.append((name, value))
    overrides = []
    for name, (path, is_users) in rules.items():
        if _is_outside(path, workspace.root) and (is_users or re.search("ignore|exclude|attrib", path)):
            with suppress(OSError):
                if os.path.isfile(path):
                    made.files[f".config/git/{RULE_FILES[name]}"] = Path(path).read_bytes()
            overrides += [name] * (not is_users)
        else:
            config.append((name, path))
    for n, name in enumerate(overrides):  # only variables count over the repository's own settings
        made.environment |= {
            "GIT_CONFIG_COUNT": str(n + 1),
            f"GIT_CONFIG_KEY_{n}": name,
            f"GIT_CONFIG_VALUE_{n}": f"~/.config/git/{RULE_FILES[name]}",
        }
    made.files[".gitconfig"] = os.fsencode("".join(_entry(*each) for each in config + FIXED))
    return made


def read_config(root: Path) -> Iterator[tuple[bool, str, str, str]]:
    """Each setting, with includes resolved: whether it is the user's, its file, its name and its value."""
    if git := shutil.which("git"):
        given = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG")}
        listed = subprocess.run(
            [git, "-C", str(root), "config", "--list", "-z", "--show-scope", "--show-origin"],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=minimal_environment() | user_environment() | given,
        )
        parts = os.fsdecode(listed.stdout).split("\0")
        for scope, origin, entry in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
            name, has_value, value = entry.partition("\n")
            yield scope not in ("local", "worktree"), origin, name, value if has_value else "true"


def _programs(command: str) -> Iterator[str]:
    """The program and the scripts that a command names. Its other files may be keys."""
    with suppress(ValueError):
        words = shlex.split(command)
        yield from filter(None, map(shutil.which, words[:1]))
        yield from (word for word in words[1:] if word.endswith(SCRIPTS))


def _is_outside(path: str, root: Path) -> bool:
    return os.path.isabs(path) and not (Path(path).is_relative_to(root) or root.is_relative_to(path))


def _entry(name: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    section, _, rest = name.partition(".")
    subsection, _, key = rest.rpartition(".")
    return f"[{section}{f' {quoted(subsection)}' if subsection else ''}]\n{key} = {quoted(value)}\n"
