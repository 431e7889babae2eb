import json

import nbformat
import pytest

import evallab as ev
from evallab.exercises import Lab
from evallab.exercises.progress import Progress
from evallab.exercises.question_card import QuestionCard
from evallab.exercises.questions import Choice, Match, Predict, SelectAll, WrongLine
from evallab.exercises.typed import Unclear, is_typed_rightly
from notebooks import ROOT, SOLUTIONS, execute, read, write, write_lab


def halves():
    return Predict(
        "What prints?",
        code="print(7 / 2, True)",
        mistakes={"3 True": "not floor division"},
        why="BECAUSE",
    )


def place(question, text):
    return str(list(question.options.values()).index(text))


@pytest.mark.parametrize(
    ("printed", "right", "wrong", "unclear"),
    [
        ("2", ["two", "2 problems", "Two.", "2.0", "2 of 5"], ["-2", "2%"], ["not 2", "2 or 3", "some"]),
        ("0.5", ["50%", "50 percent", "half", "1/2", ".50", "0,5", "1 in 2"], ["50", "5%", "1/3"], ["< 0.5"]),
        ("0.67", ["2/3", "two thirds", "67 %"], ["0.7", "3/4", "2/0"], ["more than 0.67"]),
        ("64%", ["64", "0.64", "64 per cent"], ["6.4", "0.64%"], [""]),
        ("1200", ["1,200"], ["1.2"], ["twelve hundred"]),
        ("1", ["one", "1 of 3"], ["half", "none"], ["twenty one"]),
        ("0.9 0.0", ["90% and 0%", "0.9, zero"], ["0 0.9"], ["0.9"]),
        ("True", ["true."], ["False", "1"], [" "]),
    ],
)  # fmt: skip
def test_an_answer_is_read_as_people_type_it(printed, right, wrong, unclear):
    assert [said for said in right + wrong if is_typed_rightly(said, printed)] == right
    for said in unclear:
        with pytest.raises(Unclear):
            is_typed_rightly(said, printed)


@pytest.mark.parametrize(
    "answer", ["3.5 True", " 3.50,  true ", "'3.5 True'", (3.5, True)]
)
def test_a_prediction_is_right_however_it_is_typed(answer):
    assert halves().mark(answer).status == "right"


@pytest.mark.parametrize("answer", ["3.5", "-3.5 True", "3.5 1", "True 3.5", "35 True"])
def test_other_predictions_are_wrong(answer):
    assert halves().mark(answer).status == "wrong"


def test_a_letter_picks_its_option_even_when_another_option_reads_like_it():
    question = Predict(
        "?", {"A": "", "B": "", "C": ""}, choose=True, code="print('tie')", why=""
    )
    assert [question.mark(key).status == "right" for key in question.options] == [
        text == "tie" for text in question.options.values()
    ]


def test_a_known_mistake_is_explained_and_the_output_comes_from_the_code():
    assert "not floor division" in halves().mark("3 True").message
    assert Predict("?", code="print(sum(range(5)))", why="").mark(10).status == "right"


def test_a_wrong_answer_gets_another_try_and_reveals_nothing():
    card = QuestionCard(halves(), Progress())

    def sent():
        return json.dumps([card._repr_mimebundle_(), card.widget.get_state()])

    card.act("commit", {"typed": " "})
    assert card.feedback is None and "Give your answer first" in sent()
    card.act("commit", {"typed": "3 True"})
    assert "not floor division" in sent()
    assert "3.5" not in sent() and "BECAUSE" not in sent()
    card.act("commit", {"typed": "3.5 True"})
    assert card.feedback.status == "right" and "BECAUSE" in sent()
    assert "Your first answer was: `3 True`" in repr(card)


def test_an_answer_that_was_shown_earns_no_mark():
    card = QuestionCard(halves(), Progress())
    card.act("commit", {"typed": "3 True"})
    card.act("reveal", {})
    card.act("commit", {"typed": "3.5 True"})
    assert card.feedback.status == "wrong" and "It prints: `3.5 True`" in repr(card)


def test_a_card_is_the_same_whichever_option_is_right():
    first = Choice("?", "yes", {"no": ""}, why="")
    second = Choice("?", "no", {"yes": ""}, why="")
    pages = [
        QuestionCard(question, Progress()).widget.html for question in (first, second)
    ]
    swapped = pages[1].replace(">yes<", ">_<").replace(">no<", ">yes<")
    assert pages[0] == swapped.replace(">_<", ">no<")


