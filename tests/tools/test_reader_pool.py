import asyncio
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from planloom.common.settings import Settings
from planloom.errors import ToolError
from planloom.tools.files import documents, reader_pool, readers, text_cache
from planloom.tools.files.text_cache import TextCache
from tests.tools.support import write

# Stands in for the parser of mail, which the reader imports first.
FAULTY = """
import os, sys, time, types

def read(data):
    print("a library's chatter")
    if data == b"crash":
        os.abort()
    if data.startswith(b"hang"):
        open(data[4:] or os.devnull, "w").write(str(os.getpid()))
        time.sleep(60)
    yield str(os.getpid()), data.decode()

sys.modules["planloom.tools.files.readers.mail"] = types.SimpleNamespace(read=read, __spec__=None)
"""


@pytest.fixture(autouse=True)
def faulty_parser(tmp_path, monkeypatch):
    write(tmp_path, {"site/sitecustomize.py": FAULTY})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    reader_pool.stop_idle()
    yield
    reader_pool.stop_idle()


async def reader_of(data, cache=None):
    [(pid, text)] = (await documents.ask_reader("a.eml", data, ".eml", cache=cache))["parts"]
    assert text == data.decode()
    return int(pid)


async def test_a_few_processes_read_many_documents():
    pids = await asyncio.gather(*(reader_of(b"text\n%d" % number) for number in range(40)))
    assert len(set(pids)) <= 2 * reader_pool.AT_ONCE


async def test_a_crash_costs_one_document_and_the_death_of_an_idle_reader_none():
    first, crashed, last = await asyncio.gather(
        *map(reader_of, [b"a", b"crash", b"b"]), return_exceptions=True
    )
    assert "its reader crashed" in str(crashed)
    assert isinstance(first, int) and isinstance(last, int)
    os.kill(idle := await reader_of(b"c"), signal.SIGKILL)
    assert await reader_of(b"d") != idle


async def test_documents_that_hang_hold_up_no_others(monkeypatch):
    monkeypatch.setattr(reader_pool, "AT_ONCE", 1)
    monkeypatch.setattr(reader_pool, "SLOW_SECONDS", 0.05)
    hanging = asyncio.create_task(reader_of(b"hang"))
    await asyncio.sleep(0)
    await reader_of(b"a")
    assert not hanging.done()
    hanging.cancel()
    await asyncio.wait([hanging])


def test_a_busy_reader_ends_with_a_program_that_is_killed(tmp_path):
    code = (
        "import asyncio; from planloom.tools.files.documents import ask_reader;"
        f"asyncio.run(ask_reader('a', {b'hang' + bytes(tmp_path / 'pid')!r}, '.eml'))"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as program:
        while not ((tmp_path / "pid").exists() and (pid := (tmp_path / "pid").read_text())):
            assert program.poll() is None
            time.sleep(0.02)
        reader = psutil.Process(int(pid))
        program.kill()
    with pytest.raises(psutil.NoSuchProcess):
        for _ in range(1000):
            if reader.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(reader.pid)
            time.sleep(0.02)


async def test_text_is_cached_by_content_for_one_owner_and_one_version(monkeypatch):
    ada, bob = (TextCache(Settings().of_owner(name)) for name in ("ada", "bob"))
    first = await reader_of(b"a", ada)
    reader_pool.stop_idle()
    assert await reader_of(b"a", ada) == first
    assert await reader_of(b"a", bob) != first
    assert ada.file.stat().st_mode & 0o077 == 0
    monkeypatch.setattr(readers, "VERSION", -1)
    assert await reader_of(b"a", ada) != first
    with pytest.raises(ToolError):
        await reader_of(b"crash", ada)
    assert ada.get(ada.key(b"crash", ".eml", "text", ())) is None


def test_the_cache_is_bounded_and_recovers_from_damage(monkeypatch):
    monkeypatch.setattr(text_cache, "MAX_BYTES", 500_000)
    cache = TextCache(Settings())
    for number in range(20):
        cache.put(str(number), b"x" * 100_000)
    assert cache.get("0") is None and cache.get("19") == b"x" * 100_000
    assert cache.file.stat().st_size < 700_000
    cache.file.write_bytes(b"junk" * 1000)
    assert cache.get("19") is None
    cache.put("a", b"text")
    assert cache.get("a") == b"text"
