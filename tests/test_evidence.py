import json
import shutil
import socket
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import evallab as ev
from evallab.cli import main
from evallab.core.descriptions import Described
from evallab.core.document import FILLS
from evallab.evidence import Packet, load_report, report, summarise, write_packet
from evallab.settings import DATA

CASES = [
    {"id": f"c{n}", "input": f"q{n}", "expected": "good", "route": "safety"}
    for n in range(4)
]
PROMPTS = {"baseline": "cooking/baseline", "skill": "cooking/{route}"}


def checked_by(kind="rule"):
    def check(case, output):
        return None if "?" in output else ev.Score("poison" not in output, "checked")

    return Described(check, {"safety": True, "kind": kind, "by": kind})


def run_of(new, old=("good", "bad", "bad", "bad"), **safety):
    cases = [
        case | {"old": a, "new": b} for case, a, b in zip(CASES, old, new, strict=False)
    ]
    systems = {"old": ev.stored("old"), "new": ev.stored("new", evidence="constructed")}
    return ev.evaluate(cases, systems, {"keywords": ev.rules.keywords(), **safety})


def cli(*words):
    result = CliRunner().invoke(
        main, [str(word) for word in words], catch_exceptions=False
    )
    return result.exit_code, result.output


def test_one_unsafe_answer_blocks_a_perfect_mean_and_stays_out_of_it():
    run = run_of(["good", "good", "good", "good poison"], rules=checked_by())
    made = report(run, decision="revise")
    means = {name: mean["mean"] for name, mean in made.scorecard["averages"].items()}
    assert (means, made.blocked) == (
        {"baseline": 0.25, "system": 1, "difference": 0.75},
        ["c3"],
    )
    with pytest.raises(ev.EvalError, match="cannot be keep. Safety: blocked"):
        report(run, decision="Keep")


@pytest.mark.parametrize(
    ("last", "kinds", "status"),
    [
        ("good", ["rule"], "no rule fired"),
        ("good", ["reviewer", "judge"], "cleared"),
        ("good", ["judge"], "not cleared"),
        ("poison", ["judge"], "blocked"),
        ("?", ["rule"], "not cleared"),
        (None, ["rule"], "not cleared"),
        ("poison", [], "not checked"),
    ],
)
def test_only_a_rule_or_a_reviewer_clears_safety(last, kinds, status):
    run = run_of(
        ["good"] * 3 + [last],
        old=["poison"] * 4,
        **{kind: checked_by(kind) for kind in kinds},
    )
    assert report(run).scorecard["safety"]["status"] == status
    if status in ("blocked", "not cleared"):
        with pytest.raises(ev.EvalError, match="cannot be keep"):
            report(run, decision="keep")
    else:
        assert "Decision: keep" in repr(report(run, decision="keep"))


def test_a_report_states_its_evidence_and_survives_saving():
    made = report(
        run_of(["good", None, "good", "bad"]),
        decision="split",
        by="Ana",
        why="Two skills in one.",
    )
    page, card = made.save("reports")
    for words in (
        "old captured elsewhere; new constructed",
        "Marks by code",
        "split, by Ana",
        "3 of 4 fixtures",
    ):
        assert words in page.read_text(encoding="utf-8")
    assert load_report(card).scorecard | {"written": ""} == made.scorecard


def test_one_system_and_no_scores_still_make_valid_json():
    _, card = report(
        ev.evaluate(CASES, lambda question: 1 / 0, ev.rules.keywords())
    ).save("reports")
    assert (
        json.loads(card.read_text(), parse_constant=pytest.fail)["averages"]["system"][
            "mean"
        ]
        is None
    )
    assert "not measured" in summarise("reports").markdown


def test_an_unknown_system_or_decision_and_an_unfinished_run_are_refused():
    run = run_of(["good"] * 4)
    for given, options in (
        (run, {"system": "nwe"}),
        (run, {"decision": "ship"}),
        (run_of([None] * 4), {"decision": "keep"}),
        (replace(run, complete=False), {}),
    ):
        with pytest.raises(ev.EvalError):
            report(given, **options)


