"""Monitoring."""

import math
from random import Random
from typing import Any

from ...agents import traffic
from ...agents.router import route
from ...measures.assisted import estimate_rate
from ...models.model import Model
from ...stats import Estimate
from ..checks import Exercise, Wrong, expect
from ..questions import Choice, Match, Predict

PREDICTIONS = {
    "disagreement": Choice(
        "A model sends each support message to one of five teams, and is right nearly nine times in ten. A second model, about as good, reads the same messages. When they name different teams, how often is the first one wrong?",
        right="About half of the time",
        wrong={
            "About one time in ten": "That is its rate on all messages. These are the hard ones, and at least one of the two is wrong.",
            "Nearly always": "The second model makes mistakes just as often.",
        },
        why="A disagreement shows that one of them is wrong, and not which. It tells you where to look.",
    ),
    "year_of_looks": Choice(
        "Every week you test whether a score has fallen below its usual level, and raise an alarm if p < 0.05. Nothing changes all year. What is the chance of at least one alarm in that year?",
        right="More than half",
        wrong={
            "About 1 in 20": "That is the chance in one week, and there are 52 of them.",
            "About 1 in 5": "A few weeks of looking already come to that.",
        },
        why="The 5% is a promise about one look. Every further look is another chance to be unlucky.",
    ),
}

QUESTIONS = {
    "mix_alone": Predict(
        "A router is right on 90% of easy messages and 50% of hard ones, this week as last. The share of hard ones goes from a quarter to three quarters. What prints?",
        code="""
            for hard in [0.25, 0.75]:
                print(round((1 - hard) * 0.9 + hard * 0.5, 2), end=" ")
        """,
        mistakes={
            "0.7 0.7": "That gives the two kinds equal weight. Weigh each by its share.",
            "0.6 0.8": "The first week has fewer hard messages, so it scores higher.",
            "0.9 0.5": "Those are the rates of the two kinds. Each week has some of both.",
        },
        why="Twenty points are lost, and the router is no worse at anything.",
        title="Two mixes",
    ),
    "many_charts": Predict(
        "A dashboard follows 14 independent scores, and tests each at 5%. Nothing has changed. This is the chance of an alarm in one week. What prints?",
        code="print(round(1 - 0.95**14, 1))",
        choose=True,
        mistakes={
            "0.1": "Two scores already come to that.",
            "0.7": "That is 14 × 0.05, an upper limit. It counts a week with two alarms twice.",
        },
        why="More scores are more looks, just as more weeks are. Share the budget among all of them.",
        title="A full dashboard",
    ),
    "flagged_only": Predict(
        "The judge passes 80 of 100 answers. Someone labels only the 20 that it failed, and finds half of them right. What prints?",
        code="""
            verdicts = {n: n >= 20 for n in range(100)}
            labels = {n: n % 2 == 0 for n in range(20)}
            try:
                print(ev.estimate_rate(verdicts, labels).mean)
            except ValueError:
                print("refused")
        """,
        choose=True,
        mistakes={
            "0.9": "That takes all 80 passes to be right, and nobody has labelled one.",
            "0.8": "That is the judge's own rate. The estimate rests on the labels.",
            "0.5": "That is the rate among the worst answers, and says nothing of the other 80.",
        },
        why="Nobody has checked an answer that the judge passed, so no estimate is possible. A review queue is not a random sample.",
        title="Labels from the review queue",
    ),
    "causes": Match(
        "The judged rate of your traffic has fallen. Match each finding to its likeliest cause.",
        pairs={
            "A fresh run of the golden set, scored by rules, has fallen too.": (
                "The system changed",
                "The cases and the rules are fixed, which leaves only the system.",
            ),
            "The golden set is steady, and so is the rate within each category.": (
                "The mix changed",
                "The same rates with other weights give another total.",
            ),
            "Last month's logged answers, judged again, now score lower.": (
                "The judge changed",
                "The messages and the answers are the same as before.",
            ),
        },
        why="Hold all but one thing still, and see whether the fall remains.",
        title="Three findings",
    ),
    "quiet_month": Choice(
        "The lesson's rule, on 300 messages a week, has raised no alarm for a month. What do you know?",
        right="A lasting fall of 15 points is very unlikely, but one of 5 points could have been missed.",
        wrong={
            "There is a 95% chance that nothing has changed.": "The 5% limits false alarms. It says nothing about missed ones.",
            "The router is right as often as it was.": "Small falls are missed, and so are mistakes that the judge shares.",
            "Nothing, since the threshold is too strict ever to be reached.": "It caught weeks 6, 9 and 10.",
        },
        why="Silence rules out only the changes that the rule has the power to see.",
        title="A quiet month",
    ),
}

