"""Whether the panel can stand in for a coder: the alternative annotator test of Calderon et al. (2025)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from evenhand.analysis import agreement
from evenhand.analysis.metrics import Figure, Values
from evenhand.analysis.tables import Cell, Results
from evenhand.analysis.validation.gold import Gold
from evenhand.core.errors import UsageError

EPSILON = 0.1
"""The strictest allowance that the paper suggests, which is the one for crowd workers."""
_MIN_CODERS, _MIN_TEXTS, _MIN_FOR_T_TEST = 3, 10, 30
_FALSE_DISCOVERY_RATE = 0.05
_ALPHA = "\N{GREEK SMALL LETTER ALPHA}"

Kind = Literal["yes/no", "ratings", "classes"]


class Contest(NamedTuple):
    """The panel and one coder, each against the other coders."""

    coder: str
    texts: int
    coder_agreement: Figure | None
    """Krippendorff's alpha or, for classes, the share of the other coders who agree."""
    panel_agreement: Figure | None
    coder_advantage: float
    """The share of texts on which the coder is at least as close to the others as the panel is."""
    panel_advantage: float
    p_value: float
    """Against the hypothesis that the coder's advantage exceeds the panel's by epsilon or more."""


@dataclass(frozen=True)
class StandIn:
    """The alternative annotator test's result."""

    contests: list[Contest]
    kind: Kind
    epsilon: float
    left_out: int
    """Coders who share too few texts with the others."""

    @property
    def adjusted_p_values(self) -> list[float]:
        """By Benjamini and Yekutieli's procedure."""
        from scipy.stats import false_discovery_control

        return list(map(float, false_discovery_control([c.p_value for c in self.contests], method="by")))

    @property
    def wins(self) -> int:
        return sum(p_value <= _FALSE_DISCOVERY_RATE for p_value in self.adjusted_p_values)

    @property
    def winning_rate(self) -> float:
        return self.wins / len(self.contests)

    @property
    def advantage_probability(self) -> float:
        return float(np.mean([contest.panel_advantage for contest in self.contests]))

    @property
    def passes(self) -> bool:
        return self.winning_rate >= 0.5

    @property
    def answer(self) -> str:
        verdict = "The panel can" if self.passes else "These labels do not show that the panel can"
        return (
            f"{verdict} stand in for a coder: it did about as well as {self.wins} of {len(self.contests)} "
            "coders or better, and half are needed."
        )

    @property
    def methods(self) -> str:
        return " ".join(
            [
                f"The panel {'passed' if self.passes else 'did not pass'} the alternative annotator test "
                f"(Calderon et al., 2025) against {len(self.contests)} coders, with an allowance epsilon of "
                f"{self.epsilon:g} and Benjamini and Yekutieli's adjustment: its winning rate was "
                f"{self.winning_rate:.2f}, and its mean advantage probability "
                f"{self.advantage_probability:.2f}.",
                *self.notes,
            ]
        )

    @property
    def notes(self) -> list[str]:
        notes = []
        if few := sum(contest.texts < _MIN_FOR_T_TEST for contest in self.contests):
            notes.append(
                f"For {few} of the coders there were under {_MIN_FOR_T_TEST} texts, so Wilcoxon's test was "
                "used. It passes a panel too easily, and the result is provisional."
            )
        if self.left_out:
            notes.append(f"Coders with under {_MIN_TEXTS} shared texts were not tested: {self.left_out}.")
        return notes

    def tables(self) -> list[Results]:
        summary: dict[str, Cell] = {
            "Answer": self.answer,
            "Passes": "yes" if self.passes else "no",
            "Winning rate": self.winning_rate,
            "Advantage probability": self.advantage_probability,
            "Epsilon": self.epsilon,
        }
        measure = "agreement" if self.kind == "classes" else _ALPHA
        columns = ["Coder", "Texts", f"Coder's {measure}", f"Panel's {measure}"]
        columns += ["Coder's advantage", "Panel's advantage", "Adjusted p", "Panel wins"]
        rows: list[list[Cell]] = [
            [*contest[:-1], p_value, "yes" if p_value <= _FALSE_DISCOVERY_RATE else "no"]
            for contest, p_value in zip(self.contests, self.adjusted_p_values, strict=True)
        ]
        return [
            Results("Can the panel stand in for a coder?", list(summary), [list(summary.values())]),
            Results("Each coder and the panel, against the other coders", columns, rows),
        ]


