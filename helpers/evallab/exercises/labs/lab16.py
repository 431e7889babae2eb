"""Retrieval."""

from functools import partial
from math import log2
from typing import Any

from ...agents import help_centre
from ...cases.golden import load_cases
from ...retrieval import recall
from ..checks import Exercise, Wrong, call, expect
from ..questions import Choice, Predict, SelectAll

PREDICTIONS = {
    "whose_fault": Choice(
        "A small model answers each question from the four passages that a keyword search ranks highest. It gets 15 of 72 questions wrong. What is the commonest cause?",
        right="The search missed a passage that was needed.",
        wrong={
            "The model had the passage, and misread or ignored it.": "That happened only twice.",
            "No passage had the answer, and the model made one up.": "That happened 3 times.",
        },
        why="That accounts for 10 of the 15. Your own system may differ, so count before you fix anything.",
    ),
    "less_noise": Choice(
        "Two bots share a search and a model, and read different numbers of passages. Of what the first reads, 70% is needed for the answer. For the second it is 23%. Which gets more answers right?",
        right="The second, clearly.",
        wrong={
            "The first, clearly.": "It reads little that is useless, but more often lacks the passage that it needs.",
            "They are too close to tell.": "The gap is 11 answers in 72, and the paired test rules out luck.",
        },
        why="The first reads one passage and gets 46 right. The second reads four and gets 57.",
    ),
}

QUESTIONS = {
    "recall_and_precision": Predict(
        "Two passages are relevant, and the search returns five. What prints?",
        code="""
            case = ev.Case("Can I pay in cash?", metadata={"relevant": "a; b"})
            found = ["c", "a", "d", "e", "b"]
            scorers = [ev.retrieval.recall(4), ev.retrieval.precision(4)]
            print(*[score(case, found).value for score in scorers])
        """,
        choose=True,
        mistakes={
            "0.25 0.5": "Recall is a share of the relevant passages, and precision a share of the places.",
            "1.0 0.4": "That is for all five results. Only the first four count.",
            "1.0 0.25": "One hit is not full recall when two passages are relevant.",
        },
        why="Only `a` is in the first four. It is one of two relevant passages, and fills one of four places.",
        title="Recall and precision",
    ),
    "mean_reciprocal_rank": Predict(
        "For three questions, the relevant passage comes first, comes second, and is not found. What prints?",
        code="""
            cases = [{"input": name, "relevant": name} for name in ["a", "b", "z"]]
            run = ev.evaluate(cases, lambda text: ["a", "b"], ev.retrieval.reciprocal_rank())
            print(round(run.mean().mean, 2))
        """,
        choose=True,
        mistakes={
            "0.75": "That leaves out the miss. A search that finds nothing relevant scores 0.",
            "0.67": "That is the share that were found at all. Second place earns less than first.",
            "1.5": "That is the mean rank of the two that were found.",
        },
        why="It is the mean of 1, 1/2 and 0.",
        title="Mean reciprocal rank",
    ),
    "reranker": SelectAll(
        "You add a reranker, which only changes the order of the first four results. Which scores can change? Select all that apply.",
        right={
            "nDCG@4": "It gives more for a relevant passage that is nearer the top.",
            "Recall@1": "A different passage may now come first.",
        },
        wrong={
            "Recall@4": "The same four passages are still in the first four.",
            "Precision@4": "It counts the relevant passages among the four, in any order.",
        },
        why="Recall and precision ignore the order within k. Choose a measure that can see the change that you made.",
        title="A reranker",
    ),
    "what_to_fix": Choice(
        "Of 40 wrong answers, 5 lacked the passage that they needed, 31 had it, and 4 were to unanswerable questions. What do you try first?",
        right="A better prompt or model for answering.",
        wrong={
            "A better search.": "Finding the missing passages could fix only 5 of the 40.",
            "A larger k.": "That helps only where the passage was missing, and gives the model more to confuse.",
            "More articles in the help centre.": "That could fix only 4 of the 40.",
        },
        why="Most of the failures happen after the search has done its job. Read those 31 next.",
        title="What to fix",
    ),
    "nothing_to_find": Predict(
        "The search finds the passage for the first question. No passage answers the second. What prints?",
        code="""
            cases = [
                {"input": "How much is a day pass?", "relevant": "day-1"},
                {"input": "Can I take my dog?", "relevant": ""},
            ]
            recall = ev.evaluate(cases, lambda text: ["day-1"], ev.retrieval.recall(1)).mean()
            print(recall.mean, "from", recall.n)
        """,
        choose=True,
        mistakes={
            "0.5 from 2": "The search cannot miss a passage that does not exist.",
            "1.0 from 2": "Nor does it earn a pass when there was nothing to find.",
        },
        why="Recall does not apply to an unanswerable question. Only a score on the answer shows what the system does with one.",
        title="Nothing to find",
    ),
    "unlabelled_passage": Choice(
        "Someone adds a page of common questions, which repeats facts from the articles. Recall@1 falls, and the answers are as good as before. What is the likely cause?",
        right="The new passages are relevant, and no case lists them.",
        wrong={
            "The model has learned the answers.": "It learns nothing from being asked, and these facts are invented.",
            "Recall always falls when there are more passages.": "It falls only if something displaces the listed passage. Ask what did, since the answers held.",
            "The new questions are unanswerable.": "The cases have not changed, and recall does not apply to an unanswerable one.",
        },
        why="A passage that nobody labelled counts as irrelevant. When the documents change, read the new top results and update the labels.",
        title="Recall falls, answers hold",
    ),
}

