"""The retrieval scorers, against trec_eval and on the shapes that searches return."""

import json
from random import Random

import numpy as np
import pandas as pd
import pytest
import pytrec_eval

import evallab as ev
from evallab import retrieval
from evallab.retrieval import ndcg, precision, recall, reciprocal_rank


def case(relevant):
    return ev.Case("a question", metadata={"relevant": relevant})


@pytest.mark.parametrize("k", [1, 3, 10, 40])
def test_every_measure_agrees_with_trec_eval(k):
    random, ids = Random(k), [f"d{number}" for number in range(25)]
    scorers = {
        f"recall_{k}": recall(k),
        f"P_{k}": precision(k),
        f"ndcg_cut_{k}": ndcg(k),
        "recip_rank": reciprocal_rank(),
    }
    grades, rankings = {}, {}
    for query in map(str, range(200)):
        judged = random.sample(ids, random.randint(1, 12))
        grades[query] = {d: random.randint(0, 3) for d in judged} | {judged[0]: 1}
        rankings[query] = random.sample(ids, random.randint(1, 25))
    reference = pytrec_eval.RelevanceEvaluator(grades, set(scorers)).evaluate(
        {q: {d: -float(n) for n, d in enumerate(r)} for q, r in rankings.items()}
    )

    for query, ranking in rankings.items():
        as_text = "; ".join(f"{d}: {grade}" for d, grade in grades[query].items())
        for name, scorer in scorers.items():
            wanted = pytest.approx(reference[query][name])
            assert scorer(case(grades[query]), ranking).value == wanted
            assert scorer(case(as_text), json.dumps(ranking)).value == wanted


def test_a_repeat_never_scores_more_than_an_irrelevant_result_in_its_place():
    random = Random(0)
    for _ in range(200):
        ranking = random.choices("abcdef", k=8)
        padded = [d if d not in ranking[:n] else f"x{n}" for n, d in enumerate(ranking)]
        for scorer in (recall(4), precision(4), ndcg(4), reciprocal_rank()):
            given, wanted = (scorer(case("a: 2; b"), r) for r in (ranking, padded))
            assert given.value == wanted.value


@pytest.mark.parametrize(
    "relevant",
    [
        "7; 12",
        "7, 12",
        "7\n12\n",
        " 7 ;12; 7;",
        "[7, 12]",
        "['7', '12']",
        "{'7': 1, '12': 2, '3': 0}",
        '{"7": 1, "12": 2}',
        "7: 2; 12: 0.5; 3: 0; 4: -1",
        [7, 12.0],
        ("7", "12"),
        {7, 12},
        {7: "2", 12: True},
        np.array([7, 12]),
    ],
    ids=repr,
)
def test_relevant_ids_are_read_as_people_save_them(relevant):
    assert recall(3)(case(relevant), [3, "12", 4]).value == 0.5


@pytest.mark.parametrize(
    "name", ["wiki:12", "https://example.org:8080/a", "Returns: a guide", "退货", "007"]
)
def test_an_id_is_kept_as_it_is_written(name):
    assert recall(1)(case(name), [name]).value == 1
    assert recall(1)(case(f"{name}: 2"), [name]).value == 1


def test_ids_that_look_like_numbers_are_not_confused():
    assert recall(2)(case("1.10"), ["1.1", "1"]).value == 0
    assert recall(2)(case("101,102"), [101, 102]).value == 1


def test_an_id_with_a_comma_needs_a_list_or_a_semicolon():
    for relevant in (["Smith, 2020"], "Smith, 2020;", "Smith, 2020; Smith, 2020"):
        assert recall(1)(case(relevant), ["Smith, 2020"]).value == 1


@pytest.mark.parametrize(
    "returned",
    [
        ("x", "a"),
        np.array(["x", "a"]),
        "['x', 'a']",
        [("x", 0.9), ("a", 0.2)],
        [{"id": "x", "score": 0.9}, {"id": "a", "score": 0.2}],
        [{"_id": "x"}, {"_id": "a"}],
        {"documents": ["x", "a"]},
        {"answer": '["a"]', "sources": ["x", "a"]},
        '{"answer": "Yes.", "sources": ["x", "a"]}',
        ev.Trace("Yes.", documents=["x", "a"]),
        {
            "result": "Yes.",
            "source_documents": [
                {"id": None, "page_content": "...", "metadata": {"id": "x"}},
                {"id": "9f1c", "page_content": "...", "metadata": {"id": "a"}},
            ],
        },
        {
            "response": "Yes.",
            "source_nodes": [{"node": {"id_": d}, "score": 0.5} for d in "xa"],
        },
    ],
    ids=repr,
)
def test_a_ranking_is_read_as_searches_return_it(returned):
    assert reciprocal_rank()(case("a"), returned).value == 0.5


def test_id_key_names_the_field_that_identifies_a_document():
    found = [{"id": n, "metadata": {"source": s}} for n, s in enumerate("xab")]
    assert reciprocal_rank(id_key="source")(case("a"), found).value == 0.5
    assert "no page" in reciprocal_rank(id_key="page")(case("a"), found).reason
    nodes = [{"node": {"id_": "9f1c", "extra_info": {"file_name": "a"}}, "score": 0.4}]
    assert recall(1, id_key="file_name")(case("a"), nodes).value == 1


