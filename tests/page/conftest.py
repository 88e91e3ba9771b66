import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from planloom import Engine
from planloom.server import create_app
from tests.support import missing

try:
    from playwright.sync_api import expect, sync_playwright

    from tests.page.rig import QUIET_CHROMIUM, TOKEN, serving
except ImportError:
    missing("playwright")

PATIENCE_MS = 30_000
DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="package")  # Playwright holds this thread's event loop until it stops
def browser():
    if not (chromium := shutil.which("chromium")):
        missing("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def page(request, browser, servers):
    """A tab that fails its test on a script error, or on anything that the page's policy had to block."""
    device = PHONE if getattr(request, "param", None) == "phone" else DESKTOP
    faults = []
    with browser.new_context(**device, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
        keep_picture(page, request.node.name)
    assert not faults


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path / "workspace").mkdir()
    return folder


@pytest.fixture
def visit(page, servers, workspace):
    """Serves an engine with this model, opens the link, and gives the server's address."""

    def visit(model, *tools, **settings):
        settings = {"PLANLOOM_HOME": os.environ["PLANLOOM_HOME"], **settings}
        engine = Engine(extra_tools=tools, model=model, workspace=workspace, settings=settings)
        address = servers.enter_context(serving(create_app(engine, TOKEN)))
        page.goto(f"{address}/#token={TOKEN}")
        return address

    return visit


@pytest.fixture
def look(page, request):
    """Checks that nothing sticks out of the window at this moment."""

    def look(moment):
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        keep_picture(page, f"{request.node.name}-{moment}")
        assert not page.evaluate("""
            [...document.querySelectorAll("html, .thread-scroll, .work-view, .gate, [role=dialog]")]
              .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.className)
        """)

    return look


def keep_picture(page, name):
    if folder := os.environ.get("PAGE_PICTURES"):
        page.screenshot(path=Path(folder) / f"{name}.png")
