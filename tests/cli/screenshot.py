"""Makes the screenshots of the command line in docs/images: `python -m tests.cli.screenshot`.

The data is made up, and the model is scripted. The program and its tools are real.
"""

import asyncio
import html
import os
import re
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from planloom.testing import ScriptedModel, call
from tests.cli.shell import Shell
from tests.model_server import ModelServer
from tests.page.rig import QUIET_CHROMIUM
from tests.page.screenshot import FILES, GOAL, SCRIPT
from tests.support import ROOT

COLOURS = {"default": "#d8dee9", "brown": "#e5c07b", "green": "#98c379", "cyan": "#6cc7d1", "red": "#e06c75"}
PAGE = "<pre style='background: #1b1f27; padding: 16px; width: max-content; font: 14px/1.2 DejaVu Sans Mono'>"
FACTORS = [(a, b) for b in (23, 67, 314) for a in (17, 48, 236, 905)]


def shell_in(folder, server):
    settings = {"PLANLOOM_HOME": str(folder / "home"), "LLM_INPUT_PRICE": "2", "LLM_OUTPUT_PRICE": "8"}
    return Shell(os.environ | server.env | settings)


def as_html(cell):
    weight = "bold" if cell.bold else "normal"
    colour = COLOURS.get(cell.fg, "#7f8799")
    return f"<span style='color: {colour}; font-weight: {weight}'>{html.escape(cell.data)}</span>"


def terminal(page, folder):
    workspace = folder / "workspace"
    for name, text in FILES.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text)
    with ModelServer(SCRIPT) as server:
        screen = shell_in(folder, server).terminal("run", GOAL, folder=workspace, size=(116, 50)).wait()
    rows = ["".join(map(as_html, row)) for row in screen.rows[: screen.text.count("\n") + 1]]
    command = f"<span style='color: {COLOURS['default']}'>$ planloom run \"{GOAL}\"</span>"
    page.set_content(PAGE + "\n".join([command, *rows]))
    page.locator("pre").screenshot(path=ROOT / "docs/images/terminal.png")


def evaluation(page, folder):
    async def product(request):
        a, b = re.search(r"(\d+) times (\d+)", " ".join(each.content for each in request.messages)).groups()
        await asyncio.sleep(0.3)
        return f"Answer: {int(a) * int(b) + (10 if a == '48' else 0)}"  # wrong alike in every mode

    lines = [f"What is {a} times {b}?,{a * b}" for a, b in FACTORS]
    (folder / "quiz.csv").write_text("\n".join(["question,answer", *lines]))
    model = ScriptedModel(steps={"react": [call("python", code="print(1)"), product]}, answer=product)
    with ModelServer(model) as server:
        shell_in(folder, server)("eval", "quiz.csv", folder=folder)
    page.goto((folder / "quiz.eval.html").as_uri())
    page.screenshot(path=ROOT / "docs/images/evaluation.png")


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM)
        terminal(browser.new_page(device_scale_factor=1.5), Path(folder))
        evaluation(browser.new_page(viewport={"width": 1160, "height": 860}), Path(folder))


if __name__ == "__main__":
    main()
