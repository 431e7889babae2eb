"""Read numbers as people and models write them, and never a piece of one."""

import re
import unicodedata
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

from .number_words import WORDED, value_of_words

LONGEST = 200  # characters: anything longer is not read as a number

_SCALES = {
    **{"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "crore": 10**7},
    **dict.fromkeys(["million", "mio", "mln", "mn"], 10**6),
    **dict.fromkeys(["billion", "mrd", "bn"], 10**9),
    **{"trillion": 10**12, "quadrillion": 10**15},
}
_SHORT_SCALES = {
    **{"k": 10**3, "百": 100, "千": 10**3},
    **{"万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8},
}
# 5m is a length, but $5m is a sum.
_MONEY_SCALES = {"m": 10**6, "mm": 10**6, "b": 10**9, "t": 10**12}
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_SIGNS = str.maketrans("−–‒’٫٬⁄", "---'.,/") | {ord("—"): " - "}
_BULLET = re.compile(r"^ *- ", re.MULTILINE)
# From typeset and LaTeX forms to plain ones, in this order.
_PLAINER = [
    (r"\{([,.])\}", r"\1"),
    (r"(?<=\d)\\[,; ](?=\d{3}(?!\d))", "'"),
    (r"\\!|\\left|\\right|\\(?=[$%])|\^\{?\\circ\}?", ""),
    (r"\\(?:text|textbf|mathrm|mathbf|mbox|boxed)\{([^{}]*)\}", r" \1 "),
    (
        r"(-?) ?\\[dt]?frac ?(?:\{(-?[\d.]+)\}|(\d)) ?(?:\{([\d.]+)\}|(\d))",
        r" \1\2\3/\4\5",
    ),
    (r"\\times|\\cdot", "×"),
    (r"\\div", "÷"),
    (r"\\pm", "±"),
    (r"\^\{([-+]?\d+)\}", r"^\1"),
    (r"\\[,;: ()\[\]]|\*\*(?!(?<=\d\*\*)\d)", " "),
    (r"(?i)\b(?:usd|eur|gbp|inr|rs\.?) ?(?=\d)", "$"),
    (r"(?<=\D )\[\d{1,2}\](?=[.\s]|$)|(?<=\d )\[\d{1,2}\]", ""),  # a citation
    (r"(?<=\d) and a half\b", " 1/2"),
    (r"(?<=\d) and (?=\d/\d)", " "),
    (r"[ \t]+", " "),
]
_DIGITS = r"""(?: [1-9]\d{0,2}(?:\ \d{3})+(?![\d/])(?:[.,]\d+)?
                | \d+(?:[.,'_]\d+)* | (?<![.\w])\.\d+ )"""
_NUMBER = rf"""
    (?P<sign> (?<![\w)%])- | \b(?:minus|negative)\ )?
    (?P<money> [$€£¥₹]\ ? )? (?P<late_sign> (?<=[$€£¥₹])- )?
    (?<![a-z\d^]) (?<![a-z]-) (?<!\^-)
    (?: (?:(?P<whole>\d+)\ )? (?P<top>{_DIGITS})\ ?/\ ?(?P<bottom>{_DIGITS})
      | (?P<digits>{_DIGITS}) )
    (?: (?:e|\ ?[×x*]\ ?10\^) (?P<exponent>[-+]?\d{{1,3}})(?!\d)
      | \^ (?P<power>-?\d{{1,2}})(?!\d) )?
    (?P<scale> [ -]?(?:{"|".join(_SCALES)})s?\b | [百千万萬亿億]
             | (?(money) \ ?(?:mm|[kmbt])(?![\w-]) | [kmb]\b ) )?
    (?P<percent> \ ?(?:%|per\ ?cent\b) )?
"""
_SYMBOL = r"\\(?:sqrt|[dt]?frac|pi|log|ln|sin|cos|tan|infty|overline|binom)(?![a-z])|[√π∞]|\bsqrt\b|\bpi\b"
_FLAGS = re.VERBOSE | re.IGNORECASE
_TERM = re.compile(rf"{_NUMBER} | (?P<symbol>{_SYMBOL})", _FLAGS)
# What makes one whole of the terms on its two sides: 3 + 5, 3:45, 5 ft 3, 2\sqrt{3}.
_JOINS = re.compile(
    r"""[a-z]?[ (){}]*(?:[-+×*÷/^±]|\*\*|\ x\ |\ (?:out\ of|plus|minus|times)\ )[ ({]*
      | [:x~] | [(){}]* | \ ?(?:h|hrs?|hours?|min|minutes?|ft|feet|foot|'|lbs?)\ ?(?:and\ )?
    """,
    _FLAGS,
)
_BEFORE_CENTS = re.compile(r" (?:(?:dollar|euro)s? )?(?:and )?")  # $3 and 50 cents
_SUM_BEFORE = re.compile(r"(?<![a-z'])[a-z] ?[-+×*/^] ?\Z")  # the 2 of x + 2
_SUM_AFTER = re.compile(r"[a-z]? ?[+×^] ?[a-z(]|\^|[inyz]\b")
# With these beside it, a number may not be the value that is meant. A dash and a space
# may be a minus sign, but not after a label, as in "Total - 5".
_UNSURE_BEFORE = re.compile(
    r"""(?: (?<![a-z]{3}\ )-\  | \b(?:are|was|equals?|gets?|gives?)\ -[ ]
          | (?<![-=\w])[<>]=?\ ? | [≤≥≠±]\ ? | \b(?:log|ln|exp)\ ?\(?
          | \b(?: (?:more|less|fewer|greater)\ than | at\ (?:least|most) | over | under
                | (?:half|root)\ of ) [ ]
          | (?:not|n't)\ (?:be\ |equal\ (?:to\ )?)?
        ) \Z""",
    _FLAGS,
)
_UNSURE_AFTER = re.compile(
    r"""\+ | ‰ | \ (?: or\ (?:more|less|fewer) | at\ (?:least|most) | below\ zero
                     | squared | cubed | and\ a\ (?:third|quarter)
                     | (?:third|fifth|tenth|hundredth|thousandth)s )\b""",
    _FLAGS,
)
# Unlike 3/16 and 15/16, these are seldom fractions: 24/7, 120/80, 3/16/2024.
_PAIR = re.compile(r"\D?(?:\d{2,} ?/ ?(?!(?:16|32|64)\b)|\d+/\d+/)")


@dataclass(frozen=True)
class Number:
    """A number in a text. It has no `value` if it is a sum, a range, a date or such."""

    written: str
    start: int
    end: int
    value: Fraction | None
    others: tuple[Fraction, ...] = ()  # less likely readings, as 1.234 is for 1,234
    is_percent: bool = False
    is_unsure: bool = False  # as in "at least 5" or "- 5", so it can fail but not pass


def plain_math(text: str) -> str:
    """The text with its LaTeX, raised digits and signs such as ½ spelled plainly."""
    if not text.isascii():
        text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda m: "^" + m[0].translate(_RAISED), text)
        text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)
        text = re.sub(r"(?<=\d)[\xa0\u2009\u202f](?=\d{3}(?!\d))", "'", text)
        text = unicodedata.normalize("NFKC", text.replace("，", ", ")).translate(_SIGNS)
    if len(_BULLET.findall(text)) > 1:  # a list, so these are not minus signs
        text = _BULLET.sub("• ", text)
    for pattern, replacement in _PLAINER:
        text = re.sub(pattern, replacement, text)
    return text


