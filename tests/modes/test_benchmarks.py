"""The benchmarks run, and what they compute is right. Nothing here is timed."""

import json

from benchmarks import scheduler, workflows


def test_workflows(tmp_path, capsys):
    # Five short tasks come first by id, and hold up the chain of two.
    tasks = [{"id": id_, "seconds": 1, "parents": []} for id_ in "abcdey"]
    tasks.append({"id": "z", "seconds": 3, "parents": ["y"]})
    (tmp_path / "small.json").write_text(json.dumps({"tasks": tasks}))
    workflows.main([str(tmp_path), "--seconds", "0.1"])
    name, size, unlimited, limited, *computed = (
        capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")
    )
    assert (name, size, computed) == ("small", "7", ["1.000", "1.250"])
    assert min(float(unlimited), float(limited)) > 0.95


def test_scheduler(capsys):
    scheduler.main(["--sizes", "25", "50"])
    assert len(capsys.readouterr().out.splitlines()) == 2 + 2 * len(scheduler.SHAPES)
