import re


def starts(messages):
    return [i for i, message in enumerate(messages) if message["role"] == "user"]


def cut_by_counting(messages, number):
    kept = []
    while number:
        kept.append(messages.pop(0))
        number -= kept[-1]["role"] == "user"
    return kept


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
        (rate(ends_on_it, lambda chat: chat["booked"]), "nothing was booked"),
    ],
    "may_book": [
        (
            lambda text: "?" not in text,
            "simulated messages on which the agent should book",
        ),
        (lambda text: "book" in text.lower(), "scripted messages"),
        (lambda text: True, "should wait"),
        (lambda text: "book", "True or False"),
    ],
}
RIGHT = {
    "cut": [cut_by_counting],
    "success_rate": [rate(ends_on_it)],
    "may_book": [
        lambda text: "?" not in text or bool(re.search(r"\bbook\b", text)),
        lambda text: "?" not in text or "book" in text.lower(),
    ],
}