def numbers_in(text: str) -> list[Number]:
    """The numbers written in digits, in a text that has been through `plain_math`."""
    groups: list[list[re.Match[str]]] = []
    for term in _TERM.finditer(text):
        if groups and _are_joined(text, groups[-1][-1], term):
            groups[-1].append(term)
        else:
            groups.append([term])
    return [_number(text, group) for group in groups]


def worded_numbers_in(text: str, start: int = 0) -> list[Number]:
    """The numbers written in English words, such as `twenty-one`."""
    return [
        _in_context(text, Number(found[0], *found.span(), value_of_words(found[0])))
        for found in WORDED.finditer(text, start)
    ]


@lru_cache(maxsize=1024)  # a model that loops says the same thing many times
def cuts_a_number(before: str, piece: str, after: str) -> bool:
    """Whether a piece of a text holds part of another number, as 8 is of 8 million."""
    text, start, end = before + piece + after, len(before), len(before + piece)
    for pattern in _TERM, WORDED:
        for whole in pattern.finditer(text) if pattern.search(piece) else ():
            left, right = whole.span()
            if (left < start < right or left < end < right) and not _PAIR.match(
                text, left
            ):
                part = pattern.search(text[max(left, start) : min(right, end)])
                values = {_value(whole), part and _value(part)}
                if len(values) == 2 and None not in values:
                    return True
    return False


