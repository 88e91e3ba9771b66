"""The names that outside programs rely on. More may be added; none of these may change."""

from typing import get_args

import pytest

from planloom import Engine, Event
from planloom.cli import Exit, main
from planloom.core.messages import Usage
from planloom.core.options import Rules
from planloom.models.config import ModelOptions
from planloom.modes import MODES
from planloom.server import create_app
from planloom.testing import ScriptedModel

EVENTS = {
    "run_started": "goal mode conversation_id",
    "run_resumed": "",
    "routing": "mode domain_hint reasoning",
    "phase": "name status round reasoning",
    "step_planned": "step_id round task dependencies tool_hint model_hint",
    "step_progress": "step_id round event status result error",
    "follow_up": "content",
    "approval": "approval_id status subject",
    "answer": "status content",
    "done": "status answer error usage",
}
CHOICES = {
    ("phase", "name"): "planning executing analyzing replanning answering",
    ("phase", "status"): "start done",
    ("step_progress", "event"): "started iteration completed",
    ("approval", "status"): "requested granted denied",
    ("answer", "status"): "delta reset",
    ("done", "status"): "achieved not_achieved failed cancelled",
}
TOOL_OPTIONS = "--workspace --tools --mcp"
COMMANDS = {
    "run": f"--mode --model {TOOL_OPTIONS} --plan --conversation --approve --yes --json "
    "--max-calls --max-tokens --max-cost --max-seconds",
    "runs": "--json",
    "resume": "--yes --in-doubt --json",
    "tools": TOOL_OPTIONS,
    "serve": f"--port {TOOL_OPTIONS}",
    **dict.fromkeys(["chat", "kb add", "kb search", "worker", "mcp", "eval", "doctor"], ""),
}
ROUTES = {
    "POST /api/runs": "goal mode conversation_id approve",
    "POST /api/runs/{run_id}/messages": "content",
    "POST /api/runs/{run_id}/approvals/{approval_id}": "granted comment plan in_doubt",
    "POST /api/dag": "q conversation_id",
    "POST /api/react": "q conversation_id",
    "POST /api/auto": "q conversation_id",
    "POST /v1/chat/completions": "model messages stream",
    "POST /api/runs/{run_id}/cancel": "",
    "POST /api/runs/{run_id}/resume": "",
    "GET /api/runs": "",
    "GET /api/runs/{run_id}": "",
    "GET /api/runs/{run_id}/events": "",
    "GET /v1/models": "",
    "GET /healthz": "",
}
MODEL_SETTINGS = (
    "model base_url api_key context_size max_output_tokens temperature "
    "reasoning_effort extra_headers extra_body max_requests profile"
)
DEFAULTS = {
    "max_concurrency": 5,
    "dag_max_replan_rounds": 3,
    "dag_replan_stop_confidence": 0.8,
    "dag_step_timeout": 600,
    "dag_step_max_iterations": 15,
    "dag_dependency_chars": 50_000,
    "dag_structured_context_multiplier": 3.0,
    "dag_citation_verification": True,
    "planloom_language": None,
}


def test_events():
    fields = {kind.model_fields["type"].default: kind.model_fields for kind in get_args(get_args(Event)[0])}
    for kind, names in EVENTS.items():
        assert {"run_id", "seq", "time", "type", *names.split()} <= fields[kind].keys(), kind
    for (kind, name), values in CHOICES.items():
        assert set(values.split()) <= set(get_args(fields[kind][name].annotation)), kind
    assert {"calls", "input_tokens", "output_tokens", "cost"} <= Usage.model_fields.keys()


@pytest.mark.parametrize("command", COMMANDS)
def test_commands(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert main([*command.split(), "--help"]) == 0
    shown = capsys.readouterr().out
    assert f"planloom {command}" in shown
    assert set(COMMANDS[command].split()) <= set(shown.split())


def test_modes():
    assert {"auto", "dag", "react", "direct", "plan", "spec", "team"} <= MODES.keys()


def test_exit_statuses():
    statuses = {"ACHIEVED": 0, "NOT_ACHIEVED": 1, "USAGE": 2, "FAILED": 3, "WAITING": 4, "CANCELLED": 130}
    assert {name: Exit[name] for name in statuses} == statuses


def test_routes():
    described = create_app(Engine([], model=ScriptedModel()), "token").openapi()
    for route, names in ROUTES.items():
        method, path = route.split()
        operation = described["paths"][path][method.lower()]
        if names:
            body = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
            assert set(names.split()) <= described["components"]["schemas"][body]["properties"].keys(), route


def test_settings_and_their_defaults():
    assert set(MODEL_SETTINGS.split()) <= ModelOptions.model_fields.keys()
    assert Rules().model_dump(include=set(DEFAULTS)) == DEFAULTS
