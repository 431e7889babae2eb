import json

import pytest

import evallab as ev

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script> $5 and $6 \\(x\\)"


def matches(case, output):
    if output == "crash":
        raise RuntimeError("no verdict")
    return ev.Score(output == "good", f"it said {output}")


@pytest.fixture
def run():
    rows = [
        ("tools", "good", "good"),
        ("tools", "good", "bad"),
        ("paint", "bad", "good"),
        ("paint", "good", "crash"),
    ]
    rows += [("filler", "good", "good")] * 16
    cases = [
        {"id": f"c{n}", "input": f"question {n}", "category": category, "old": old, "new": new}
        for n, (category, old, new) in enumerate(rows)
    ]
    return ev.evaluate(
        cases, {name: ev.stored(name) for name in ("old", "new")}, [ev.rules.length(), matches]
    )


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", []):
        yield from descendants(child)


def screen(card):
    return " ".join(each.value for each in descendants(card.widget) if type(each).__name__ == "HTML")


def press(card, label):
    next(each for each in descendants(card.widget) if getattr(each, "description", "") == label).click()


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"show": "failures"}, ["c1", "c2", "c3"]),
        ({"show": "failures", "system": "old"}, ["c2"]),
        ({"show": "failures", "scorer": "length"}, []),
        ({"show": "unscored"}, ["c3"]),
        ({"show": "flipped"}, ["c1", "c2"]),
        ({"show": "flipped", "system": "new"}, []),
        ({"show": "flipped", "system": "new", "against": "old", "category": "paint"}, ["c2"]),
        ({"search": "NO VERDICT"}, ["c3"]),
        ({"search": "bad", "system": "new"}, ["c1"]),
        ({"search": "question 1 ("}, []),
    ],
)
def test_controls_and_keywords_filter_alike(run, filters, wanted):
    card = ev.Scorecard(run)
    screen(card)
    for control, value in filters.items():
        getattr(card, control).value = value
    assert card.case_ids == ev.Scorecard(run, **filters).case_ids == wanted
    assert (f"of {len(wanted)}." in screen(card)) == bool(wanted)


def test_opening_a_case_shows_both_outputs_and_every_reason(run):
    card = ev.Scorecard(run)
    assert "it said bad" not in screen(card)
    press(card, "c1")
    assert all(
        text in screen(card) for text in ("it said bad", "it said good", "1 words", "combined: ◐ 0.50")
    )


def test_pages_turn_and_stop_at_the_end(run):
    card = ev.Scorecard(run)
    for _ in range(5):
        press(card, "Next")
    assert "Cases 17 to 20 of 20" in screen(card)
    press(card, "Previous")
    assert "Cases 9 to 16 of 20" in screen(card)


def test_means_follow_the_category_and_two_systems_get_a_verdict(run):
    assert f"{ev.stats.wilson(1, 2)}" in screen(ev.Scorecard(run, category="tools"))
    assert "new against old, on combined: not enough evidence" in screen(
        ev.Scorecard(run, system="new", against="old")
    )


def test_without_a_kernel_it_is_a_table(run):
    bundle = ev.Scorecard(run, show="failures")._repr_mimebundle_()
    assert all(text in bundle["text/html"] for text in ("<table", "question 2", "19 scored, 1 unscored"))
    assert f"{run.mean('new')}" in bundle["text/plain"]


def test_a_misspelt_filter_is_an_error(run):
    with pytest.raises(ValueError, match="paint"):
        ev.Scorecard(run, category="piant")


def test_hostile_text_stays_text_everywhere():
    cases = [{"id": HOSTILE, "input": HOSTILE, "category": HOSTILE, "expected": HOSTILE}]
    run = ev.evaluate(cases, {HOSTILE: str, "b": str}, {HOSTILE: lambda case, output: ev.Score(0, output)})
    card = ev.Scorecard(run, system=HOSTILE, against="b")
    pages = [
        screen(card),
        card.static(),
        run._repr_html_(),
        run.cases._repr_html_(),
        ev.show(run.cases[0], run),
    ]
    for page in [*pages, ev.Labeller(run.cases, "x", answers="expected", question=HOSTILE).static()]:
        assert "&lt;script&gt;" in page
        assert "<script" not in page and "<img" not in page and "$5" not in page and "\\(" not in page
    assert "<script" not in ev.plots.means(run, HOSTILE + "$\\bad{$", by="category")._repr_html_()


def test_what_is_sent_does_not_grow_with_the_run():
    def size(count):
        run = ev.evaluate([{"input": f"case {n}"} for n in range(count)], str, ev.rules.length())
        return len(
            json.dumps([each.get_state() for each in descendants(ev.Scorecard(run).widget)], default=str)
        )

    assert size(2000) < 1.1 * size(20)
