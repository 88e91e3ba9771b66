"""A real server, a real browser, and ways to set a scripted model's pace."""

import asyncio
import re
import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from playwright.sync_api import expect

TOKEN = "page-test-token"
QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def serving(app, port=0):
    """Serves an ASGI app on loopback from a thread, and gives its address."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def after(seconds, reply):
    return lambda request: asyncio.sleep(seconds, reply)


class Paced:
    """Writes a model's replies out piece by piece, awaiting `pause(request, text so far)` between."""

    def __init__(self, model, pause, name="scripted"):
        self.model, self.pause, self.name = model, pause, name

    async def complete(self, request, on_text):
        reply = await self.model.complete(request, lambda piece: None)
        for start in range(0, len(reply.text), 8):
            await self.pause(request, reply.text[:start])
            on_text(reply.text[start : start + 8])
        return reply


def stalling(model, hold, purpose, once_written):
    """The model stops in the middle of a reply, until `hold` is set."""

    async def pause(request, written):
        if request.purpose == purpose and once_written in written:
            await hold()

    return Paced(model, pause)


def send(page, text, mode=None):
    if mode:
        page.get_by_role("button", name="Mode:").click()
        page.get_by_role("menuitem", name=re.compile(f"^{mode} ")).click()
    page.get_by_label("Message", exact=True).fill(text)
    page.get_by_role("button", name="Send", exact=True).click()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def region(within, name):
    return within.get_by_role("region", name=name, exact=True)


def node(within, step_id):
    return within.locator(f'.node[data-step="{step_id}"]')


def details_of(page, step_id):
    node(page, step_id).click()
    return page.get_by_role("dialog")


def show(page, view):
    page.get_by_role("tab", name=view).click()
    return page.get_by_role("tabpanel", name=view)


def expect_status(page, text):
    """Also waits until the page has caught up with the run's log."""
    expect(page.locator("article:last-of-type[aria-busy=false] [role=status]")).to_have_text(text)


def expect_states(within, **states):
    for step_id, state in states.items():
        expect(node(within, step_id)).to_have_attribute("data-state", state)


def downloaded(page, control):
    """The name and text of the file that a click saves."""
    with page.expect_download() as saving:
        control.click()
    return saving.value.suggested_filename, saving.value.path().read_text(encoding="utf-8")
