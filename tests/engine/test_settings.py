from pathlib import Path

import pytest

from planloom import Engine, PlanloomError
from planloom.common.settings import Settings
from planloom.core.options import Rules


def test_arguments_come_before_the_environment_and_that_before_the_files(monkeypatch):
    Path("planloom.toml").write_text("a = 'toml'\nb = 'toml'\nc = 'toml'\n[llm]\nmodel = 'toml'")
    Path(".env").write_text("A=dotenv\nB=dotenv\nC=dotenv")
    monkeypatch.setenv("PLANLOOM_TRUST", "1")
    monkeypatch.setenv("A", "environment")
    monkeypatch.setenv("B", "environment")
    settings = Settings({"a": "argument"})
    assert [settings.get(name) for name in ("A", "B", "C", "LLM_MODEL")] == [
        "argument",
        "environment",
        "dotenv",
        "toml",
    ]


@pytest.mark.parametrize(
    "saved",
    [
        b"MAX_CONCURRENCY=3",
        b"\xef\xbb\xbfMAX_CONCURRENCY=3\r\n",
        b'# mine\n\nexport max_concurrency = "3"  # slots\n',
    ],
)
def test_a_dotenv_as_people_save_it(saved):
    Path(".env").write_bytes(saved)
    assert Settings().read(Rules).max_concurrency == 3


@pytest.mark.parametrize(
    ("name", "saved", "message"),
    [
        (".env", b"MAX_CONCURRENCY=0", r"MAX_CONCURRENCY=0 \(.env\) is not valid.*1"),
        (".env", "MAX_CONCURRENCY=3".encode("utf-16"), "Save it as UTF-8"),
        ("planloom.toml", b"[dag]\nstep_timeout = 'soon'", r"DAG_STEP_TIMEOUT=soon \(planloom.toml\)"),
        ("planloom.toml", b"llm_model = qwen", "not valid TOML.*line 1"),
    ],
)
def test_a_bad_setting_names_itself_and_its_source(name, saved, message):
    Path(name).write_bytes(saved)
    with pytest.raises(PlanloomError, match=message):
        Engine([])
