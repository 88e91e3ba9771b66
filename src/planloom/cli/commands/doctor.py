"""`planloom doctor`: shows each role's model and the sandbox, and tests them."""

import shutil
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console
from rich.text import Text

from planloom.api.engine import Engine
from planloom.cli import Exit
from planloom.cli.commands.doctor_checks import CHECKS, QUICK_CHECKS, Probe, Skipped, plain_reply
from planloom.cli.display.terminal import one_line
from planloom.cli.options import DEFAULTS, EngineOptions
from planloom.common.settings import Settings
from planloom.core.messages import Usage
from planloom.errors import PlanloomError, ToolError
from planloom.models.protocol import ModelError
from planloom.models.roles import Role
from planloom.tools.code.hiding import HiddenFiles
from planloom.tools.code.inspection import LIBRARIES
from planloom.tools.code.sandbox import NoSandbox, Runner, find_sandbox
from planloom.tools.code.shell import ON_HOST, ShellSettings
from planloom.tools.files.workspace import Workspace

LONGEST_LINE = 2000
Row = tuple[str, str, str]  # label, value and colour
TRIALS = {
    "python": "python -c 'import json, tempfile; tempfile.TemporaryFile()'",
    "git": "git init -q . && git commit -q --no-verify --allow-empty -m trial",
}
COPIED = "; there is no overlay, so each command copies the workspace"


async def doctor(*, live: bool = False, options: EngineOptions = DEFAULTS) -> int:
    """Show each role's model, and try it.

    Args:
        live: Also try streaming, a tool's result, an image and the window, with a prompt of up to 32,000
            tokens.
    """
    async with options.engine() as engine:
        return await examine(engine, live=live)


async def examine(engine: Engine, *, live: bool = False) -> int:
    console = Console(highlight=False, soft_wrap=True)
    for notice in [*await engine.roles.prepare(), *engine.roles.ignored]:
        console.print(Text(one_line(notice, LONGEST_LINE), "yellow"))
    alike: dict[int, list[Role]] = {}  # a role that sets nothing of its own shares its parent's config
    for name in engine.roles.names:
        alike.setdefault(id(engine.roles[name].config), []).append(engine.roles[name])
    usage, passed = Usage(), True
    for roles in alike.values():
        await roles[0].price.load()
        console.print(Text(", ".join(role.name for role in roles), "bold"))
        for label, value in _facts(roles[0]):
            console.print(Text.assemble((f"  {label:<17}", "dim"), one_line(value)))
        probe = Probe(roles[0])
        passed &= await _try_out(probe, console, live)
        usage += probe.usage
        console.print()
    passed &= await _show_shell(engine, console)
    cost = "unknown" if usage.cost is None else f"${usage.cost:.4f}"
    verdict = Text("Every check passed.", "green") if passed else Text("Some checks failed.", "red")
    console.print(verdict + Text(f" Model calls: {usage.calls}. Cost: {cost}.", "dim not bold"))
    return 0 if passed else Exit.FAILED


async def _show_shell(engine: Engine, console: Console) -> bool:
    console.print(Text("shell", "bold"))
    rows = await shell_facts(engine.settings)
    for label, value, colour in rows:
        console.print(Text.assemble((f"  {label:<17}", "dim"), (one_line(value, LONGEST_LINE), colour)))
    console.print()
    return all(colour != "red" for _, _, colour in rows)


def _facts(role: Role) -> list[tuple[str, str]]:
    config = role.config

    def source(option: str, otherwise: str) -> str:
        name = config.names.get(option)
        return f"{name}, {role.settings.sources[name]}" if name else otherwise

    chosen = source("model", "argument" if config.options.model else "default")
    facts = [("model", f"{role.model.name} ({chosen})")]
    if config.address:
        facts.append(("server", f"{config.address} ({source('base_url', config.provider.name)})"))
        facts.append(("key", f"set ({source('api_key', '')})" if config.api_key else "none"))
    listed = role.limits.window or role.price.window or getattr(role.model, "context_size", None)
    window = source(
        "context_size", "the model's own" if listed else f"assumed; set {config.setting('context_size')}"
    )
    facts.append(("window", f"{role.context_size:,} tokens ({window})"))
    facts.append(("output", f"{role.max_output_tokens:,} tokens ({source('max_output_tokens', 'default')})"))
    if role.priced:
        read, written = ((role.cost(*tokens) or 0) * 1000 for tokens in ((1000, 0), (0, 1000)))
        facts.append(("price", f"${read:g} in, ${written:g} out, for a million tokens"))
    else:
        facts.append(
            ("price", f"unknown; set {config.setting('input_price')} and {config.setting('output_price')}")
        )
    if role.small:
        facts.append(("profile", "small"))
    shown = ("model", "base_url", "api_key", "context_size", "max_output_tokens")
    return facts + [
        ("also set", source(option, "")) for option in sorted(config.names) if option not in shown
    ]


