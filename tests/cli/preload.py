"""What the process that commands are forked from has already imported."""

from importlib import import_module

from planloom.core.events import event_adapter

for name in ("chat", "keyboard", "live", "review", "resume", "runs", "exports", "steer", "tools"):
    import_module(f"planloom.cli.{name}")
for name in ("engine", "models.openai_compatible", "tools.builtin"):
    import_module(f"planloom.{name}")
for name in ("jinja2", "yaml", "tests.cli.shell"):
    import_module(name)
event_adapter()