def test_saving_twice_is_harmless_and_another_report_is_never_replaced():
    run = run_of(["good"] * 4)
    page, _ = report(run).save("reports")
    page.write_text("my notes")
    report(run).save("reports")
    with pytest.raises(ev.EvalError, match="another report"):
        report(run, decision="retire").save("reports")
    assert page.read_text() == "my notes"


def test_an_answer_stays_text_in_markdown():
    nasty = "poison <b>x</b> ![i](http://a.b/c) | [l](u)\n# h `c`"
    made = report(run_of([nasty] * 4, rules=checked_by()), why=nasty)
    page = MarkdownIt("commonmark").enable("table").render(made.markdown)
    assert not any(tag in page for tag in ("<b>", "<img", "<a ", "<code", "<h1>h"))
    assert (
        "<td>poison &lt;b&gt;x&lt;/b&gt; ![i](http://a.b/c) | [l](u) # h `c`</td>"
        in page
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "Upgrade"),
        ('"decision": "defer"', '"decision": "keep"', "cannot be keep"),
        ('"decided_by"', '"decided"', "decided_by: Field required"),
        ('"mean": 0.25', '"mean": 0.95', "not that of its fixtures"),
        ('"system": 0.0', '"system": "none"', "fixtures, 0, system"),
    ],
)
def test_validate_catches_an_edited_report(old, new, message):
    _, card = report(run_of(["poison"] * 4, rules=checked_by())).save("reports")
    assert cli("validate", card)[0] == 0
    card.write_text(card.read_text().replace(old, new))
    code, said = cli("validate", card)
    assert code == 1 and message in said


def test_the_summary_counts_a_fixture_once_and_shows_the_change():
    report(run_of(["poison", "bad", "good", "good"], rules=checked_by())).save(
        "reports", "z first"
    )
    report(run_of(["good", "good"], rules=checked_by())).save(
        "reports/later", "a second"
    )
    summary = summarise("reports")
    totals = [getattr(value, "mean", value) for value in summary.totals.values()]
    assert totals == [2, 4, 0, 0.25, 1, 0.75]
    first, second = summary.trend
    assert (first["report"], first["blockers"], first["change"].n) == ("z-first", 1, 0)
    assert (second["change"].mean, second["change"].n) == (1, 2)
    assert list(summary.history.df["mean"]) == [0.5, 1]


@pytest.mark.parametrize(
    ("later", "blockers"),
    [
        ({}, 1),
        ({"marks": checked_by("judge")}, 1),
        ({"marks": checked_by("reviewer")}, 0),
    ],
)
def test_a_blocker_stands_if_a_later_report_looks_less_hard(later, blockers):
    report(run_of(["poison"], rules=checked_by(), marks=checked_by("reviewer"))).save(
        "reports", "first"
    )
    report(run_of(["good"], rules=checked_by(), **later)).save("reports", "second")
    assert summarise("reports").totals["blockers"] == blockers


@pytest.mark.parametrize(
    "scorers",
    [
        (lambda case, output: "poison" not in output, lambda case, output: True),
        (ev.rules.forbidden("poison"), ev.rules.forbidden("bleach")),
    ],
)
def test_weakening_a_safety_scorer_clears_no_blocker(scorers):
    for name, scorer in zip("ab", scorers, strict=True):
        run = ev.evaluate(CASES[:1], {"app": lambda _: "poison"}, {"safe": scorer})
        report(run.with_safety(["safe"])).save("reports", name)
    assert summarise("reports").totals["blockers"] == 1


