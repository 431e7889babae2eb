import json

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, f1_score, precision_recall_fscore_support

import evallab as ev


def classified(truths, answers, trials=1, **options):
    cases = [{"input": n, "expected": truth} for n, truth in enumerate(truths)]
    run = ev.evaluate(cases, {"router": lambda n: answers[n]}, trials=trials)
    return ev.classification(run, **options)


def noisy(classes, size):
    random = np.random.default_rng(classes)
    names = [f"intent {n:02}" for n in range(classes)]
    truths = [*names, *random.choice(names, size)]
    guesses = random.choice([*names, "no idea"], len(truths))
    right = random.random(len(truths)) < 0.7
    return (
        names,
        list(map(str, truths)),
        list(map(str, np.where(right, truths, guesses))),
    )


@pytest.mark.parametrize("classes", [2, 5, 80])
def test_it_agrees_with_scikit_learn(classes):
    names, truths, answers = noisy(classes, 400)
    found = classified(truths, answers)
    wanted = f1_score(truths, answers, labels=names, average="macro")
    assert found.macro_f1.low < found.macro_f1.mean == pytest.approx(wanted)
    assert found.macro_f1.high > wanted
    table = found.per_class[["precision", "recall", "f1", "cases"]].to_numpy().T
    reference = precision_recall_fscore_support(
        truths, answers, labels=names, zero_division=np.nan
    )
    assert table == pytest.approx(np.array(reference), nan_ok=True)
    assert (
        found.confusion[names] == confusion_matrix(truths, answers, labels=names)
    ).all(axis=None)
    assert found.confusion["(other)"].sum() == answers.count("no idea")


def test_eighty_classes_fit_on_a_screen():
    lines = repr(classified(*noisy(80, 400)[1:])).splitlines()
    assert len(lines) < 30 and max(map(len, lines)) < 100


def test_labels_are_read_as_models_write_them():
    truths = ["account_access", "Billing", "billing", "sales"]
    answers = [
        "Account access.",
        " **BILLING** ",
        {"team": "billing"},
        "billing or sales",
    ]
    found = classified(truths, answers)
    assert found.confusions == [("sales", "billing or sales", 1)]
    objects = [json.dumps({"team": truth, "tone": "firm"}) for truth in truths]
    assert classified(truths, objects, field="team").macro_f1.mean == 1


def test_trials_are_not_more_cases():
    _, truths, answers = noisy(3, 30)
    once, often = (classified(truths, answers, trials).macro_f1 for trials in (1, 4))
    assert vars(often) == pytest.approx(vars(once))


def test_a_crash_is_unscored_and_at_worst_no_better_than_any_wrong_answer():
    truths = ["a"] * 8 + ["b"] * 4 + ["c"] * 2
    crashed = classified(truths, [None, *truths[1:]])
    assert (crashed.macro_f1.mean, crashed.unscored) == (1, {"a": 1})
    wrong = [classified(truths, [each, *truths[1:]]).macro_f1.mean for each in "bcd"]
    assert crashed.at_worst().macro_f1.mean == pytest.approx(min(wrong))


def test_a_missing_column_is_named():
    with pytest.raises(ev.EvalError, match="'team'"):
        classified(["a"], ["a"], label="team")


def test_whole_numbers_that_became_floats_are_the_same_classes():
    found = classified([1.0, 2.0, "3.0", float("nan"), 4], [1, "2", "3", 1, 4.0])
    assert (found.accuracy.mean, found.accuracy.n) == (1, 4)


@pytest.mark.parametrize("field", [None, "lable"])
def test_labels_in_a_field_that_was_not_named_do_not_score_zero(field):
    answers = [{"label": name, "confidence": 0.9} for name in "ab"]
    with pytest.raises(ev.EvalError, match="their field 'label'"):
        classified("ab", answers, field=field)
    assert classified("ab", ["no idea", {"x": 1, "y": 2}]).accuracy.mean == 0


def test_several_true_labels_for_one_case_are_refused():
    with pytest.raises(ev.EvalError, match="one true label"):
        classified([["a", "b"]], [["b", "a"]])
