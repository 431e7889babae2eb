from math import log2

from evallab.agents.help_centre import words

COMMON = {
    "a",
    "the",
    "is",
    "what",
    "how",
    "much",
    "do",
    "does",
    "i",
    "of",
    "for",
    "can",
}


def ranks(ranking, relevant):
    return [rank for rank, passage in enumerate(ranking, 1) if passage in relevant]


def k_needed(ranking, relevant):
    for k in range(len(ranking) + 1):
        if set(relevant) <= set(ranking[:k]):
            return k
    return None


def ndcg_against(best):
    def gain(grades):
        return sum(grade / log2(place + 2) for place, grade in enumerate(grades))

    def ndcg(ranking, grades, k):
        found = [grades.get(passage, 0) for passage in ranking[:k]]
        return gain(found) / gain(best(list(grades.values()), k))

    return ndcg


def against_as_many_as_were_found(ranking, grades, k):
    ndcg = ndcg_against(lambda grades, k: sorted(grades)[::-1][:k])
    return ndcg(ranking, grades, min(k, len(ranking)))


WRONG = {
    "k_needed": [
        (lambda ranking, relevant: ranking.index(relevant[0]), "count from 1"),
        (lambda *given: min(ranks(*given)), "ranked lowest"),
        (lambda *given: max(ranks(*given), default=None), "no k is enough"),
    ],
    "ndcg": [
        (ndcg_against(lambda grades, k: grades[:k]), "highest first"),
        (ndcg_against(lambda grades, k: sorted(grades)[::-1]), "only k places"),
        (against_as_many_as_were_found, "returned fewer"),
    ],
    "my_words": [
        (words, "Recall@4 on dev is 0.75"),
        (lambda text: text.lower(), "a list of words"),
        (lambda text: [], "nothing to search"),
    ],
}
RIGHT = {
    "k_needed": [k_needed],
    "ndcg": [ndcg_against(lambda grades, k: sorted(grades)[::-1][:k])],
    "my_words": [
        lambda text: [word.removesuffix("s") for word in words(text)],
        lambda text: [word for word in words(text) if word not in COMMON],
    ],
}
