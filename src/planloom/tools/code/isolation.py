"""Commands that isolate a process: bubblewrap on Linux, and Seatbelt on macOS (never tried there)."""

import json
import os
import platform
import subprocess
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

PROC = ("--proc", "/proc")  # many containers forbid it, and most programs do without
BASE = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
# Not all of /usr or /etc, since applications and their keys often live there too.
LINUX_PATHS = (
    *(f"/{name}" for name in ("bin", "sbin", "lib", "lib64")),
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib64", "libexec", "include", "share")),
    *(f"/usr/local/{name}" for name in ("bin", "lib", "libexec", "include", "share/fonts")),
    *(f"/etc/{name}" for name in ("alternatives", "fonts", "ld.so.cache", "libreoffice", "localtime")),
    *("/etc/passwd", "/etc/group"),
)
# Name servers and public certificates. Private keys lie beside these, in /etc/ssl/private.
NETWORK_PATHS = (
    *("/etc/resolv.conf", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ca-certificates/extracted"),
    *("/etc/pki/tls/certs", "/etc/pki/ca-trust/extracted"),
)
MACOS_PATHS = (
    *("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/share", "/System/Library"),
    *("/System/Volumes/Preboot/Cryptexes", "/Library/Developer", "/Library/Fonts", "/Applications/Xcode.app"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select"),
    *(
        f"{home}/{name}"
        for home in ("/opt/homebrew", "/usr/local")
        for name in ("bin", "lib", "opt", "Cellar")
    ),
)
SEATBELT_PROFILE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* file-map-executable (literal "/") (literal "/dev/random") (literal "/dev/urandom")
    {readable})
(allow file-read* file-write* file-map-executable (literal "/dev/null") (literal "/dev/zero") {writable})
"""
SEATBELT_NETWORK = """(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent"))
"""


@cache
def bubblewrap_error(program: str, *options: str) -> str | None:
    """Why bubblewrap does not start here."""
    try:
        command = [program, *BASE, "--ro-bind", "/", "/", *options, "/bin/sh", "-c", ":"]
        tried = subprocess.run(command, capture_output=True, timeout=20, env={}, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (tried.stderr.decode(errors="replace").strip() or "It failed.") if tried.returncode else None


def bubblewrap_command(
    program: Sequence[str],
    view: Path,
    root: Path,
    temporary: Path,
    readable: Sequence[str],
    *,
    network: bool = False,
) -> list[str]:
    """The command sees `view` at the workspace's own path, so that absolute paths in it hold."""
    arguments = [*program, *BASE, *["--share-net"] * network, "--dev", "/dev"]
    for target in ("/tmp", "/dev/shm"):
        arguments += ["--bind", str(temporary), target]
    for path in LINUX_PATHS + NETWORK_PATHS * network:
        arguments += ["--ro-bind-try", path, path]
    for name, text in _name_service(network).items():
        (temporary.parent / name).write_text(text)
        arguments += ["--ro-bind", str(temporary.parent / name), f"/etc/{name}"]
    # What holds the workspace comes before it, and what lies in it after.
    links = {path for path in readable if Path(path).is_relative_to(root) and Path(path).is_symlink()}
    mounts = [("--ro-bind-try", path, path) for path in readable if path not in links]
    mounts.append(("--bind", str(view), str(root)))
    for mount in sorted(mounts, key=lambda mount: len(mount[2])):
        arguments += mount
    return [*arguments, "--chdir", str(root), "--remount-ro", "/dev", "--remount-ro", "/"]


def _name_service(network: bool) -> dict[str, str]:
    """Resolves the sandbox's own loopback. The machine's hosts file would name the user's other machines."""
    return {
        "hosts": f"127.0.0.1 localhost {platform.node()}\n::1 localhost\n",
        "nsswitch.conf": "hosts: files dns\n" if network else "hosts: files\n",
    }


def seatbelt_command(
    program: str, view: Path, temporary: Path, readable: Sequence[str], *, network: bool = False
) -> list[str]:
    readable = [*MACOS_PATHS, *readable, *NETWORK_PATHS * network]
    writable = [str(view), str(temporary), "/dev/fd"]
    return [
        program,
        "-p",
        SEATBELT_PROFILE.format(readable=_below(readable), writable=_below(writable))
        + SEATBELT_NETWORK * network,
    ]


def _below(paths: Iterable[str]) -> str:
    return " ".join(f"(subpath {json.dumps(os.path.realpath(path), ensure_ascii=False)})" for path in paths)