ALARM_WEEKS = """
def alarm_weeks(p_values, looks):
    return [week for week, p in p_values.items() if p and p < 0.05 / week]
"""


def check_at_usual_mix(function: Any) -> None:
    expect(
        function,
        ({"easy": (9, 10), "hard": (45, 90)}, {"easy": 0.75, "hard": 0.25}),
        0.8,
        "Find each category's own rate, and weigh it by its usual share.",
    )
    expect(
        function,
        ({"hard": (1, 4), "easy": (6, 6)}, {"easy": 0.8, "hard": 0.2}),
        0.85,
        "Match the categories by name, not by their order.",
    )
    expect(
        function,
        ({"easy": (9, 10)}, {"easy": 0.75, "hard": 0.25}),
        None,
        "No hard message was sampled, so its rate is unknown, and so is the total.",
    )
    expect(
        function,
        ({"easy": (9, 10), "new": (0, 5)}, {"easy": 1}),
        0.9,
        "A category that has no usual share has no weight. Leave it out.",
    )


def check_alarm_weeks(function: Any) -> None:
    expect(
        function,
        ({1: 0.03, 2: 0.4, 3: 0.0005}, 52),
        [3],
        "Every week gets the same share of the 5%. Divide by the looks that are planned.",
    )
    expect(
        function,
        ({1: 0.01, 2: 0.02}, 4),
        [1],
        "Use `looks`: with four, the threshold is 0.0125.",
    )
    expect(
        function,
        ({1: 0.5, 2: 0.0}, 52),
        [2],
        "A p-value of 0 is the strongest evidence of all, yet `if p` takes it as false.",
    )
    expect(
        function,
        ({1: None, 2: 0.5}, 52),
        [1],
        "A week that was not measured is not known to be fine.",
    )


def week_11() -> tuple[dict[str, bool], dict[str, bool], dict[str, bool]]:
    """The verdicts, the labels of a random 60, and those of 60 that were sent back."""
    judge = Model("granite-3.3-2b")
    verdicts, right = {}, {}
    for row in Random("sample 11").sample(traffic.log(11), 300):
        second = route(judge, row["input"], examples=10).text.strip()
        verdicts[row["id"]] = row["team"] == second
        right[row["id"]] = row["team"] == traffic.right_team(row["input"])
    drawn = Random("labels 11").sample(list(verdicts), 60)
    sent_back = [i for i, verdict in verdicts.items() if not (verdict or right[i])]
    return verdicts, {i: right[i] for i in drawn}, dict.fromkeys(sent_back[:60], False)


def check_my_rate(found: Any) -> None:
    if not isinstance(found, Estimate):
        raise Wrong("Pass an estimate with its interval, as `ev.estimate_rate` gives.")
    verdicts, spot_check, review_queue = week_11()
    wanted = estimate_rate(verdicts, spot_check)
    if _is_same(found, wanted):
        return
    not_random = "The review queue holds only what was sent back, so its labels are no random sample. They drag the estimate down."
    mistakes = [
        (estimate_rate(verdicts, spot_check | review_queue), not_random),
        (wanted.judged, "That is how often the judge agrees. Bring in the labels."),
        (wanted.labels_alone, "That uses the labels alone. The verdicts narrow it."),
    ]
    for mistaken, reason in mistakes:
        if _is_same(found, mistaken):
            raise Wrong(f"Got `{found.mean:.2f}`. {reason}")
    raise Wrong(
        f"Got `{found.mean:.2f}`. Use all of `verdicts`, with the labels that are a random sample of them."
    )


def _is_same(first: Estimate, second: Estimate) -> bool:
    return math.isclose(first.low, second.low) and math.isclose(first.high, second.high)


EXERCISES = {
    "at_usual_mix": Exercise(
        check_at_usual_mix,
        [
            "Loop over `usual_shares`. For each name, `passes, total = counts[name]`.",
            "Add up `share * passes / total`, and return None at once if a name is not in `counts`.",
        ],
        "With the weights held still, a change in the total is a change within the categories.",
        title="Take the mix out",
    ),
    "alarm_weeks": Exercise(
        check_alarm_weeks,
        [
            "Add up 0.05/1 + 0.05/2 + 0.05/3. Is that still within the 5%?",
            "The threshold is `0.05 / looks`. Then test `p is None or p < threshold`.",
        ],
        "The shares now add up to 5%, and a monitor that has stopped measuring no longer looks like good news.",
        ALARM_WEEKS,
        title="An alert rule that overspends",
    ),
    "my_rate": Exercise(
        check_my_rate,
        [
            "Which of the two sets of labels could have held any of the 300 messages?",
            "Give `ev.estimate_rate` the verdicts and `spot_check`.",
        ],
        "The review queue is where to find new golden cases. Only the random labels can measure the rate.",
        title="Estimate week 11",
    ),
}