@pytest.mark.parametrize(
    "returned",
    [
        "The answer is in a.",
        "a",
        "",
        '["a", "b"',
        {"a": 0.9},
        ["a", None],
        [["a", "b"]],
        [0.9, 0.2],
        [True],
        [{"page_content": "a"}],
        {"answer": "a", "documents": None},
        {"answer": "Yes.", "context": "The text of a."},
        {"answer": "Yes.", "contexts": ["A long passage. " * 30]},
    ],
    ids=lambda returned: repr(returned)[:40],
)
def test_an_unreadable_ranking_is_unscored(returned):
    assert recall(3)(case("a"), returned).status == "unscored"


@pytest.mark.parametrize("returned", [[], "[]", {"answer": "No.", "documents": []}])
def test_an_empty_ranking_scores_0(returned):
    for scorer in (recall(3), precision(3), ndcg(3), reciprocal_rank()):
        assert scorer(case("a"), returned).value == 0


@pytest.mark.parametrize("relevant", ["", None, float("nan"), [], "[]", "a: 0"])
def test_a_case_with_nothing_relevant_does_not_apply(relevant):
    assert ndcg(3)(case(relevant), ["a"]).status == "not applicable"


@pytest.mark.parametrize(
    "relevant", [{"a": "high"}, {"a": float("inf")}, "a: 1; a: 2", '["a"', [["a"]]]
)
def test_unreadable_grades_are_unscored(relevant):
    assert ndcg(3)(case(relevant), ["a"]).status == "unscored"


@pytest.mark.parametrize("k", [0, -1, 2.5, "3", True])
def test_k_must_be_a_count(k):
    for make in (recall, precision, ndcg, reciprocal_rank):
        with pytest.raises(ValueError, match="k is a whole number"):
            make(k)


def test_reciprocal_rank_can_stop_at_k():
    assert reciprocal_rank(2)(case("c"), ["a", "b", "c"]).value == 0


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_stored_rankings_in_a_file_are_scored_and_gated(tmp_path, suffix):
    rows = [
        {"input": "one", "Gold Docs": ["a", "b"], "found": ["b", "x"]},
        {"input": "two", "Gold Docs": 12, "found": [12, 3]},
        {"input": "three", "Gold Docs": None, "found": ["x"]},
    ]
    frame, path = pd.DataFrame(rows), tmp_path / f"cases.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=False)
    scorer = retrieval.recall(2, column="Gold Docs")
    run = ev.evaluate(ev.load_cases(path), ev.stored("found"), scorer)

    assert list(run.scores().values()) == [0.5, 1]
    assert ev.gate(run, {"quality": {"recall@2": 0.9}}).decision == "NO-GO"


def test_a_missing_column_is_not_taken_for_nothing_relevant():
    with pytest.raises(KeyError, match="no column 'relevant'"):
        recall(1)(ev.Case("a question"), ["a"])


def test_langchain_documents_are_read():
    documents = pytest.importorskip("langchain_core.documents")
    found = [documents.Document("...", id=name) for name in "xa"]
    for returned in (found, {"answer": "Yes.", "context": found}):
        assert reciprocal_rank()(case("a"), returned).value == 0.5


@pytest.mark.parametrize(
    "relevant", ["['d1' 'd2']", "('d1', 'd2')", "d1: 0,5; d2: .5", "d1: 0,5", "d1，d2"]
)
def test_ids_are_read_as_numpy_and_other_locales_write_them(relevant):
    case = ev.Case("q", metadata={"relevant": relevant})
    assert ndcg(2)(case, "['d1' 'd2']").value == 1


@pytest.mark.parametrize(
    "relevant",
    ["d1:2; d2:1", "d1=2", "d1 (2)", "d1|d2", "d1 d2", "D1", '"d1"', "- d1", ["d1: 2"]],
)
def test_an_id_that_is_only_written_differently_is_no_miss(relevant):
    case = ev.Case("q", metadata={"relevant": relevant})
    assert "Write each id as the search does" in recall(2)(case, ["d1", "d3"]).reason
    assert recall(2)(case, ["d10", "d3"]).value == 0


@pytest.mark.parametrize("relevant", ["none", "N/A", "-"])
def test_a_word_for_nothing_is_not_an_id(relevant):
    score = recall(2)(ev.Case("q", metadata={"relevant": relevant}), ["a"])
    assert score.status == "not applicable"


def test_ids_that_pandas_saved_as_floats_are_found():
    rows = pd.DataFrame({"input": ["a", "b"], "relevant": [1207, None]})
    rows.to_csv("cases.csv", index=False)
    scores = [recall(1)(each, [1207]).value for each in ev.load_cases("cases.csv")]
    assert scores == [1, None]


@pytest.mark.parametrize(
    "relevant, found, value",
    [
        ("1,207; 1,300", [1207, 1300], 1),
        ("1,207, 1,300", [1207, 5], 0.5),
        ("1,207: 2", [1207], 1),
        (["1,207"], [1207], 1),
        ("1'207", [1207], 1),
        ("1207", ["1,207"], 1),
        ("1,207", [1207], None),
        ("1,207", [1, 3400], None),
        ("101,207", [101, 207], 1),
        ("1,207,33", [1, 207, 33, 1207], 1),
        *[(typed, [1207], None) for typed in ("1.207", "1 207", "001207", "#1207")],
        ("1.2", [12], 0),
    ],
)
def test_a_thousands_mark_does_not_turn_an_id_into_a_miss(relevant, found, value):
    assert recall(5)(case(relevant), found).value == value