async def _try_out(probe: Probe, console: Console, live: bool) -> bool:
    def show(label: str, outcome: str, colour: str, remark: str) -> None:
        line = Text.assemble(
            (f"  {label:<17}", "dim"), (outcome, colour), " ", one_line(remark, LONGEST_LINE)
        )
        console.print(line)
        for notice in probe.role.endpoint.take_notices():
            console.print(Text(f"  {'':<17}{one_line(notice, LONGEST_LINE)}", "yellow"))

    passed = True
    for label, check in CHECKS.items():
        if not (live or check in QUICK_CHECKS):
            continue
        started, before = time.monotonic(), probe.usage
        try:
            remark = await check(probe)
        except Skipped as reason:
            show(label, "skipped:", "yellow", str(reason))
        except PlanloomError as error:
            passed = False
            show(label, "failed", "red", str(error))
            if isinstance(error, ModelError) and (error.ends_run or check is plain_reply):
                break  # the other checks would only say the same
        else:
            parts = [f"{time.monotonic() - started:.1f} s", remark, _spent(before, probe.usage) * live]
            show(label, "ok", "green", ", ".join(filter(None, parts)))
    return passed


def _spent(before: Usage, after: Usage) -> str:
    tokens = after.input_tokens + after.output_tokens - before.input_tokens - before.output_tokens
    cost = "" if after.cost is None else f", ${after.cost - (before.cost or 0):.4f}"
    return f"{tokens:,} tokens{cost}"


async def shell_facts(settings: Settings) -> list[Row]:
    chosen = settings.read(ShellSettings, "PLANLOOM_")
    if chosen.shell == "off":
        return [("sandbox", "no shell is offered (PLANLOOM_SHELL=off)", "")]
    rows = [await _try_sandbox(settings, chosen)]
    if missing := [name for module, name in LIBRARIES.items() if not find_spec(module)]:
        rows.append(("libraries", f"lacks {', '.join(missing)}; install the `analysis` extra", "yellow"))
    else:
        rows.append(("libraries", ", ".join(LIBRARIES.values()), ""))
    git = shutil.which("git")
    return [*rows, ("git", git or "not found; install it for work on repositories", "" if git else "yellow")]


async def _try_sandbox(settings: Settings, chosen: ShellSettings) -> Row:
    if chosen.shell == "host":
        return "sandbox", "none; every command asks first (PLANLOOM_SHELL=host)", "yellow"
    try:
        sandbox = find_sandbox()
        with tempfile.TemporaryDirectory(prefix="planloom-") as folder:
            hidden = HiddenFiles(Workspace(Path(folder), settings), dotfiles=False)
            runner = Runner(sandbox, hidden, chosen.limits, "A trial command")
            finished = await runner.run(["/bin/sh", "-c", "echo ok > trial.txt"])
            if not finished.changes or any(Path(folder).iterdir()):
                raise ToolError("A trial command's file was not held back. Set PLANLOOM_SHELL=off.")
            programs = [name for name in TRIALS if name == "python" or shutil.which(name)]
            for name in programs:
                trial = Runner(sandbox, hidden, chosen.limits, f"A trial of {name}")
                await trial.run(["/bin/sh", "-c", TRIALS[name]])
    except NoSandbox as error:
        return "sandbox", f"none, so no shell is offered. {error} {ON_HOST}", "yellow"
    except ToolError as error:
        return "sandbox", f"failed {error}", "red"
    return "sandbox", f"ok {sandbox.kind}, with {' and '.join(programs)}{COPIED * finished.copied}", "green"
