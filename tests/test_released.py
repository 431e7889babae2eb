"""What users hold from earlier releases still runs, and still opens whole."""

import json
import re
import runpy
import shutil
from pathlib import Path

import nbformat
import pytest

import evallab as ev
from notebooks import execute, read

RELEASES = Path(__file__).parent / "released"
RELEASED = RELEASES / "0.2.0"
STORED = RELEASED / "stored"
ALL_RIGHT = "assert set(lab.status.values()) == {'right'}, lab"


@pytest.mark.parametrize(
    "path",
    sorted(RELEASES.glob("*/*/*.ipynb")),
    ids=lambda p: p.relative_to(RELEASES).as_posix(),
)
def test_its_lessons_run_and_its_solutions_are_right(path):
    notebook = read(path)
    if path.parent.name == "solutions":
        notebook.cells.append(nbformat.v4.new_code_cell(ALL_RIGHT))
    cells = execute(notebook).cells
    assert all(cell.execution_count for cell in cells)


def test_the_examples_in_its_reference_run():
    text = (RELEASED / "api.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names := {})
    assert names["card"].case_ids


def test_its_run_opens_whole():
    stored = json.loads((STORED / "run.json").read_text(encoding="utf-8"))
    ev.load_run(STORED / "run.json").save("again.json")
    for run in (ev.load_run(STORED / "run.json"), ev.load_run("again.json")):
        assert [vars(case) for case in run.cases] == stored["cases"]
        for result, was in zip(run.results, stored["results"], strict=True):
            assert (result.output, result.seconds) == (was["output"], was["seconds"])
            assert [vars(step) for step in result.output.steps] == was["steps"]
            assert result.scores == {n: ev.Score(**s) for n, s in was["scores"].items()}
            assert result.calls[0].latency == was["calls"][0]["latency"]
            assert result.judge_calls.keys() == was["judge_calls"].keys()


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_its_cache_replays_and_its_run_is_still_a_baseline(tmp_path, release):
    stored = RELEASES / release / "stored"
    (tmp_path / "home").mkdir()
    shutil.copy(stored / "replies.sqlite", tmp_path / "home")
    baseline = ev.load_run(stored / "run.json")
    evaluated = runpy.run_path(str(RELEASED / "make_stored.py"))["evaluated"]
    run = evaluated(baseline.scorers["judge"].about["address"])
    assert (run.live, run.replayed, run.scores()) == (0, 9, baseline.scores())
    assert ev.gate(run, {"regression": {}}, baseline=baseline).decision == "GO"


@pytest.mark.parametrize("breaks", [False, True])
def test_its_notebook_13_gates_with_its_baseline(tmp_path, breaks):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    if breaks:
        (tmp_path / "example_app.py").write_text(
            "def answer(question): return 'No idea.'"
        )
    files = {"CASES": "golden.csv", "BARS": "bars.yaml", "BASELINE": "baseline.json"}
    files |= {"APP": "example_app.py:answer", "OUT": "report"}
    notebook = read(RELEASED / "notebooks" / "13_your_own_app.ipynb")
    parameters = {name: str(tmp_path / file) for name, file in files.items()}
    if breaks:
        with pytest.raises(Exception, match="NO-GO"):
            execute(notebook, **parameters)
    else:
        execute(notebook, **parameters)
    decided = json.loads(
        (tmp_path / "report" / "gate.json").read_text(encoding="utf-8")
    )
    assert (decided["held"], bool(decided["baseline"]["flipped"])) == (breaks, breaks)
