"""A lab: its questions, its exercises, and the tally of both."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, TypeVar

from ..core.document import Badge, Document, Paragraph, Shown, Table
from ..core.errors import EvalError
from .answers import Attempts, saved_answers
from .checks import Exercise
from .feedback import Feedback, Status
from .progress import progress
from .question_card import QuestionCard, marks
from .questions import Question

T = TypeVar("T")


class Lab(Shown):
    """One lab. Shown in a cell, it is a tally that stays up to date.

    Args:
        number: The lab's number.
        answers: Answers by question name, which is how papermill supplies them.

    Example:
        lab = Lab("01")
        lab.status["first_step"]
    """

    def __init__(self, number: str, answers: Mapping[str, Any] | None = None) -> None:
        self._sheet = f"lab {int(number):02}"
        self.questions: dict[str, Question] = questions_in("lab", number, "QUESTIONS")
        self.exercises: dict[str, Exercise] = questions_in("lab", number, "EXERCISES")
        self._answers = dict(answers or {})
        self._hints_given: dict[str, int] = {}
        self._progress = progress()
        # Answers count even before their cells are run again.
        self._progress.attempts = saved_answers(self._sheet) | self._progress.attempts
        for name in self._answers:
            self.ask(name)
        self._progress.changed()

    @property
    def status(self) -> dict[str, Status]:
        """For each question and exercise: "not attempted", "wrong" or "right"."""
        status = self.question_status
        for name, mark in self.exercise_status.items():
            # Lab 10 has a question and an exercise of one name, and both count.
            status[f"{name} (exercise)" if name in status else name] = mark
        return status

    @property
    def question_status(self) -> dict[str, Status]:
        """The status of the questions alone."""
        return {
            name: (self._tries(question) or ["not attempted"])[-1]
            for name, question in self.questions.items()
        }

    @property
    def exercise_status(self) -> dict[str, Status]:
        """The status of the exercises alone."""
        checked = self._progress.exercises
        return {
            name: checked.get(f"{self._sheet} {name}", "not attempted")
            for name in self.exercises
        }

    def ask(self, name: str, answer: Any = ...) -> QuestionCard:
        """Show a question, to be answered in its card or in code.

        Args:
            name: The question's name.
            answer: A few words of an option, a list of those, a line number, or what
                the code prints. It overrides an answer that was given in the card.

        Example:
            lab.ask("how_many", answer="three")
        """
        card = QuestionCard(find(self.questions, name), self._progress)
        card.resume(self._answers.get(name, answer))
        return card

    def check(self, name: str, work: Any) -> Feedback:
        """Say whether an exercise is not attempted, wrong or right.

        Args:
            name: The exercise's name.
            work: The function or value that the exercise asks for.

        Example:
            lab.check("leaked", leaked)
        """
        feedback = find(self.exercises, name).mark(work)
        self._progress.exercises[f"{self._sheet} {name}"] = feedback.status
        self._progress.changed()
        if feedback.status == "right":
            return feedback
        way_on = f'For a hint, run `lab.hint("{name}")`.'
        return Feedback(feedback.status, f"{feedback.message}\n{way_on}")

    def hint(self, name: str) -> Feedback:
        """Give one more hint each time.

        Args:
            name: The exercise's name.

        Example:
            lab.hint("leaked")
        """
        hints = find(self.exercises, name).hints
        shown = self._hints_given[name] = self._hints_given.get(name, 0) + 1
        lines = [f"{n} of {len(hints)}: {hint}" for n, hint in enumerate(hints, 1)]
        if shown < len(hints):
            lines[shown:] = ["Run this again for the next."]
        return Feedback("hint", "\n".join(lines))

    def document(self) -> Document:
        status = self.status
        items: list[Question | Exercise]
        items = [*self.questions.values(), *self.exercises.values()]
        rows = [
            [item.title or name.replace("_", " ").capitalize(), self._mark(item, mark)]
            for item, (name, mark) in zip(items, status.items(), strict=True)
        ]
        tally = f"{list(status.values()).count('right')} of {len(status)} right."
        return Document(
            [Paragraph(tally, bold=True), Table(["Question or exercise", "Mark"], rows)]
        )

    def _ipython_display_(self) -> None:
        self._progress.show(self)

    def _mark(self, item: Question | Exercise, status: Status) -> Badge | str:
        if status == "not attempted":
            return "○ not attempted"
        if status == "wrong":
            return Badge("✗ wrong", "bad")
        if isinstance(item, Question) and (tries := self._tries(item))[0] != "right":
            return Badge(f"✓ right on try {len(tries)}", "good")
        return Badge("✓ right", "good")

    def _tries(self, question: Question) -> list[Status]:
        attempts = self._progress.attempts.get(question.name, Attempts())
        return [feedback.status for _, feedback in marks(question, attempts)]


def questions_in(kind: str, number: str, group: str) -> dict[str, Any]:
    """A dict from a module in `labs`, in which each question has its full name."""
    module = import_module(f"{__package__}.labs.lab{int(number):02}")
    found = dict(getattr(module, group, {}))
    for name, item in found.items():
        if isinstance(item, Question):
            item.name = f"{kind} {int(number):02} {name}"
    return found


def find(known: Mapping[str, T], name: str) -> T:
    if name not in known:
        raise EvalError(f"There is no {name!r} here. There is: {', '.join(known)}.")
    return known[name]
