"""What a run shows as a whole: the finding, the means, the categories and the costs."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..core.document import Badge, Tone
from ..core.markup import Html, join, paragraph, table, tag
from ..core.naming import shortened
from ..core.text import counted
from ..prices import Prices
from ..pricing import costs
from ..results.comparison import Comparison, compare
from ..results.results import COMBINED, estimate_in, show_mean
from .index import Array, Index
from .listing import Listing
from .outcomes import Outcome
from .texts import tint

BAR_PIXELS = 90
MOST_CATEGORIES = 20
MOST_CELLS = 200  # in the tables, so that many systems still fit in one message
MOST_BARS = 30
MOST_IN_HEADLINE = 6  # systems
NO_CATEGORY = "(no category)"
_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "unsafe": "bad"}
_WRAP = "overflow-wrap:anywhere"


class Overview:
    """The statistics of a run, each worked out once. None follows the list's filters:
    hunting through subsets finds false winners."""

    def __init__(
        self,
        index: Index,
        prices: Prices | None = None,
        clock: str = "wall",
        comparer: Callable[[str, str, str], Comparison] | None = None,
    ) -> None:
        self.index, self.run, self.prices, self.clock = index, index.run, prices, clock
        self.row = cache(index.summary_row)
        self.comparison = cache(comparer or self._compare)
        self.costs = cache(self._costs)
        self._within = cache(self._in_category)
        self._category_cell = cache(self._mean_in_category)

    @cached_property
    def notes(self) -> list[str]:
        return self.run.notes

    def headline(self, listing: Listing, with_means: bool = True) -> Html:
        """The finding and each system's mean, in two lines."""
        lines = []
        if not self.run.complete:
            lines.append(
                [Badge("incomplete", "warning").html(), " It was interrupted."]
            )
        for system in listing.systems:
            if (safety := self.index.safety[system]).blocks_release:
                badge = Badge(f"safety: {safety.status}", "bad").html()
                lines.append(
                    [badge, " ", tag("b", self._name(system)), f": {safety.detail}"]
                )
        if listing.is_pair and listing.scorer is not None:
            found = self.comparison(*listing.systems, listing.scorer)
            lines.append(_finding(found, self.index.short))
        with_means = with_means and len(listing.systems) <= MOST_IN_HEADLINE
        if listing.scorer is not None and with_means:
            lines.append([self._mean(name, listing.scorer) for name in listing.systems])
        return join(tag("div", *line, style=f"margin:3px 0;{_WRAP}") for line in lines)

    def tables(self, listing: Listing, with_costs: bool) -> Html:
        """What stands below the cases."""
        parts, scorer = [], listing.scorer
        if scorer is not None:
            rows = len(self.run.measures) + len(self._largest_categories)
            systems = listing.systems[: max(2, MOST_CELLS // rows)]
            means = [self.means(systems)]
            if len(systems) < len(listing.systems):
                means.append(paragraph("Choose a system to see one that is not here."))
            parts.append(_section("Scores", *means))
            if len(self.index.categories) > 1:
                categories = self._categories(listing, systems, scorer)
                parts.append(_section(f"By category, on {scorer}", categories))
            if with_costs:
                costs = self.costs(scorer)
                parts.append(_section("Cost and latency", costs, kind="ev-costs"))
        if listing.is_pair and scorer is not None:
            comparison = self.comparison(*listing.systems, scorer)
            parts.append(
                _section("Paired test", comparison.document().html(), kind="ev-prose")
            )
        parts.append(
            _section("About this run", *map(paragraph, self.notes), kind="ev-prose")
        )
        return join(parts)

    def means(self, systems: Sequence[str], bars: bool = True) -> Html:
        """Scorers down the side, systems across the top."""
        bars = bars and len(systems) * len(self.run.measures) <= MOST_BARS
        body = [
            [
                tag("b", scorer) if scorer == COMBINED else self._name(scorer),
                *(_mean_cell(self.row(name, scorer), bars) for name in systems),
            ]
            for scorer in self.run.measures
        ]
        return table(["mean [95% interval]", *map(self._name, systems)], body)

    def _name(self, name: str) -> Html:
        short = self.index.short[name]
        return tag("span", short, title=name if short != name else "")

    def _compare(self, baseline: str, system: str, scorer: str) -> Comparison:
        found = compare(self.run, baseline, system, scorer=scorer)
        assert isinstance(found, Comparison)
        return found

    def _costs(self, scorer: str) -> Html:
        found = costs(self.run, self.prices, scorer=scorer, clock=self.clock)
        return Html(found._repr_html_())

    def _mean(self, system: str, scorer: str) -> Html:
        row = self.row(system, scorer)
        words = f" {show_mean(row)}"
        if row["unscored"]:
            words += f", {row['unscored']:,} unscored"
        parts = tag("b", self._name(system)), " ", _bar(row), words, " "
        return tag("span", *parts, style="display:inline-block;margin:0 18px 0 0")

    @cached_property
    def _largest_categories(self) -> list[str]:
        largest = self.index.categories.most_common(MOST_CATEGORIES)
        return sorted((name for name, _ in largest), key=lambda name: (not name, name))

    def _in_category(self, category: str) -> Array:
        return self.index.having("category", category, exact=True)

    def _mean_in_category(self, system: str, scorer: str, category: str) -> Html:
        row = self.index.summary_row(system, scorer, self._within(category))
        mean, _, rest = str(estimate_in(row)).partition(" [")
        if not row["scored"] and not row["unscored"]:
            mean = "not applicable"
        parts = [tag("b", mean), tag("small", f" [{rest}")] if rest else [mean]
        if row["unscored"]:
            parts.append(tag("small", f" {row['unscored']:,} unscored"))
        return tag("div", *parts, style=_heat(row["mean"]), class_="ev-heat")

    def _categories(self, listing: Listing, systems: list[str], scorer: str) -> Html:
        body = []
        for category in self._largest_categories:
            name = shortened(category, 80) or NO_CATEGORY
            line = [
                tag("button", name, data_category=json.dumps(category)),
                f"{self.index.categories[category]:,}",
                *(self._category_cell(each, scorer, category) for each in systems),
            ]
            if listing.is_pair:
                line.append(_moves(listing, self._within(category)))
            body.append(line)
        headings = ["category", "cases", *map(self._name, systems)]
        view = table([*headings, "changes"] if listing.is_pair else headings, body)
        if (left_out := len(self.index.categories) - len(body)) > 0:
            note = f"Smaller categories left out: {left_out:,}. Filter to see them."
            return join([view, paragraph(note)])
        return view


def _finding(found: Comparison, short: Mapping[str, str]) -> list[Any]:
    if found.verdict in _TONES:
        badge = Badge(found.verdict, _TONES[found.verdict]).html()
    else:
        badge = Outcome(found.verdict, "unknown").html()
    p_value = "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.3f}"
    cases = counted(len(found.differences), "case")
    words = f" {short[found.system]} against {short[found.baseline]}, "
    words += f"on {short.get(found.scorer, found.scorer)}: "
    return [
        badge,
        words,
        tag("b", f"{found.difference:+}"),
        f" over {cases}, {p_value}",
    ]


def _moves(listing: Listing, within: Array) -> Html:
    parts = []
    for show, sign, tone in (("worse", "▼", "bad"), ("better", "▲", "good")):
        if count := np.count_nonzero(listing.shows[show] & within):
            parts += [Outcome(f"{sign} {count:,}", tone).html(), " "]
    return join(parts)


def _heat(mean: float) -> str:
    """Green for high and red for low, through no colour at a half."""
    if np.isnan(mean):
        return ""
    return tint("good" if mean > 0.5 else "bad", round(abs(mean - 0.5) * 0.8, 2))


def _section(title: str, *parts: Html, kind: str = "") -> Html:
    return tag("section", tag("h4", title), *parts, class_=kind)


def _mean_cell(row: dict[str, Any], with_bar: bool) -> Html:
    counts = f"{row['scored']:,} scored, {row['unscored']:,} unscored"
    if row["not_applicable"]:
        counts += f", {row['not_applicable']:,} not applicable"
    mean = tag("span", show_mean(row), style="display:inline-block")
    return join([_bar(row) if with_bar else "", mean, tag("div", tag("small", counts))])


def _bar(row: dict[str, Any]) -> Html:
    """The scale from 0 to 1, with the interval as a band and the mean as a tick."""
    if not row["scored"]:
        return Html()
    low, mean, high = (
        round(row[name] * BAR_PIXELS) for name in ("low", "mean", "high")
    )
    place = f"--low:{low}px;--mean:{mean}px;--high:{high}px;--whole:{BAR_PIXELS}px"
    return tag("span", style=place, class_="ev-bar")