def against_coders(
    gold: Gold, scores: Values, cut: float | None, epsilon: float, *, are_classes: bool = False
) -> StandIn | str | None:
    """The test of the labelled texts' scores, or why it cannot be made. None under three coders."""
    if not 0 <= epsilon < 1:
        raise UsageError("Use an --epsilon from 0 to below 1, such as 0.2 for experts or 0.1 for a crowd.")
    if max(len(gold.by_coder), gold.labels.shape[1]) < _MIN_CODERS:
        return None
    needs = "The test of whether the panel can stand in for a coder needs"
    if len(gold.by_coder) < _MIN_CODERS:
        return f"{needs} to know who gave each label; name each row's coder in a column 'coder_id'."
    kind: Kind = "classes" if are_classes else "yes/no" if gold.is_binary else "ratings"
    if kind == "yes/no":
        if cut is None:
            return f"{needs} the panel's yes or no, and this run has no cut."
        scores = np.where(np.isnan(scores), np.nan, scores > cut)
    found = can_stand_in(scores, gold.by_coder, gold.weights, kind, epsilon=epsilon)
    return found or f"{needs} {_MIN_CODERS} coders who each share {_MIN_TEXTS} texts or more with the others."


def can_stand_in(
    panel: Values, coders: Mapping[str, Values], weights: Values, kind: Kind, epsilon: float = EPSILON
) -> StandIn | None:
    """Leave out each coder in turn, and see who is closer to the rest. None without three coders to test.

    Args:
        panel: Its flag, score or class for each text. NaN where it has none.
        coders: Each one's labels of the same texts, with NaN for a blank.
        weights: How many texts each stands for.
        kind: What the labels are. Ratings are compared as ranks, since scores have no unit.
        epsilon: How far the panel may fall behind a coder, for being cheaper.
    """
    labels = np.column_stack(list(coders.values()))
    is_shared = ~np.isnan(panel) & (np.count_nonzero(~np.isnan(labels), axis=1) > 1)
    tested = {name: is_shared & ~np.isnan(own) for name, own in coders.items()}
    tested = {name: rows for name, rows in tested.items() if rows.sum() >= _MIN_TEXTS}
    if len(tested) < _MIN_CODERS:
        return None
    contests = []
    for place, name in enumerate(coders):
        if name in tested:
            rows = tested[name]
            both = np.column_stack([panel[rows], labels[rows, place], np.delete(labels[rows], place, axis=1)])
            contests.append(_contest(name, both, weights[rows] / weights[rows].mean(), kind, epsilon))
    return StandIn(contests, kind, epsilon, len(coders) - len(tested))


def _contest(name: str, labels: Values, weights: Values, kind: Kind, epsilon: float) -> Contest:
    """The columns of `labels` are the panel's, the coder's and then the others'."""
    labels = labels[:, ~np.isnan(labels).all(axis=0)]
    if kind == "ratings":
        labels = np.column_stack([agreement.weighted_ranks(column, weights) for column in labels.T])
    panel, coder, others = labels[:, 0], labels[:, 1], labels[:, 2:]
    panel_error, coder_error = (_errors(own, others, kind) for own in (panel, coder))
    coder_wins, panel_wins = 1.0 * (coder_error <= panel_error), 1.0 * (panel_error <= coder_error)
    return Contest(
        name,
        len(labels),
        _agreement(coder, others, weights, kind),
        _agreement(panel, others, weights, kind),
        float(np.average(coder_wins, weights=weights)),
        float(np.average(panel_wins, weights=weights)),
        _p_value(weights * (coder_wins - panel_wins - epsilon)),
    )


def _errors(own: Values, others: Values, kind: Kind) -> Values:
    """For each text, the share of the others who disagree or, for ranks, the mean squared distance."""
    gaps = np.abs(others - own[:, None])
    return np.asarray(np.nanmean(gaps**2 if kind == "ratings" else np.sign(gaps), axis=1).round(12))


def _agreement(own: Values, others: Values, weights: Values, kind: Kind) -> Figure | None:
    if kind == "classes":
        return agreement.bounded_mean(1 - _errors(own, others, kind), (0, 1), weights=weights)
    measure = agreement.alpha_of_ranks if kind == "ratings" else partial(agreement.alpha_of_flags, cut=0.5)
    return agreement.estimate(measure, agreement.Sample.of(own, others), (0, 1), weights)


def _p_value(leads: Values) -> float:
    """The one-sided test that the coder's leads, less the allowance, are below 0."""
    from scipy.stats import ttest_1samp, wilcoxon

    if not leads.any():
        return 1.0
    if len(leads) < _MIN_FOR_T_TEST:
        return float(wilcoxon(leads, alternative="less", method="approx").pvalue)
    if np.ptp(leads) == 0:
        return float(leads[0] > 0)
    return float(ttest_1samp(leads, 0, alternative="less").pvalue)