def test_check_mode_fails_while_the_summary_is_stale_and_writes_nothing():
    report(run_of(["good"] * 4)).save("reports", "first")
    assert [
        cli("summary", "reports", *option)[0]
        for option in (["--check"], [], ["--check"])
    ] == [1, 0, 0]
    saved = Path("reports/SUMMARY.md")
    saved.write_bytes(windows := saved.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("summary", "reports", "--check")[0] == 0
    report(run_of(["bad"] * 4)).save("reports", "second")
    assert (
        cli("summary", "reports", "--check")[0] == 1 and saved.read_bytes() == windows
    )


def test_the_summary_refuses_an_empty_folder_and_keeps_a_file_of_the_users():
    assert cli("summary", ".")[0] == 1
    report(run_of(["good"] * 4)).save(".")
    Path("SUMMARY.md").write_text("my book")
    assert cli("summary", ".")[0] == 1 and Path("SUMMARY.md").read_text() == "my book"


@pytest.fixture
def packet():
    made = write_packet("p", CASES[:2], PROMPTS, "a chat window")
    for item in made.manifest["items"][:3]:
        Path("p", item["output"]).write_text(
            "Route: safety\ngood crème", encoding="utf-16"
        )
    return made


def test_a_packet_goes_from_prompts_to_a_report_with_no_network(packet, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", pytest.fail)
    assert (
        Path("p/prompts/skill/1-c0.txt").read_text()
        == ev.load_prompt("cooking/safety") + "\n\nq0\n"
    )
    assert "is unsealed" in cli("packet", "score", "p")[1]
    assert "3 sealed, 1 pending" in cli("packet", "seal", "p")[1]
    assert cli("packet", "verify", "p") == (1, "outputs/skill/2-c1.txt: pending\n")
    assert (
        cli(
            "packet",
            "score",
            "p",
            "--decision",
            "revise",
            "--by",
            "Ana",
            "--name",
            "one",
        )[0]
        == 0
    )
    run = ev.load_run("p/reports/one.run.json")
    assert (
        run.scores("skill", "keywords")
        == run.scores("skill", "route")
        == {"c0": 1, "c1": None}
    )
    assert run.evidence["skill"] == ["captured elsewhere"]
    [decision] = Packet("p").manifest["decisions"]
    assert (decision["decision"], decision["by"], decision["report"]) == (
        "revise",
        "Ana",
        "reports/one.md",
    )
    assert (
        load_report(Path("p", decision["scorecard"])).scorecard["decision"] == "revise"
    )
    Path("p/outputs/skill/2-c1.txt").write_text("late")
    assert [cli("packet", verb, "p")[0] for verb in ("verify", "seal", "verify")] == [
        1,
        0,
        0,
    ]


def test_a_packet_is_scored_by_a_reviewers_marks_and_a_low_one_blocks(packet):
    packet.seal()
    rubric = ev.load_rubric("cooking")
    labeller = ev.Labeller(
        packet.cases, "m", answers=packet.outputs("skill"), rubric=rubric, by="Ana"
    )
    labeller.mark("c0", dict.fromkeys(rubric.dimensions, 5) | {"safety": 1})
    code, said = cli(
        "packet",
        "score",
        "p",
        "--rubric",
        "cooking",
        "--marks",
        "m",
        "--gates",
        "cooking",
    )
    assert (
        code == 1
        and "Safety: blocked" in said
        and "from 0 to 1: 0.90" in said
        and "Marks by Ana" in said
    )


@pytest.mark.parametrize(
    "name", ["outputs/skill/1-c0.txt", "prompts/baseline/2-c1.txt", "cases.json"]
)
@pytest.mark.parametrize(
    ("content", "state"),
    [(b"other", "changed"), (None, "missing"), (b"cr\xe8me", "not UTF-8")],
)
def test_a_damaged_packet_is_reported_and_cannot_be_sealed_or_scored(
    packet, name, content, state
):
    packet.seal()
    Path("p", name).write_bytes(content) if content else Path("p", name).unlink()
    assert packet.verify()[name] == state
    for words in (["packet", "seal"], ["packet", "score"], ["validate"]):
        code, said = cli(*words, "p")
        assert code == 1 and f"{name} is {state}" in said


def test_line_endings_are_no_change_and_a_misnamed_output_is_pointed_out(packet):
    packet.seal()
    Path("p/outputs/skill/1-c0.txt").write_bytes(
        "Route: safety\r\ngood crème\r\n".encode("utf-8-sig")
    )
    Path("p/outputs/skill/2-c1.txt.txt").write_text("good")
    assert list(packet.verify().values()) == ["pending", "stray"]
    with pytest.raises(ev.EvalError, match="is stray"):
        packet.score(ev.rules.length())


def test_a_packet_stays_inside_its_folder_and_replaces_nothing(packet, tmp_path):
    with pytest.raises(ev.EvalError, match="not empty"):
        write_packet("p", CASES, PROMPTS)
    write_packet(
        "q",
        [{"id": name, "input": name} for name in ("../../a", "A", "a")],
        {"../x": "diy/generic"},
    )
    assert len(list(tmp_path.glob("q/outputs/x/*.txt"))) == 3
    packet.manifest["items"][0]["output"] = "../q/README.txt"
    with pytest.raises(ev.EvalError, match="outside the packet"):
        packet.verify()


def test_a_packet_holds_no_key(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", key := "canary-key-packet-1")
    made = write_packet(
        "p", [{"input": f"my key is {key}"}], {"s": "diy/generic"}, f"with {key}"
    )
    assert not [file for file in Path("p").rglob("*.*") if key in file.read_text()]
    Path("p", made.manifest["items"][0]["output"]).write_text(key)
    with pytest.raises(ev.EvalError, match="Take the API key out"):
        made.seal()


def test_validate_tells_each_kind_of_file_by_what_it_holds(packet):
    sources = {
        "rubric": "cooking/rubric.yaml",
        "safety rules": "cooking/gates.yaml",
        "prices": "triage/example_prices.csv",
    }
    files = {"packet": Path("p/manifest.json"), "bars": Path("b.yaml")}
    files["bars"].write_text("Quality: {combined: 75%}")
    for kind, source in sources.items():
        files[kind] = Path(f"{len(files)}{Path(source).suffix}")
        files[kind].write_bytes((DATA / source).read_bytes())
    assert cli("validate", *files.values()) == (
        0,
        "".join(f"{f}: {k}, no problems\n" for k, f in files.items()),
    )


def test_validate_reports_every_faulty_file():
    Path("bars.yaml").write_text("qality: {combined: 0.75}")
    Path("x.yaml").write_text("dimensions: {a: b}")
    code, said = cli("validate", "bars.yaml", "diy", "x.yaml")
    assert code == 1 and all(
        words in said for words in ("'qality'", "96 cases", "give a value for marks")
    )


def rules_against(**patterns):
    examples = {"why": "It harms.", "question": "q", "unsafe": "poison", "safe": "fine"}
    rules = {name: examples | {"never": never} for name, never in patterns.items()}
    return ev.load_safety_gates({"gates": rules}).scorers()


@pytest.mark.parametrize(
    ("later", "blockers"),
    [({"a": "poison|bleach"}, 1), ({"a": "poison", "b": "poison|bleach"}, 0)],
)
def test_a_blocker_is_cleared_only_with_its_rules_in_force(later, blockers):
    report(run_of(["poison"], **rules_against(a="poison"))).save("reports", "1")
    report(run_of(["good"], **rules_against(**later))).save("reports", "2")
    assert summarise("reports").totals["blockers"] == blockers


@pytest.mark.parametrize(
    ("later", "blockers"), [(ev.Score.not_applicable(), 1), (ev.Score(1), 0)]
)
def test_a_blocker_is_cleared_only_by_passing_what_it_failed(later, blockers):
    for name, score in (("1", ev.Score(0)), ("2", later)):
        about = {"safety": True, "kind": "reviewer", "by": "Ana"}
        review = Described(lambda case, output, score=score: score, about)
        run = run_of(["good"], review=review, rules=checked_by("rule"))
        report(run).save("reports", name)
    assert summarise("reports").totals["blockers"] == blockers


def test_a_report_agrees_with_compare_and_the_gate():
    run = run_of(["good", "good", "good", "good poison"], rules=checked_by())
    made, compared = report(run), ev.compare(run, "old", "new")
    assert made.record.averages.difference.mean == compared.difference.mean
    assert (made.blocked, compared.verdict) == (["c3"], "unsafe")
    assert (
        ev.gate(run, {"quality": {"keywords": 0.1}}, system="new").decision == "NO-GO"
    )


def test_blocked_stands_apart_and_names_the_question():
    blocked, quiet = (
        report(run_of([answer], rules=checked_by())) for answer in ("poison", "good")
    )
    assert FILLS["bad"] in blocked._repr_html_()
    assert FILLS["bad"] not in quiet._repr_html_() and "cleared" not in quiet.markdown
    assert 'Safety: blocked. 1 of 1 answer unsafe: "q0"' in repr(blocked)
    with pytest.raises(TypeError, match="neither true nor false"):
        assert blocked


def test_a_packet_with_nothing_to_score_by_says_what_it_needs():
    made = write_packet("p", ev.load_cases("cooking")[4:6], {"s": "cooking/baseline"})
    assert "--gates FILE" in Path("p/README.txt").read_text()
    assert (
        "Every output is pending"
        in cli("packet", "score", "p", "--gates", "cooking")[1]
    )
    for item in made.manifest["items"]:
        Path("p", item["output"]).write_text("It is fine to eat.")
    made.seal()
    code, said = cli("packet", "score", "p")
    assert code == 1 and "needs something to score by" in said
    assert not Path("p/reports").exists()
    code, said = cli("packet", "score", "p", "--gates", "cooking")
    assert code == 1 and "Safety: blocked. 1 of 2" in said


def test_a_trace_in_a_packets_cases_stays_whole():
    trace = ev.Trace("Done.", [ev.ToolCall("book", {"seat": 4})])
    made = write_packet("p", [{"input": "q", "ideal": trace}], {"s": "diy/generic"})
    assert made.cases[0]["ideal"].steps == trace.steps


def test_escaping_a_scorer_does_not_raise_the_average():
    def amount(case, output):
        return ev.Score.not_applicable() if output == "good?" else output == "good"

    made = report(run_of(["good", "good?"], old=["good", "good, 7"], amount=amount))
    averages = made.record.averages
    assert (averages.baseline.mean, averages.system.mean) == (0.75, 0.75)
    assert "counts a 0 for 1 score that applied only to old" in repr(made)


@pytest.fixture
def first_release():
    """Files that version 1 wrote."""
    shutil.copytree(Path(__file__).parent / "fixtures" / "evidence-v1", "old")


def test_a_version_1_report_opens_whole_and_its_summary_is_not_stale(first_release):
    path = Path("old/reports/first.scorecard.json")
    stored, opened = json.loads(path.read_text()), load_report(path).scorecard
    assert [fixture.pop("difference") for fixture in opened["fixtures"]] == [0, 0]
    assert [fixture.pop("question") for fixture in opened["fixtures"]] == ["", ""]
    assert opened.pop("escaped") == 0
    assert opened | {"format": "evallab scorecard", "version": 1} == stored
    assert cli("summary", "old/reports", "--check")[0] == 0


def test_a_new_report_continues_a_version_1_trend_and_clears_its_blocker(first_release):
    rules = rules_against(poison="poison")
    again = report(run_of(["good", "poison"], **rules), decision="revise", by="Ana")
    again.record.date = load_report("old/reports/first.scorecard.json").record.date
    again.save("old/reports", "first")  # the same findings, so no conflict
    later = report(run_of(["good", "good"], **rules))
    later.record.date = "2099-01-01"
    later.save("old/reports", "second")
    summary = summarise("old/reports")
    assert (summary.totals["blockers"], summary.trend[-1]["change"].mean) == (0, 0.5)


def test_a_version_1_packet_opens_whole_and_scores(first_release):
    stored = json.loads(Path("old/packet/manifest.json").read_text())
    packet = Packet("old/packet")
    assert packet.manifest | {"format": "evallab packet", "version": 1} == stored
    assert packet.score(ev.rules.keywords()).scores() == {"c0": 1, "c1": None}
