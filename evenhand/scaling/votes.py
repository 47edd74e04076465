"""Votes as observations, and the habits of the referees that cast them.

A referee picks a best and a worst with a chance in proportion to the exponential of their difference.
"""

import numpy as np
from numpy.typing import NDArray

from evenhand.scaling.counts import outcomes
from evenhand.scaling.evidence import Evidence, Shrinkage
from evenhand.scaling.judgements import Floats, Judgements

USUAL_SHARPNESS = 2.0
_LOG_SHARPNESS = Shrinkage(np.log(USUAL_SHARPNESS), panel_sd=1.0, referee_sd=0.35)
_LEAN = Shrinkage(0.0, panel_sd=0.2, referee_sd=0.3)
_VALIDITY_SD = 0.15
_USUAL_SHARING = 0.7
_SHARPEST = 10.0
"""A flawless referee's sharpness would grow without end."""
_SOAKING = 2.5
"""Errors show only in close calls, which are what the fit follows most. Set by coverage in simulations."""
_BLUR = 0.7
"""A logit choice between uncertain values is like one between known values, by a less sharp referee."""


class Votes:
    """Votes as arrays with a row for each place in a tuple: the best first, and the worst last."""

    def __init__(self, judgements: Judgements) -> None:
        self.positions = np.ascontiguousarray((-outcomes(judgements)).argsort(axis=1).T)
        """Where each item stood when the tuple was shown."""
        self.items = np.take_along_axis(judgements.tuples.T, self.positions, axis=0)
        self.n_items = judgements.n_items
        self.seen = np.bincount(self.items.ravel(), minlength=self.n_items) > 0
        self.weights: Floats = np.ones(len(judgements))
        self._groups = judgements.tuple_numbers()
        self._company = np.bincount(self._groups)[self._groups]
        """For each vote, how many there are on its tuple."""

    @property
    def share_tuples(self) -> bool:
        return bool(self._company.max(initial=0) > 1)

    def discount(self, residuals: Floats, determined: float, doubt: float = 0.0) -> float:
        """Discount votes on one tuple by how far their errors go together, and return the largest change.

        Three copies of a vote then count as one, and three independent votes as three. A few tuples cannot
        show which it is, so `doubt` adds that many imagined ones, on which the votes mostly copy each other.
        """
        shared = self._company > 1
        residuals = np.take_along_axis(residuals[:, shared], self.items[:, shared].argsort(axis=0), axis=0)
        groups, sizes = self._groups[shared], self._company[shared]
        means = np.array([np.bincount(groups, place)[groups] for place in residuals]) / sizes
        tuples = np.sum(1 / sizes)
        within = np.sum((residuals - means) ** 2) / (len(groups) - tuples)
        # The fit has soaked up part of what the votes on a tuple have in common.
        soaked = min(determined / ((self._groups.max() + 1) * (len(self.items) - 1)), 0.9)
        between = np.sum(means**2) / tuples / (1 - soaked)
        correlation = max(between - within, 0) / (between + (len(groups) / tuples - 1) * within + 1e-12)
        correlation += (_USUAL_SHARING - correlation) * doubt / (doubt + tuples)
        before, self.weights = self.weights, 1 / (1 + (self._company - 1) * correlation)
        return float(np.abs(self.weights - before).max())


