"""A case is known by its id, so inputs may be shared and rows repeated."""

import json
from pathlib import Path

from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import evallab as ev
from evallab import Case, load_cases
from evallab.cases.ids import with_ids
from evallab.cli.validate import validate
from evallab.core.text import fingerprint

ROWS = st.lists(
    st.tuples(*[st.sampled_from(["a", "b", "c"])] * 3), min_size=1, unique=True
).map(
    lambda rows: [
        dict(zip(["input", "language", "expected"], row, strict=True)) for row in rows
    ]
)


def ids(rows):
    return [case.id for case in load_cases(rows)]


@given(st.text().filter(str.strip) | st.lists(st.text(), min_size=1))
def test_an_input_of_its_own_gives_the_id_that_saved_baselines_hold(value):
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    assert ids([{"input": value}]) == [fingerprint(" ".join(text.split()))[:10]]


@given(ROWS, st.randoms(use_true_random=False))
def test_made_ids_survive_sorting_and_a_new_column(rows, random):
    known = dict(zip(ids(rows), rows, strict=True))
    assert len(known) == len(rows)
    random.shuffle(rows)
    wider = [row | {"owner": random.choice("xyz")} for row in rows]
    assert dict(zip(ids(wider), rows, strict=True)) == known


def test_rows_that_share_an_input_keep_their_ids_when_another_joins():
    rows = [{"input": "Good night", "language": name} for name in ("fr", "de", "it")]
    assert ids(rows)[:2] == ids(rows[:2])


def test_a_repeat_loads_is_noted_and_leaves_the_first_id_alone():
    cases = load_cases([{"input": "Yes."}] * 3)
    [first] = ids([{"input": "Yes."}])
    assert [case.id for case in cases] == [first, f"{first}-2", f"{first}-3"]
    [note] = cases.notes
    assert "2 exact repeats" in note and f"{first} = {first}-2" in note


def test_a_made_id_is_never_one_that_was_given():
    [made] = ids([{"input": "Yes."}])
    assert len(set(ids([{"input": "Yes."}, {"id": made, "input": "No."}]))) == 2


def test_a_shared_input_is_no_repeat():
    rows = [{"input": "Good night", "language": name} for name in ("fr", "de")]
    assert load_cases(rows).notes == []


def test_a_repeat_across_splits_is_a_leak_which_each_split_knows_of():
    rows = ["id,input,split", "a,Saw?,dev", "b,Saw?,test", "c,Nail?,test"]
    Path("a.csv").write_text("\n".join(rows))
    [note] = load_cases("a.csv", split="test").notes
    assert "1 leak" in note and "a (dev) = b (test)" in note
    assert load_cases("a.csv")[2:].notes == []
    result = CliRunner().invoke(validate, ["a.csv"])
    assert result.exit_code == 0
    assert note in result.output and "no problems" not in result.output


def test_validate_points_out_a_near_leak_and_a_slip_in_keywords():
    rows = ["id,input,expected,split", "a,Saw?,x;;y,dev", "b,SAW?,z,test"]
    Path("a.csv").write_text("\n".join(rows))
    output = CliRunner().invoke(validate, ["a.csv"]).output
    assert "a (dev) = b (test). If they ask the same" in output
    assert "cannot be scored, in: a." in output


def test_hand_built_cases_get_the_ids_that_loading_gives():
    cases = [Case("Yes."), Case("Yes.", "a"), Case("No."), Case("Yes.", id="mine")]
    assert [case.id for case in with_ids(cases)] == ids(cases)
    assert len(set(ids(cases))) == 4


FRENCH = {"input": "Good night", "expected": "Bonne nuit"}
GERMAN = {"input": "Good night", "expected": "Gute Nacht"}


def translated(rows, answer="Bonne nuit"):
    return ev.evaluate(rows, {"app": lambda _: answer}, ev.rules.exact())


def test_a_baseline_follows_a_case_when_another_row_comes_to_share_its_input():
    other = {"input": "Hello", "expected": "Bonjour"}
    translated([FRENCH, other]).save("baseline.json")
    for rows in [FRENCH, other, GERMAN], [GERMAN, other, FRENCH]:
        french, german = (ids(rows)[rows.index(row)] for row in (FRENCH, GERMAN))
        found = ev.regressions(translated(rows), "baseline.json")
        assert (found.missing, found.flipped, found.added) == ([], {}, [german])
        broken = ev.regressions(translated(rows, "Gute Nacht"), "baseline.json")
        assert list(broken.flipped) == [french]


def test_only_the_row_that_was_deleted_is_missing():
    both = translated([FRENCH, GERMAN])
    found = ev.regressions(translated([GERMAN]), both)
    assert found.missing == list(found.flipped) == [both.cases[0].id]


def test_a_label_follows_its_answer_when_another_row_comes_to_share_its_input():
    french, german = (row | {"answer": row["expected"]} for row in (FRENCH, GERMAN))
    ev.Labeller(load_cases([french]), "night").label(ids([french])[0], True)
    both = load_cases([german, french])
    labeller = ev.Labeller(both, "night")
    assert labeller.labels == {both[1].id: True}
    labeller.label(both[0].id, False)
    assert ev.Labeller(load_cases([german]), "night").labels == {
        ids([german])[0]: False
    }
