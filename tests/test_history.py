import pytest

import evallab as ev


def save(path, day, passes, count=20):
    cases = [{"input": n, "mark": n < passes} for n in range(count)]
    run = ev.evaluate(cases, {"app": str}, {"right": ev.stored("mark")})
    run.settings |= {"started": f"2027-03-{day:02}T09:00:00+00:00", "commit": f"c{day}"}
    run.save(path)
    return run


def test_a_folder_of_runs_is_listed_by_date_with_what_changed(tmp_path):
    save("runs/b.json", 1, 10)
    save("runs/a.json", 8, 15)
    save("runs/may/c.json", 15, 15, count=30)
    save("runs/.ipynb_checkpoints/a-checkpoint.json", 8, 15)
    (tmp_path / "runs/gate.json").write_text("{}")
    past = ev.history("runs")
    columns = past.df[["name", "commit", "mean", "note"]].values.tolist()
    assert columns == [
        ["b", "c1", 0.5, ""],
        ["a", "c8", 0.75, ""],
        ["may/c", "c15", 0.5, "other cases"],
    ]
    assert f"{past.points[0].mean}" == "0.50 [0.30, 0.70]"
    assert [(d.mean, d.n) for d in past.differences[1:]] == [(0.25, 20), (0, 20)]
    assert "Left out: gate.json (not a run)" in repr(past)


def test_an_unfinished_run_or_a_misspelt_scorer_gives_no_point():
    finished, stopped = save("a.json", 1, 10), save("b.json", 2, 10)
    stopped.complete = False
    assert len(ev.history([finished, stopped]).points) == 1
    with pytest.raises(ev.EvalError, match="no such scorer"):
        ev.history(["a.json"], scorer="rihgt")


def test_easier_labels_or_another_weight_are_not_shown_as_a_gain():
    def judge(case, output):
        return True

    judge.about = {"kind": "judge"}
    runs = [
        ev.evaluate(
            [{"input": "a", "relevant": relevant}],
            lambda text: [text],
            [ev.retrieval.recall(1), judge],
            judge_weight=weight,
        )
        for relevant, weight in [("a; b", 0.5), ("a", 0.5), ("a", 0.9)]
    ]
    past = ev.history(runs)
    assert list(past.df["note"]) == ["", "other cases", "scorer changed"]
    assert past.df["change"].isna().all()


def test_two_runs_of_one_name_and_moment_stay_two_in_the_chart():
    runs = [save("a.json", 1, 10), save("a.json", 1, 15)]
    for run in runs:
        run.settings["name"] = "nightly"
    axes = ev.plots.history(ev.history(runs)).figure.axes[0]
    assert len(axes.get_xticks()) == 2