def test_every_kind_can_be_answered_in_its_card_and_in_words():
    choice = Choice("?", "Read them first.", {"Count them first.": "no"}, why="")
    several = SelectAll("?", {"salt": "", "sand": ""}, {"sugar": ""}, why="")
    match = Match("?", {"one": ("1st", ""), "two": ("2nd", "")}, why="")
    line = WrongLine("?", 2, {1: ""}, code="a\nb", why="")
    for question, action, texts, words in [
        (choice, "press", ["Read them first."], "read"),
        (several, "commit", ["sand", "salt"], ["salt", "sand"]),
        (match, "commit", ["1st", "2nd"], ["1st", "2nd"]),
        (line, "press", ["line 2"], 2),
    ]:
        card = QuestionCard(question, Progress())
        picks = {f"pick {n}": place(question, text) for n, text in enumerate(texts)}
        card.act(action, picks | {"value": picks["pick 0"]})
        assert card.feedback.status == question.mark(words).status == "right"
    with pytest.raises(Unclear):
        choice.mark("them first")


def test_the_right_option_has_no_usual_place():
    choices = [
        question
        for number in ("01", "02", "03", "04")
        for question in Lab(number).questions.values()
        if isinstance(question, Choice)
    ]
    assert len({place(question, question.right) for question in choices}) >= 3


def test_an_answer_in_the_wrong_form_is_no_try():
    lab = Lab("01")
    assert "does not name one option" in repr(lab.ask("first_step", answer="z"))
    assert lab.status["first_step"] == "not attempted"


def test_a_question_and_an_exercise_of_one_name_are_marked_apart():
    def per_success(costs, passed):
        return None if None in costs or not any(passed) else sum(costs) / sum(passed)

    lab = Lab("10")
    lab.ask("per_success", answer="2.0 1.0")
    lab.check("per_success", per_success)
    assert lab.question_status["per_success"] == "wrong"
    assert lab.exercise_status["per_success"] == "right"
    assert "1 of 10 right" in repr(lab)
    assert repr(lab).count("✗ wrong") == 1


def test_hints_come_one_at_a_time():
    lab = Lab("01")
    assert "2 of 2" not in lab.hint("leaked").message
    assert "2 of 2" in lab.hint("leaked").message


def test_a_crash_becomes_feedback():
    assert (
        "ZeroDivisionError"
        in Lab("01").check("leaked", lambda dev, test: 1 / 0).message
    )


def test_a_misspelt_question_is_an_error():
    with pytest.raises(ev.EvalError, match="first_step"):
        Lab("01", {"frist_step": "a"})


def test_questions_use_the_recordings_whatever_model_is_chosen(monkeypatch, serve):
    server = serve()
    monkeypatch.setenv("EVALLAB_MODEL", f"mine@{server.url}")
    cases = [
        {
            "input": ev.load_cases("diy")["diy-047"].input,
            "category": "tools",
            "expected": "curtain; cement",
        }
    ]
    assert "bad answer holds `curtain`" in Lab("01").check("my_cases", cases).message
    assert not server.requests


def test_papermill_can_supply_answers():
    executed = execute(
        read(ROOT / "labs" / SOLUTIONS[0].name),
        ANSWERS={"first_step": "a", "keyword_forms": "1"},
    )
    progress = (
        [cell for cell in executed.cells if cell.source == "lab"][0]
        .outputs[0]
        .data["text/plain"]
    )
    assert progress.count("✓ right") == progress.count("✗ wrong") == 1


@pytest.mark.parametrize("solution", SOLUTIONS, ids=lambda path: path.stem)
def test_no_answer_is_in_a_lab(solution):
    source = "\n".join(
        cell.source for cell in read(ROOT / "labs" / solution.name).cells
    )
    assert ", answer=" not in source and "SOLUTION" not in source


@pytest.mark.parametrize("edit", ["source", "outputs"])
def test_generating_keeps_a_lab_that_a_learner_has_worked_in(tmp_path, edit):
    target = tmp_path / "lab.ipynb"
    assert write_lab(SOLUTIONS[0], target) and write_lab(SOLUTIONS[1], target)
    lab = read(target)
    lab.cells[1][edit] += (
        "# mine"
        if edit == "source"
        else [nbformat.v4.new_output("stream", text="mine")]
    )
    write(lab, target)
    before = target.read_bytes()
    assert not write_lab(SOLUTIONS[0], target)
    assert target.read_bytes() == before
