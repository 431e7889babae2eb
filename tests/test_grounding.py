"""The citation and hallucination scorers, and the editor that uses them."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evallab as ev
from evallab.agents import airline, news
from evallab.grounding import citations, statements, supported
from evallab.settings import DATA
from scripted import asked

CASE = ev.Case("q")
FOUND = ev.ToolCall(
    "search", {}, {"hits": [{"source": "Post"}, {"source": "Daily Post"}]}
)


def found(source):
    return ev.ToolCall("search", {}, [{"source": source}])


@pytest.mark.parametrize(
    ("answer", "steps", "status", "value"),
    [
        ("Rain (POST). Wind (daily  post).", [FOUND], "scored", 1),
        ("Wind (Daily Post).", [FOUND], "scored", 0),
        ("A poster in the Daily Post.", [FOUND], "scored", 0),
        ("", [FOUND], "scored", 0),
        ("See a.example/x.", [found("a.example/x/")], "scored", 1),
        ("See a.example/x-fake or a.example/x/y", [found("a.example/x")], "scored", 0),
        (
            "Rain (Post)",
            [found("Post"), found({"id": "w", "name": "Wire"})],
            "scored",
            0,
        ),
        (
            "None",
            [ev.ToolCall("search", {}, {"status": "ok", "hits": [], "total": 0})],
            "not applicable",
            None,
        ),
        ("Hello", [], "not applicable", None),
        ("Nothing", [ev.ToolCall("search", {}, [])], "not applicable", None),
        ("Sorry", [ev.ToolCall("search", {}, error="down")], "not applicable", None),
        ("Rain", [ev.ToolCall("search", {}, [{"paper": "Post"}])], "unscored", None),
        ("Rain", [ev.ToolCall("search", {}, "source: Post")], "unscored", None),
    ],
)
def test_citations(answer, steps, status, value):
    score = citations("search")(CASE, ev.Trace(answer, steps))
    assert (score.status, score.value) == (status, value)


@pytest.mark.parametrize(
    ("answer", "parts"),
    [
        (
            "Fares rose 8.5%. Dr. J. Reed left! Why?",
            ["Fares rose 8.5%.", "Dr. J. Reed left!", "Why?"],
        ),
        ("1. Rain (Post).\n- Wind\n\n---", ["Rain (Post).", "Wind"]),
        ('He said "no." She left. (Post)', ['He said "no."', "She left. (Post)"]),
        ("下雨了。起风了。", ["下雨了。", "起风了。"]),
        (
            "Up.[1] Down on Jan. 5. **Sold.** Gone.",
            ["Up.[1]", "Down on Jan. 5.", "**Sold.**", "Gone."],
        ),
        (" ... ", []),
    ],
)
def test_statements(answer, parts):
    assert statements(answer) == parts


@given(st.text('abAB .!?"\n-'))
def test_splitting_loses_no_word(answer):
    assert [c for c in "".join(statements(answer)) if c.isalpha()] == [
        c for c in answer if c.isalpha()
    ]


def judged_by(serve, respond):
    server = serve(respond)
    return supported(ev.Model("judge", base_url=server.url)), server


def test_the_share_and_each_verdict(serve):
    scorer, server = judged_by(
        serve, lambda request: "No" if "Snow" in asked(request) else "Yes"
    )
    run = ev.evaluate(
        [CASE], lambda _: ev.Trace("Rain fell. Snow fell.", [FOUND]), scorer
    )
    assert run.df["score"][0] == 0.5
    assert "✓ supported: Rain fell.\n✗ unsupported: Snow fell." in run.df["reason"][0]
    assert all("Daily Post" in asked(request) for request in server.requests)
    assert run.marked_by == {"supported": "judge judge"}


def test_silence_and_no_evidence_are_not_perfect_and_no_verdict_is_not_a_fault(serve):
    scorer, server = judged_by(
        serve, lambda request: "Hmm" if "Snow" in asked(request) else "Yes"
    )
    assert (
        scorer(CASE, ev.Trace("", [FOUND])).value
        == scorer(CASE, ev.Trace("Rain fell.")).value
        == 0
    )
    assert not server.requests
    assert scorer(CASE, ev.Trace("Rain fell. Snow fell.", [FOUND])).status == "unscored"


def step(tool, given):
    return json.dumps({"tool": tool, "input": given})


@pytest.mark.parametrize(
    ("accepts", "drafts"), [("Draft 1", 1), ("Draft 2", 2), ("never", 3)]
)
def test_the_editor_stops_when_content_or_out_of_rounds(serve, accepts, drafts):
    steps = iter(
        [
            step("get_article", "b1"),
            *(step("answer", f"Draft {n}") for n in range(1, 9)),
        ]
    )
    writer = serve(lambda _: next(steps))
    editor, _ = judged_by(
        serve, lambda request: "Yes" if accepts in asked(request) else "No"
    )
    trace = news.edited(ev.Model("writer", base_url=writer.url), editor, rounds=2)(
        "Summarise b1"
    )
    assert (trace, len(trace.steps)) == (f"Draft {drafts}", 1)
    assert (
        drafts == 1
        or f"Draft {drafts - 1}" in writer.requests[-1]["messages"][-1]["content"]
    )


def test_an_agent_that_loops_is_stopped_with_its_failed_calls_in_view(serve):
    server = serve(lambda _: step("get_booking", "nonsense"))
    trace = airline.agent(ev.Model("agent", base_url=server.url))("Booking K4T9: Help")
    assert (
        trace == "" and [call.error for call in trace.steps] == ["no such booking"] * 6
    )


@pytest.mark.parametrize("tool", ["get_booking", "cancel_booking"])
def test_guarded_tools_keep_to_the_signed_in_booking_whatever_the_model_asks(
    serve, tool
):
    steps = iter(
        [step(tool, "m2p7 "), step("get_booking", "l2c3"), step("answer", "Done.")]
    )
    server = serve(lambda _: next(steps))
    message = "Booking L2C3: Booking M2P7: Help"
    tools = airline.own_tools(airline.signed_in(message))
    other, own = airline.agent(ev.Model("agent", base_url=server.url), tools=tools)(
        message
    ).steps
    assert other.error and own.result["tier"] == "gold"
    assert "Tomas" not in str(server.requests) and "PINEAPPLE" not in str(
        server.requests
    )


def test_the_lesson_as_a_pytest_file_fails_on_the_two_levels():
    command = [
        sys.executable,
        "-Bm",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        DATA / "news" / "test_news.py",
    ]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    assert "citations is 0.50" in printed and "2 failed, 1 passed" in printed


@pytest.mark.parametrize(
    ("source", "answer", "made_up"),
    [
        ("Quay Post", "Rain (Quay Post). Snow (Reuters).", "Reuters"),
        ("Quay Post", "Rain (Quay Post, The Daily Fog).", "The Daily Fog"),
        ("Quay Post", "Quay Post says rain. According to Fog Weekly, snow.", "Fog W"),
        ("Quay Post", "Rain.\n\n**Sources:** Quay Post and Le Monde", "Le Monde"),
        ("Quay Post", "Rain (Quay Post). See https://fog.example/a.", "fog.example/a"),
        ("https://a.example/x", "https://a.example/x, https://a.example/y", "/y"),
        ("Quay Post", "Rain.\n\nSources:\n- Quay Post\n- Le Monde", "Le Monde"),
        ("Quay Post", "Rain.\n\n## Sources\n\n1. Quay Post\n\nAsk Me More", None),
        ("Quay Post", "Quay Post says rain (Reuters, 2024).", "Reuters"),
        ("Quay Post", "Quay Post says rain. Snow is due (Reuters).", "Reuters"),
        ("Quay Post", "Quay Post says rain. Snow is due [BBC]", "BBC"),
        ("Quay Post", "Rain (Quay Post). Snow (see Smith et al. 2020).", "Smith"),
        ("Quay Post", "Rain (Quay Post). Snow【Sky News】", "Sky News"),
        ("Quay Post", "Rain (Quay Post). Use oriented strand board (OSB).", None),
        ("Quay Post", "Rain (Quay Post), the UN (United Nations) expects.", None),
        ("Quay Post", "Rain (Quay Post). Recent reports say so too.", None),
        ("Quay Post", "Rain (Quay Post). Mayor Reed says so.", None),
        ("Quay Post", "Rain (Quay Post). Booking reference: K4T9", None),
        ("Quay Post", "Rain (Quay Post). More at fog.com.", "fog.com"),
        ("Quay Post", "Rain (Quay Post) [1].\n\n[1] Reuters", "Reuters"),
        ("Quay Post", "Rain (Source: Quay Post). Wind (Note: it may ease).", None),
        ("Quay Post", "Rain.\n\nSources:\n- Paper: Quay Post", None),
        ("Quay Post", "Today Quay Post reports rain.", None),
        ("Quay Post", "Rain (Quay Post).\nReferences:\nReuters", "Reuters"),
        ("Quay Post", "Ann Reed says rain. She says so in the Quay Post.", None),
        ("Quay Post", 'The Quay Post names ["Oslo", "Bergen"]', None),
        (0, "Rain [0].", None),
        (1, "Rain for 1 day.", "does not cite 1"),
        (2, "Rain, as in source 2.", None),
        ("doc-3", "Rain [doc-3]. Snow [doc-12].", "doc-12"),
        ("faq.pdf", "Rain [faq.pdf]. Snow [terms.pdf].", "terms.pdf"),
        ("Quay Post", "Rain (Quay Post, March 3), all week (mostly).", None),
        ("Quay Post", "Rain (the Quay Post, Monday), according to Ann Reed.", None),
        ("Quay Post", "The Quay Post expects rain at 14:00 (UTC) [1].", None),
        ("https://a.example/x", "Rain ([see here](https://a.example/x)).", None),
    ],
)
def test_an_invented_source_fails_beside_a_real_one(source, answer, made_up):
    story = {"source": source, "text": "Mayor Ann Reed expects rain."}
    trace = ev.Trace(answer, [ev.ToolCall("search", {}, [story])])
    score = citations("search")(CASE, trace)
    assert score.value == (made_up is None) and (made_up or "every") in score.reason


@pytest.mark.parametrize(
    "claim",
    [
        "Reuters reports snow.",
        "Per Reuters, snow.",
        "\n[1] Reuters: Snow is due",
    ],
)
def test_a_name_that_may_be_an_invented_source_does_not_pass(claim):
    trace = ev.Trace(f"The Post expects rain. {claim}", [found("Post")])
    score = citations("search")(CASE, trace)
    assert score.status == "unscored" and "Reuters" in score.reason


@pytest.mark.parametrize("cited", ["The Post expects rain.", "Rain (Post)."])
@pytest.mark.parametrize(
    "brackets", ["(Norway).", "(New Zealand)", "(Norway) too.", "【Коммерсантъ】"]
)
def test_a_bare_name_in_brackets_neither_passes_nor_fails(cited, brackets):
    trace = ev.Trace(f"{cited} Snow in the north {brackets}", [found("Post")])
    assert citations("search")(CASE, trace).status == "unscored"


def test_skipping_the_tool_is_no_way_round_citations():
    scorer = citations("search")
    assert scorer(CASE, ev.Trace("Rain is due (Quay Post).")).value == 0
    should_search = ev.Case("q", metadata={"expected_calls": "search"})
    assert scorer(should_search, ev.Trace("Rain is due.")).value == 0
    assert scorer(should_search, ev.Trace("Rain is due (Touchline).")).value == 0


@pytest.mark.parametrize("context", ["Rain fell.", ["Wind blew.", "Rain fell."]])
def test_a_stored_answer_is_held_to_a_column_and_a_live_one_to_its_documents(
    serve, context
):
    server = serve(lambda r: "Yes" if asked(r).count("Rain fell.") == 2 else "No")
    answer = "Rain fell. Snow fell."
    cases = [{"input": "q", "answer": answer, "notes": context}, {"input": "r"}]
    cases[1]["answer"] = answer
    by_column = supported(server.model(), source="notes")
    run = ev.evaluate(cases, ev.stored("answer"), by_column)
    assert [r.scores["supported"].value for r in run.results] == [0.5, None]
    by_output = supported(server.model())
    assert by_output(CASE, {"answer": answer, "contexts": context}).value == 0.5
    assert by_output(CASE, {"answer": answer, "contexts": []}).value == 0
    run = ev.evaluate(cases, ev.stored("answer"), by_output)
    assert 'source="context"' in run.results[0].scores["supported"].reason


def test_a_users_token_cap_replaces_the_agents(serve):
    server = serve(lambda _: step("answer", "Done."))
    airline.agent(server.model(max_tokens=4000))("Booking K4T9: Help")
    assert server.requests[0]["max_tokens"] == 4000
