"""A scratch view of the workspace (an overlay or a copy) that records a sandboxed command's changes."""

import ctypes
import os
import shutil
import stat
import subprocess
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage"}
CLONE_NEWNS, CLONE_NEWUSER, MNT_DETACH = 0x20000, 0x10000000, 2
MAX_INODES = 200_000
BLOCK = 4096


def entries(root: Path, skip: Collection[str] = CACHES) -> Iterator[tuple[str, os.stat_result]]:
    """Everything below a folder, parents first. Links are never followed: they could lead anywhere."""
    folders = [""]
    for folder in folders:
        with suppress(OSError), os.scandir(root / folder) as found:
            for entry in found:
                if entry.name not in skip:
                    with suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        if stat.S_ISDIR(status.st_mode):
                            folders.append(f"{folder}{entry.name}/")
                        yield folder + entry.name, status


def snapshot(root: Path) -> dict[str, tuple[int, ...]]:
    return {
        name: (0, s.st_mode)
        if stat.S_ISDIR(s.st_mode)
        else (s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino)
        for name, s in entries(root)
    }


def _size(folder: Path) -> int:
    return sum(max(status.st_size, BLOCK) for _, status in entries(folder, ()))


class Overlay:
    """Linux's overlayfs: the workspace shows through, so nothing is copied. OSError if it cannot be had."""

    def __init__(self, root: Path, hidden: list[str], folder: Path, limit: int) -> None:
        self._root, self._hidden, self._folder, self._limit = root, set(hidden), folder, limit
        self.view, self._upper = folder / "view", folder / "upper"
        user, group, owner = os.geteuid(), os.getegid(), root.stat()
        if sys.platform != "linux" or (owner.st_uid, owner.st_gid) != (user, group):
            raise OSError("An overlay cannot change the files of another user or group.")
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._probe(user, group)
        self._enter_namespace(user, group)
        self._in_memory = True
        try:
            os.setxattr(folder, "user.probe", b"")
        except OSError:  # before Linux 6.6 a tmpfs lacks the attributes that an overlay needs
            self._unmount()
        try:
            self._lay_over()
        except OSError:
            self._unmount()
            raise

    def _probe(self, user: int, group: int) -> None:
        """AppArmor may let a process into a namespace and then deny it everything. There is no way back."""
        if not (child := os.fork()):
            try:
                self._enter_namespace(user, group)
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1]:
            raise OSError("This process may not mount in a user namespace.")

    def _enter_namespace(self, user: int, group: int) -> None:
        self._check(self._libc.unshare(CLONE_NEWUSER | CLONE_NEWNS))
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            Path("/proc/self", name).write_text(text)
        self._mount("tmpfs", f"size={self._limit},nr_inodes={MAX_INODES},mode=700", self._folder)

    def _lay_over(self) -> None:
        for name in ("upper", "work", "view"):
            (self._folder / name).mkdir()
        for name in self._hidden:
            (self._upper / name).parent.mkdir(parents=True, exist_ok=True)
            os.mknod(self._upper / name, stat.S_IFCHR, 0)  # a whiteout
        for name, status in list(entries(self._upper, ())):
            if stat.S_ISDIR(status.st_mode):  # or else its mode would seem changed
                shutil.copymode(self._root / name, self._upper / name)
        (self._folder / "lower").symlink_to(self._root)  # its own name may hold a comma or a colon
        os.chdir(self._folder)
        self._mount("overlay", "lowerdir=lower,upperdir=upper,workdir=work,userxattr,volatile", self.view)

    def close(self) -> None:
        self._libc.umount2(bytes(self.view), MNT_DETACH)
        self._unmount()

    def is_full(self) -> bool:
        if not self._in_memory:
            return _size(self._upper) + _size(self._folder / "tmp") >= self._limit
        disk = os.statvfs(self._folder)
        return not (disk.f_bavail and disk.f_favail)

    def changed(self) -> Iterator[str]:
        replaced: set[str] = set()  # folders that were deleted and made again, and those inside them
        for name, status in entries(self._upper):
            if name in self._hidden and stat.S_ISCHR(status.st_mode):
                continue
            yield name
            if not stat.S_ISDIR(status.st_mode) or os.path.dirname(name) in replaced or self._is_opaque(name):
                replaced.add(name)
                if not os.path.islink(self._root / name):
                    below = (f"{name}/{each}" for each, _ in entries(self._root / name))
                    yield from (each for each in below if not self._is_hidden(each))

    def _is_hidden(self, name: str) -> bool:
        return any(each.as_posix() in self._hidden for each in (Path(name), *Path(name).parents))

    def _is_opaque(self, name: str) -> bool:
        return "user.overlay.opaque" in os.listxattr(self._upper / name)

    def _mount(self, kind: str, options: str, target: Path) -> None:
        self._check(self._libc.mount(kind.encode(), bytes(target), kind.encode(), 0, options.encode()))

    def _unmount(self) -> None:
        if self._in_memory:
            os.chdir("/")
            self._check(self._libc.umount2(bytes(self._folder), MNT_DETACH))
            self._in_memory = False

    def _check(self, result: int) -> None:
        if result:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


class Copy:
    """A copy of the workspace, where there is no overlay. On macOS it is a clone, which takes no space."""

    def __init__(self, root: Path, hidden: list[str], folder: Path, limit: int) -> None:
        self.view, self._folder = folder / "copy", folder
        left_out = {folder, *(root / name for name in hidden)}

        def ignore(parent: str, names: list[str]) -> list[str]:
            paths = (Path(parent, name) for name in names)
            return [p.name for p in paths if p in left_out or not (p.is_symlink() or _is_readable(p))]

        if sys.platform == "darwin" and not _fails("/bin/cp", "-cRp", str(root), str(self.view)):
            _fails("/bin/rm", "-rf", *(str(self.view / name) for name in hidden))
        else:
            shutil.rmtree(self.view, ignore_errors=True)
            shutil.copytree(root, self.view, symlinks=True, ignore=ignore)
        self._before, self._limit = snapshot(self.view), _size(folder) + limit

    def is_full(self) -> bool:
        return _size(self._folder) >= self._limit

    def changed(self) -> Iterator[str]:
        now = snapshot(self.view)
        return (name for name in now | self._before if now.get(name) != self._before.get(name))


def _is_readable(path: Path) -> bool:
    return (path.is_file() or path.is_dir()) and os.access(path, os.R_OK)


def _fails(*command: str) -> bool:
    return subprocess.run(command, capture_output=True).returncode != 0
