"""Maximum-likelihood scores.

Each item has a latent strength. A referee picks the best of a tuple with probability proportional to
exp(strength), then the worst of the rest in proportion to exp(-strength). A Gaussian prior keeps an item
that always wins finite. Its spread, which says how sharp the referees are, is estimated from the votes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from evenhand.scaling.judgements import Floats, Judgements
from evenhand.scaling.votes import Votes

_PASSES = 12
_NARROWEST, _WIDEST = 0.05, 8.0
"""Pure noise would drive the spread to 0, and a flawless referee to infinity."""


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """The fitted strengths of the items, in logits, with NaN for an item that has no vote."""

    strengths: Floats
    errors: Floats
    spread: float
    tuple_size: int

    @property
    def reliability(self) -> float:
        """The share of the variation between items that the votes have pinned down."""
        if np.isnan(self.errors).all():
            return np.nan
        known = np.nanvar(self.strengths)
        return float(known / (known + np.nanmean(self.errors**2)))

    def scores(self) -> tuple[Floats, Floats]:
        """Scores and their standard errors, on the scale of counts.

        A score is the count score that the item would reach in endless tuples of typical company.
        """
        grid = np.linspace(-1, 1, 401) * (5 * self.spread + 5)
        nodes, weights = np.polynomial.hermite_e.hermegauss(9)
        drawn = self.strengths[:, None] + np.nan_to_num(self.errors)[:, None] * nodes
        draws = np.interp(drawn, grid, self.expected_counts(grid))
        scores = np.average(draws, axis=1, weights=weights)
        errors = np.sqrt(np.average((draws - scores[:, None]) ** 2, axis=1, weights=weights))
        return scores, np.where(np.isnan(self.errors), np.nan, errors)

    def expected_counts(self, grid: Floats) -> Floats:
        """The count score at each of these strengths, which lie evenly about 0."""
        rng = np.random.default_rng(0)
        company = logsumexp(rng.normal(0, self.spread, (4096, self.tuple_size - 1)), axis=1)
        best = expit(grid[:, None] - company).mean(axis=1)
        return np.asarray(best - best[::-1])


def fit_likelihood(judgements: Judgements, known: Fit | None = None) -> Fit:
    """Fit each item's strength. Rows that are attention checks have no likelihood, and are left out.

    With `known`, an earlier fit of some of the items, the rest are placed on its scale.
    """
    votes = _Votes(judgements.select(~judgements.attention_checks()))
    if known:
        return _extend(votes, known)
    strengths, variances, spread = np.zeros(votes.n_items), np.ones(votes.n_items), 2.0
    for _ in range(_PASSES if votes.seen.any() else 0):
        strengths = votes.maximise(strengths, spread)
        variances = 1 / (votes.information(strengths) + spread**-2)
        # MacKay's evidence update: the squared strengths, over how many of them the data determines.
        determined = np.sum(1 - variances / spread**2)
        narrowest = max(_NARROWEST, 6 / votes.seen.sum())  # A handful of items cannot show that it is small.
        wanted = float(np.clip(np.sqrt(strengths @ strengths / determined), narrowest, _WIDEST))
        if votes.reweigh(strengths, determined) < 0.02 and abs(wanted / spread - 1) < 0.02:
            break
        spread = wanted
    strengths, errors = np.where(votes.seen, [strengths, np.sqrt(variances)], np.nan)
    return Fit(strengths, errors, spread, judgements.tuples.shape[1])


def _extend(votes: "_Votes", known: Fit) -> Fit:
    """Fit new items, with the old ones' fit as a prior. New ones have a mean of their own, or they would be
    shrunk towards a population that they do not come from."""
    new = np.isnan(known.strengths)
    spreads, rated = np.where(new, known.spread, known.errors), new & votes.seen
    strengths, mean = np.nan_to_num(known.strengths), 0.0
    for _ in range(2 * _PASSES if rated.any() else 0):
        strengths = votes.maximise(strengths, spreads, np.where(new, mean, known.strengths))
        before, mean = mean, float(strengths[rated].sum() / (rated.sum() + 1))
        if votes.reweigh(strengths, rated.sum()) < 0.02 and abs(mean - before) < 0.002 * known.spread:
            break
    errors = (votes.information(strengths) + spreads**-2) ** -0.5
    strengths, errors = np.where(rated, [strengths, errors], [known.strengths, known.errors])
    return Fit(strengths, errors, known.spread, known.tuple_size)


class _Votes(Votes):
    """The likelihood of votes by referees who are all alike."""

    def maximise(self, start: Floats, spread: float | Floats, centre: float | Floats = 0.0) -> Floats:
        # Searching in units of each item's standard error takes a fraction of the steps.
        unit = (self.information(start) + spread**-2) ** -0.5

        def loss(scaled: Floats) -> tuple[float, Floats]:
            strengths = scaled * unit
            best, worst = self._chances(strengths)
            fit = np.sum(self.weights * np.log(best[0] * worst[-1] + 1e-300))
            slope = self._by_item(_residuals(best, worst)) - (strengths - centre) / spread**2
            return np.sum(((strengths - centre) / spread) ** 2) / 2 - fit, -slope * unit

        found = minimize(
            loss,
            start / unit,
            jac=True,
            method="L-BFGS-B",
            options={"gtol": 2e-3, "ftol": 0, "maxiter": 100, "maxcor": 5},
        )
        return found.x * unit

    def information(self, strengths: Floats) -> Floats:
        best, worst = self._chances(strengths)
        curvature = best * (1 - best)
        curvature[1:] += worst * (1 - worst)
        return self._by_item(curvature)

    def reweigh(self, strengths: Floats, determined: float) -> float:
        if not self.share_tuples:
            return 0.0
        return self.discount(_residuals(*self._chances(strengths)), determined)

    def _chances(self, strengths: Floats) -> tuple[Floats, Floats]:
        """Each item's chance of being picked as best and, except for the best, of being picked as worst."""
        up = np.exp(np.clip(strengths, -200, 200))[self.items]
        down = 1 / up[1:]
        return up / up.sum(axis=0), down / down.sum(axis=0)

    def _by_item(self, values: Floats) -> Floats:
        return np.bincount(self.items.ravel(), (values * self.weights).ravel(), self.n_items).astype(float)


def _residuals(best: Floats, worst: Floats) -> Floats:
    residuals = -best
    residuals[1:] += worst
    residuals[0] += 1
    residuals[-1] -= 1
    return residuals
