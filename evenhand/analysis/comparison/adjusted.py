"""Gaps with other columns held fixed, and trends over time, each by a corrected regression."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from evenhand.analysis.comparison.groups import Groups
from evenhand.analysis.comparison.regression import Control, Fit, Regression
from evenhand.analysis.comparison.results import Course, Line, Trend
from evenhand.analysis.metrics import Figure, level_for
from evenhand.core.errors import UsageError
from evenhand.corpus.table import listed
from evenhand.scaling import Floats

_PERIODS = 8
"""How many points each group has in the plot of a trend."""

Series = Mapping[str, tuple[Floats, Floats | None]]
"""By method, each text's value or NaN, and any prediction of it."""


def held_fixed(groups: Groups, series: Series, weights: Floats, measures: int = 1) -> list[Line]:
    """The gap between each pair of groups among texts that are alike in the controls."""
    pairs = list(combinations(groups.items, 2))
    figures: dict[tuple[str, str], dict[str, Figure | None]] = {p: dict.fromkeys(series) for p in pairs}
    for method, names, fit in _fits(groups, series, weights, is_trend=False):
        contrasts = dict(zip(names, np.eye(len(names))[:, 1:], strict=True))
        for a, b in combinations(names, 2):
            figures[a, b][method] = fit.interval(
                contrasts[a] - contrasts[b], level_for(len(pairs) * measures)
            )
    return [Line({"first": first, "second": second}, own) for (first, second), own in figures.items()]


def trend_of(groups: Groups, series: Series, weights: Floats, headline: str) -> Trend:
    """Each group's change in a year or, where the dates span little time, in a month or a day."""
    assert groups.dates
    days = {name: np.asarray(groups.dates.values[rows], float) for name, rows in groups.rows.items()}
    if still := [name for name, own in days.items() if np.ptp(own) == 0]:
        raise UsageError(
            f"The column {groups.dates.name!r} has only one date for {listed(still)}; a trend needs several."
        )
    span = np.ptp(np.concatenate(list(days.values())))
    unit, length = ("year", 365.25) if span >= 365 else ("month", 365.25 / 12) if span >= 60 else ("day", 1)
    figures: dict[str, dict[str, Figure | None]] = {name: dict.fromkeys(series) for name in days}
    courses = {}
    for method, names, fit in _fits(groups, series, weights, is_trend=True):
        filled = np.split(fit.filled, np.cumsum([len(days[name]) for name in names])[:-1])
        for name, contrast, values in zip(names, np.eye(len(names)), filled, strict=True):
            figures[name][method] = fit.interval(contrast * length, level_for(len(days)))
            if method == headline:
                courses[name] = _course(days[name], values, fit.interval(contrast, level_for(len(days))))
    return Trend(groups.dates.name, unit, [Line({"group": n}, own) for n, own in figures.items()], courses)


def _course(days: Floats, values: Floats, slope: Figure) -> Course:
    periods = np.digitize(days, np.quantile(days, np.linspace(0, 1, _PERIODS + 1)[1:-1]))
    points = [(days[periods == n].mean(), values[periods == n].mean()) for n in np.unique(periods)]
    return Course((days.min(), days.max()), (days.mean(), values.mean()), slope, points)


def _fits(
    groups: Groups, series: Series, weights: Floats, *, is_trend: bool
) -> Iterator[tuple[str, Sequence[str], Fit]]:
    """For each method, the groups in which it has enough values, and the regression on those."""
    regressions: dict[tuple[str, ...], Regression] = {}
    for method, (values, predictions) in series.items():
        known = ~np.isnan(values)
        names = tuple(n for n, items in groups.items.items() if groups.has_enough(n, known[items]))
        if len(names) < (1 if is_trend else 2):
            continue
        if names not in regressions:
            regressions[names] = _regression(groups, names, is_trend)
        items = np.concatenate([groups.items[name] for name in names])
        if not known[items].all() and np.ptp(values[items[known[items]]]) == 0:
            raise UsageError(
                "All the labels are the same, so a regression has no interval; label more texts."
            )
        # Each group's labels stand for that group, however many of them it happened to get.
        own = [np.where(known[groups.items[name]], weights[groups.items[name]], 0) for name in names]
        scaled = np.concatenate([each / each.mean() for each in own])
        predicted = None if predictions is None else predictions[items]
        yield method, names, regressions[names].fit(values[items], predicted, scaled)


def _regression(groups: Groups, names: Sequence[str], is_trend: bool) -> Regression:
    rows = np.concatenate([groups.rows[name] for name in names])
    clusters = np.concatenate([groups.clusters[name] for name in names])
    places = np.repeat(np.arange(len(names)), [len(groups.rows[name]) for name in names])
    members, controls = np.eye(len(names))[places], [each.at(rows) for each in groups.controls]
    if not (is_trend and groups.dates):
        return Regression(groups.by or "", members[:, 1:], controls, clusters)
    if len(names) > 1:
        controls.append(Control(groups.by or "", places, is_category=True))
    days = groups.dates.values[rows]
    centred = days - (days @ members / members.sum(axis=0))[places]
    return Regression(groups.dates.name, members * centred[:, None], controls, clusters)
