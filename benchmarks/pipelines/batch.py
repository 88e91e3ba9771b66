"""The files of the batch, which both engines read."""

from pathlib import Path

CHAINS = 10


def write_files(count: int) -> list[str]:
    names = [f"doc{n}.txt" for n in range(count)]
    for name in names:
        Path(name).write_text(f"old text of {name} " * 50)
    return names


def change_some(names: list[str], word: str = "new") -> None:
    for name in names[::50]:
        Path(name).write_text(f"{word} text of {name} " * 50)