def _value(term: re.Match[str]) -> Fraction | None:
    """Of one number by itself, even in a sum or a range. "Million" alone is a word."""
    if term.re is WORDED:
        return None if term[0] in _SCALES else value_of_words(term[0])
    if term["symbol"] or len(term[0]) > LONGEST:
        return None
    return next(iter(_readings(term)), None)


def _in_context(text: str, number: Number) -> Number:
    before = _UNSURE_BEFORE.search(text, max(number.start - 16, 0), number.start)
    after = _UNSURE_AFTER.match(text, number.end)
    if not (before or after):
        return number
    start = before.start() if before else number.start
    end = after.end() if after else number.end
    return replace(number, written=text[start:end], is_unsure=True)


def _are_joined(text: str, left: re.Match[str], right: re.Match[str]) -> bool:
    between = text[left.end() : right.start()]
    if between == " " and any(
        [left["symbol"], left["scale"], right["symbol"], right["sign"]]
    ):
        return True
    if text.startswith(" cents", right.end()) and _BEFORE_CENTS.fullmatch(between):
        return True
    return len(between) < 16 and bool(_JOINS.fullmatch(between))


def _number(text: str, terms: list[re.Match[str]]) -> Number:
    term, start, end = terms[0], terms[0].start(), terms[-1].end()
    written = text[start:end]
    is_in_sum = _SUM_BEFORE.search(text, max(start - 4, 0), start) or _SUM_AFTER.match(
        text, end
    )
    if len(terms) > 1 or term["symbol"] or is_in_sum or len(written) > LONGEST:
        return Number(written, start, end, None)
    value, *others = _readings(term) or [None]
    likely = tuple(other for other in others if other is not None)
    number = Number(written, start, end, value, likely, bool(term["percent"]))
    return _in_context(text, number)


def _readings(term: re.Match[str]) -> list[Fraction | None]:
    """What one term may mean, the likeliest first."""
    if term["digits"]:
        values = _digit_readings(term["digits"])
    else:
        top, bottom = _digit_readings(term["top"]), _digit_readings(term["bottom"])
        if not top or not bottom or not bottom[0]:
            return []
        values = [int(term["whole"] or 0) + top[0] / bottom[0]]
    if term["exponent"]:
        values = [value * Fraction(10) ** int(term["exponent"]) for value in values]
    if term["power"]:
        values = [value ** int(term["power"]) for value in values[:1] if value]
    scales = _SCALES | _SHORT_SCALES | (_MONEY_SCALES if term["money"] else {})
    unit = (term["scale"] or "").strip(" -")
    if factor := scales.get(unit.lower().removesuffix("s")):
        # The question may have asked for the answer in millions.
        values = [value * factor for value in values] + values[:1]
    elif unit in ("M", "B"):
        values += [value * _MONEY_SCALES[unit.lower()] for value in values[:1]]
    sign = -1 if term["sign"] or term["late_sign"] else 1
    return [sign * value for value in values]


def _digit_readings(digits: str) -> list[Fraction]:
    """Tell the marks that group thousands from the one that starts the decimals."""
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):  # 1,234 or 1.234
        whole = Fraction(re.sub(r"\D", "", digits))
        if digits.endswith(",000"):  # nobody writes eight so
            return [whole]
        return [whole, whole / 1000] if "," in digits else [whole / 1000, whole]
    if re.fullmatch(r"\d*[.,]?\d+", digits):
        return [Fraction(digits.replace(",", "."))]
    grouped = re.fullmatch(
        # Pairs of digits are for India's 1,23,456.
        r"([1-9]\d{0,2}([ ,.'_])(?:(?:\d{3}\2)*|(?:\d\d,)+)\d{3})(?:(?!\2)[.,](\d+))?",
        digits,
    )
    if not grouped:  # a version, a date or a list
        return []
    value = Fraction(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    if grouped[2] == " " and not grouped[3]:  # it may be two numbers, side by side
        return [value, Fraction(digits.rpartition(" ")[2])]
    return [value]
