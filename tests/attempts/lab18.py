import evallab as ev
from evallab.exercises.labs.lab18 import week_11

VERDICTS, SPOT_CHECK, REVIEW_QUEUE = week_11()


def weighted(counts, shares):
    return sum(shares.get(name, 0) * passes / n for name, (passes, n) in counts.items())


def by_position(counts, shares):
    pairs = zip(counts.values(), shares.values(), strict=False)
    return sum(share * passes / n for (passes, n), share in pairs)


def pooled(counts, shares):
    return sum(c[0] for c in counts.values()) / sum(c[1] for c in counts.values())


def alarm_if(test):
    return lambda p_values, looks: [w for w, p in p_values.items() if test(p, looks)]


WRONG = {
    "at_usual_mix": [
        (pooled, "usual share"),
        (by_position, "by name"),
        (weighted, "unknown"),
        (lambda c, s: weighted(c, s) if c.keys() == s.keys() else None, "no weight"),
    ],
    "alarm_weeks": [
        (alarm_if(lambda p, looks: p < 0.05), "same share"),
        (alarm_if(lambda p, looks: p < 0.05 / 52), "Use `looks`"),
        (alarm_if(lambda p, looks: p and p < 0.05 / looks), "strongest"),
        (alarm_if(lambda p, looks: p is not None and p < 0.05 / looks), "not measured"),
    ],
    "my_rate": [
        (0.45, "interval"),
        (ev.estimate_rate(VERDICTS, SPOT_CHECK | REVIEW_QUEUE), "no random sample"),
        (ev.stats.interval(VERDICTS.values()), "judge agrees"),
        (ev.stats.interval(SPOT_CHECK.values()), "labels alone"),
        (ev.stats.wilson(1, 2), "Use all"),
    ],
}
RIGHT = {
    "at_usual_mix": [
        lambda counts, shares: (
            weighted(counts, shares) if counts.keys() >= shares.keys() else None
        )
    ],
    "alarm_weeks": [alarm_if(lambda p, looks: (p or 0) * looks < 0.05)],
    "my_rate": [ev.estimate_rate(dict(reversed(VERDICTS.items())), SPOT_CHECK)],
}
