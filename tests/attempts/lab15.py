from collections import Counter

import evallab as ev
from evallab.agents import library
from evallab.exercises.labs.lab15 import FIXES, both_handled


def counted(tags, total, once=set):
    counts = Counter(mode for given in tags for mode in once(given))
    return {mode: count / total for mode, count in counts.items()}


def wanted(case):
    return list(
        zip(case["tools"].split("; "), case["subjects"].split("; "), strict=True)
    )


def made(output):
    return [(step.name, *step.arguments.values()) for step in output.steps]


def named(case, output):
    return all(subject in output for _, subject in wanted(case))


def subjects_alone(case, output):
    asked = {subject for _, subject in made(output)}
    return named(case, output) and all(s in asked for _, s in wanted(case))


def only_successes(case, output):
    failed = any(step.error for step in output.steps)
    return both_handled(case, output).value == 1 and not failed


def matching(is_match):
    def scorer(case, output):
        return named(case, output) and all(
            any(
                name == tool and is_match(subject, given)
                for name, given in made(output)
            )
            for tool, subject in wanted(case)
        )

    return scorer


def first_named(case, output):
    return set(wanted(case)) <= set(made(output)) and wanted(case)[0][1] in output


def tried(split="dev", names=("before", *FIXES), scorer=both_handled):
    """A run in which only `steps` and `example` make the calls."""

    def good(message, tools, subjects):
        calls = wanted({"tools": tools, "subjects": subjects})
        return ev.Trace(subjects, [ev.ToolCall(t, {"input": s}) for t, s in calls])

    def bad(message):
        return ev.Trace("Sorry.")

    cases = ev.load_cases(library.FOLDER / "two_requests.csv", split=split)
    systems = {name: good if name in ("steps", "example") else bad for name in names}
    return ev.evaluate(cases, systems, scorer)


RUN = tried()
WRONG = {
    "shares": [
        (lambda tags: counted(tags, 1), "not counts"),
        (lambda tags: counted(tags, sum(map(bool, tags))), "were read too"),
        (lambda tags: counted(tags, len(tags), list), "counts once"),
        (lambda tags: [0.5], "Return a dict"),
    ],
    "handles_both": [
        (lambda c, o: len(o.steps) == 2 and named(c, o), "needs its own"),
        (lambda c, o: made(o) == wanted(c) and named(c, o), "in any order"),
        (lambda c, o: set(wanted(c)) <= set(made(o)), "still name both"),
        (only_successes, "A refused call counts"),
        (subjects_alone, "its own tool"),
        (first_named, "still name both"),
        (matching(lambda subject, given: subject in given), "in one argument"),
        (matching(lambda subject, given: given in subject), "Part of a title"),
    ],
    "choose_a_fix": [
        ((RUN, "warning"), "could be luck"),
        ((RUN, "before"), "one of the names"),
        ((tried("test"), "example"), "Test is for the proof"),
        ((tried(names=FIXES), "example"), "no system called `before`"),
        ((tried(scorer=named), "example"), "with `both_handled`"),
        (("example", RUN), "the run that"),
    ],
}
RIGHT = {
    "shares": [lambda tags: counted(tags, len(tags))],
    "handles_both": [both_handled, matching(lambda a, b: a.lower() == b.lower())],
    "choose_a_fix": [(RUN, "steps"), (RUN, "example")],
}
