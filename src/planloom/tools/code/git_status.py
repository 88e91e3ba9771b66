"""A repository's branch and status, for an agent's first message."""

import shutil
import subprocess

from planloom.tools.code.git_settings import read_config, user_environment
from planloom.tools.files.workspace import Workspace, is_private_name
from planloom.tools.processes import minimal_environment

MAX_LINES = 20
SECONDS = 2
STATUS = ("status", "--porcelain", "--branch", "--no-renames", "--ignore-submodules=all")


def git_status(workspace: Workspace) -> str:
    """Empty if git is missing, fails or is slow. Blocking.

    It runs outside the sandbox, so every program that the repository's settings could name is switched off.
    """
    if not (git := shutil.which("git")):
        return ""
    settings = {"core.fsmonitor": "false", "core.quotePath": "false", "core.hooksPath": "/dev/null"}
    settings |= {name: "" for _, _, name, _ in read_config(workspace.root) if name.startswith("filter.")}
    environment = minimal_environment() | user_environment()
    environment |= {"GIT_ALLOW_PROTOCOL": "", "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (name, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    command = [git, "--no-optional-locks", "-C", str(workspace.root), "--work-tree=.", *STATUS]
    try:
        printed = subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment, timeout=SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    branch, *files = printed.decode(errors="replace").splitlines()
    files = [line for line in files if not any(map(is_private_name, line[3:].split("/")))]
    more = [f"and {len(files) - MAX_LINES:,} more"] if files[MAX_LINES:] else []
    return "\n".join([f"Git branch: {branch.removeprefix('## ')}", *(files[:MAX_LINES] or ["clean"]), *more])