NDCG = """
def ndcg(ranking, grades, k):
    found = [grades.get(passage, 0) for passage in ranking[:k]]
    best = sorted(found, reverse=True)
    return gain(found) / gain(best) if any(found) else 0
"""
RECALL_TO_REACH = 0.85


def check_k_needed(function: Any) -> None:
    ranking = ["a", "b", "c", "d"]
    expect(function, (ranking, ["b"]), 2, "Ranks count from 1.")
    for relevant in (["a", "c"], ["c", "a"]):
        expect(
            function,
            (ranking, relevant),
            3,
            "Every relevant passage must be in, so the one that is ranked lowest decides.",
        )
    for relevant in (["z"], ["a", "z"]):
        expect(
            function,
            (ranking, relevant),
            None,
            "If any relevant passage is not in the ranking, no k is enough. Return None.",
        )


def check_ndcg(function: Any) -> None:
    second = 1 / log2(3)
    expect(function, (["a", "b"], {"a": 2, "b": 1}, 2), 1, "This is the best order.")
    expect(
        function,
        (["b", "x"], {"b": 1, "a": 2}, 2),
        1 / (2 + second),
        "The best order is made from all the grades, highest first, even of passages that the search missed.",
    )
    expect(
        function,
        (["a", "b"], {"a": 2, "b": 1, "c": 1}, 2),
        1,
        "The best order has only k places too.",
    )
    expect(
        function,
        (["x", "a"], {"a": 2}, 1),
        0,
        "Only the first k results gain anything.",
    )
    expect(
        function,
        (["a"], {"a": 2, "b": 1}, 2),
        2 / (2 + second),
        "The best order has k places, even if the search returned fewer.",
    )


def check_my_words(function: Any) -> None:
    example = call(function, "How much is a day pass?")
    if not isinstance(example, list) or not all(isinstance(w, str) for w in example):
        raise Wrong(f"Return a list of words, as text. The check got `{example!r}`.")
    split, texts = partial(call, function), help_centre.passages()
    if not any(map(split, texts.values())):
        raise Wrong("It leaves no word in any passage, so there is nothing to search.")
    search, scorer = help_centre.retriever(texts, split), recall(4)
    dev = [case for case in load_cases("help_centre", split="dev") if case["relevant"]]
    scores = [scorer(case, search(case.input)).value or 0 for case in dev]
    if (mean := sum(scores) / len(scores)) < RECALL_TO_REACH:
        missed = dev[scores.index(min(scores))]
        passage = texts[missed["relevant"].split(";")[0]]
        raise Wrong(
            f"Recall@4 on dev is {mean:.2f}, and needs to be {RECALL_TO_REACH}. One miss: the question became `{split(missed.input)}`, and its passage `{split(passage)}`."
        )


EXERCISES = {
    "k_needed": Exercise(
        check_k_needed,
        [
            "`ranking.index(passage) + 1` is a passage's rank.",
            "Return None first if any relevant passage is not in `ranking`. Then take the largest rank.",
        ],
        "Over a set of questions, these numbers show what each larger k would buy, and what none would.",
        title="How many passages are enough",
    ),
    "ndcg": Exercise(
        check_ndcg,
        [
            "Try a search that misses the best passage. What does `best` hold?",
            "Sort `grades.values()`, highest first, and keep the first `k`.",
        ],
        "The first version compared the search with its own results, so it could never be blamed for a miss.",
        NDCG,
        title="An nDCG that forgives a miss",
    ),
    "my_words": Exercise(
        check_my_words,
        [
            "To BM25, `bike` and `bikes` have nothing in common, and `is` counts as a match.",
            "Start from `help_centre.words(text)`. Cut each word down to its stem, even crudely, or drop words such as `what`, `is` and `the`.",
        ],
        "You tuned that on dev, so its score there flatters it. Now open the test split, once.",
        title="Improve the search",
    ),
}
