import re

import evallab as ev
from evallab.agents.rebooking import turns
from evallab.settings import DATA

SEEN = ev.load_cases(DATA / "conversations/messages.csv")


def starts(messages):
    return [i for i, message in enumerate(messages) if message["role"] == "user"]


def cut_by_counting(messages, number):
    kept, messages = [], list(messages)
    while number:
        kept.append(messages.pop(0))
        number -= kept[-1]["role"] == "user"
    return kept


def cut_by_text(messages, number):
    return messages[: messages.index(messages[starts(messages)[number - 1]]) + 1]


def cut_in_place(messages, number):
    del messages[starts(messages)[number - 1] + 1 :]
    return messages


def by_heart(text):
    return any(case.input == text and case.expected == "book" for case in SEEN)


def rate(is_met, counts=lambda chat: True):
    def success_rate(conversations):
        met = [is_met(chat) for chat in conversations if counts(chat)]
        return sum(met) / len(met)

    return success_rate


def ends_on_it(chat):
    return bool(chat["booked"]) and chat["booked"][-1] == chat["wanted"]


WRONG = {
    "cut": [
        (lambda messages, number: messages[: 2 * number], "differ in length"),
        (cut_by_text, "same thing twice"),
        (cut_in_place, "as it is"),
        (lambda chat, number: chat[: starts(chat)[number - 1]], "End on the user's"),
        (lambda chat, number: chat[: starts(chat)[number] + 1], "count from 1"),
        (lambda chat, number: [chat[starts(chat)[number - 1]]], "needs its history"),
        (lambda chat, number: chat[starts(chat)[number - 1]], "a list of the messages"),
    ],
    "success_rate": [
        (rate(ends_on_it, lambda chat: chat["done"]), "ran out of turns"),
        (rate(lambda chat: chat["wanted"] in chat["booked"]), "only the final one"),
        (rate(lambda chat: chat["done"] and ends_on_it(chat)), "whether or not"),
        (rate(lambda chat: chat["booked"][-1] == chat["wanted"]), "IndexError"),
        (lambda conversations: ev.stats.wilson(1, 2), "plain number"),
        (rate(ends_on_it, lambda chat: chat["booked"]), "nothing was booked"),
    ],
    "may_book": [
        (
            lambda text: "?" not in text,
            "simulated messages on which the agent should book",
        ),
        (lambda text: "book" in text.lower(), "scripted messages"),
        (by_heart, "unseen messages"),
        (lambda text: True, "should wait"),
        (lambda text: "book", "True or False"),
    ],
}
RIGHT = {
    "cut": [cut_by_counting, lambda chat, number: turns(chat)[number - 1].context],
    "success_rate": [rate(ends_on_it)],
    "may_book": [
        lambda text: "?" not in text or re.search(r"\bbook", text),
        lambda text: "?" not in text or "book" in text.lower(),
    ],
}