class PanelVotes(Votes):
    """Votes by referees who each have a sharpness, and a lean to each position for either pick.

    A model tends to make the same mistake about a text every time, so votes observe the referee's own view
    of an item. Its validity is the correlation of those views with the items' values, which only other
    referees can show. Without it, a referee that is consistent and wrong would outweigh all the rest.
    """

    def __init__(self, judgements: Judgements) -> None:
        super().__init__(judgements)
        self.referees = judgements.referees
        self.counts = np.bincount(self.referees)
        self.sharpness: Floats = np.full(len(self.counts), USUAL_SHARPNESS)
        self._leans: Floats = np.zeros((2, len(self.counts), len(self.items)))
        self._cells: NDArray[np.int64] = self.referees * len(self.items) + self.positions
        self._own = Evidence.none(self.items.shape)
        self.validity: Floats = np.ones(len(self.counts))
        views, self._views = np.unique(self.referees * self.n_items + self.items, return_inverse=True)
        self._viewers, self._viewed = np.divmod(views, self.n_items)
        self._means: Floats = np.zeros(len(views))
        self._of_views = self._of_values = Evidence.none(len(views))
        """For each view, what its votes say of it, and what that says of the item's value."""

    @property
    def spread(self) -> float:
        """The panel's sharpness, to which each referee adds by how much its votes say."""
        if not len(self.referees):
            return USUAL_SHARPNESS
        return float(np.average(self.sharpness, weights=self.counts * self.sharpness))

    @property
    def information(self) -> Floats:
        """How much one vote of each referee says about the items' values. NaN for one that cast none."""
        total = np.bincount(self._viewers, self._of_values.precision, len(self.counts))
        return np.asarray(total / np.where(self.counts, self.counts, np.nan))

    def evidence(self) -> Evidence:
        return self._of_values.by_item(self._viewed, self.n_items)

    def update(self, belief: Evidence) -> None:
        """Weigh each referee's views against the other evidence, and its votes against its views."""
        mean, variance = belief.without(self._of_values, self._viewed, least=0.0)
        if np.count_nonzero(self.counts) > 1:
            self._update_validity(mean, variance)
        validity = self.validity[self._viewers]
        precision = 1 / (1 - validity**2 * (1 - variance))
        views = Evidence(precision, precision * validity * mean).plus(self._of_views)
        self._update_votes(views)
        self._means = views.mean
        self._of_views = self._own.by_item(self._views, len(precision), self.weights)
        passed = validity / (1 + (1 - validity**2) * self._of_views.precision)
        self._of_values = Evidence(
            passed * validity * self._of_views.precision, passed * self._of_views.shift
        )

    def discount_shared_errors(self, determined: float) -> None:
        if self.share_tuples:
            chances = self._chances(self.sharpness[self.referees] * self._means[self._views])
            self.discount(_residuals(*chances), _SOAKING * determined, doubt=10)

    def _update_validity(self, mean: Floats, variance: Floats) -> None:
        """One step of Fisher scoring, by how well the other evidence foretells each referee's views."""
        validity, (precision, shift) = self.validity[self._viewers], self._of_views
        share = 1 / (1 + precision * (1 - validity**2 * (1 - variance)))
        weight, surprise = share * precision, share * (shift - precision * validity * mean)
        narrowing = validity * (1 - variance)
        slope, information = (
            np.bincount(self._viewers, each, len(self.counts))
            for each in (
                surprise * mean + narrowing * (weight - surprise**2),
                weight * mean**2 + 2 * (narrowing * weight) ** 2,
            )
        )
        step = (slope + (1 - self.validity) / _VALIDITY_SD**2) / (information + _VALIDITY_SD**-2)
        self.validity = np.clip(self.validity + np.clip(step / 2, -0.1, 0.1), 0, 1)

    def _update_votes(self, views: Evidence) -> None:
        mean, variance = views.without(self._own, self._views)
        sharpness = self.sharpness[self.referees]
        softening = 1 / (1 + _BLUR * sharpness**2 * variance.mean(axis=0))
        slope = sharpness * np.sqrt(softening)
        strengths = slope * mean
        best, worst = self._chances(strengths)
        residuals = _residuals(best, worst)
        curvature = best + worst - (best - worst) ** 2
        self._own = self._own.updated(mean, variance, slope * residuals, slope**2 * curvature)
        # The two picks go together a little. Doubling allows for that, and only slows the steps.
        information = 2 * (_variance(strengths, best) + _variance(strengths, worst))
        log_sharpness = _LOG_SHARPNESS.step(
            np.log(self.sharpness),
            self._by_referee(softening * np.einsum("ij,ij->j", residuals, strengths)),
            self._by_referee(softening**2 * information),
        )
        self.sharpness = np.minimum(np.exp(log_sharpness), _SHARPEST)
        self._update_leans(0, self._cells, best, self._cells[0])
        self._update_leans(1, self._cells, worst, self._cells[-1])

    def _chances(self, strengths: Floats) -> tuple[Floats, Floats]:
        up = np.exp(strengths + self._leans[0].ravel()[self._cells])
        down = np.exp(self._leans[1].ravel()[self._cells] - strengths)
        others = 1 - np.eye(len(up))  # Subtracting an item from the sum of all would lose the small ones.
        best, worst = up * (others @ down), down * (others @ up)
        total = best.sum(axis=0)
        return best / total, worst / total

    def _update_leans(
        self, pick: int, cells: NDArray[np.int64], chances: Floats, picked: NDArray[np.int64]
    ) -> None:
        shape, size = self._leans[pick].shape, self._leans[pick].size
        expected = np.bincount(cells.ravel(), chances.ravel(), size).reshape(shape).astype(float)
        observed = np.bincount(picked, minlength=size).reshape(shape)
        # The expected count is at least the information, so the step never overshoots.
        self._leans[pick] = _LEAN.step(self._leans[pick], observed - expected, expected)

    def _by_referee(self, values: Floats) -> Floats:
        return np.bincount(self.referees, values, len(self.counts)).astype(float)


def _residuals(best: Floats, worst: Floats) -> Floats:
    residuals = worst - best
    residuals[0] += 1
    residuals[-1] -= 1
    return residuals


def _variance(values: Floats, chances: Floats) -> Floats:
    weighted = chances * values
    return np.asarray(np.einsum("ij,ij->j", weighted, values) - weighted.sum(axis=0) ** 2)
