"""The measurement model: each item has one unknown value, which votes, readings and verdicts all observe.

Values have a mean of 0 and a variance of 1, and readings set their prior. The fit is by expectation
propagation. Each observation is judged against what is known without it, so that a referee is not found
sharp merely because the fit has followed its votes.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from evenhand.scaling.evidence import Evidence
from evenhand.scaling.judgements import Floats, Judgements
from evenhand.scaling.likelihood import Fit
from evenhand.scaling.readings import Prior, Readings
from evenhand.scaling.verdicts import Threshold, Verdicts
from evenhand.scaling.votes import PanelVotes

_SWEEPS = 150
_SETTLED = 1e-3
_SWEEPS_A_DISCOUNT = 4
_SWEEPS_BEFORE_PRIOR = 6
"""Until their thresholds are fitted, verdicts of 1 and 5 look extreme, and readers would look flawless."""
_READERS_SPREAD = 8.0
"""The sharpness that sets the scale of scores where no referee compares. Readers never waver."""
_UNSTATED_PRECISION = 10.0
"""A single reader's scale has no errors. Its items must still hold new ones to it."""


@dataclass(frozen=True, slots=True, eq=False)
class ModelFit(Fit):
    """A fit of the whole model. Its strengths are the values, times the panel's sharpness."""

    cut: Threshold | None = None
    """The strength at which verdicts turn from neutral to biased."""
    verdict_noise: Floats = field(default_factory=lambda: np.zeros(0))
    """Each source's, in the units of the strengths."""
    vote_weights: Floats = field(default_factory=lambda: np.zeros(0))
    """How much one vote says, for each referee by its number."""
    reader_weights: Floats = field(default_factory=lambda: np.zeros(0))

    def score_at(self, strengths: Floats) -> Floats:
        """The scores that items of these strengths would have, if they were known as well as most are."""
        errors = np.full(len(strengths), np.median(np.nan_to_num(self.errors)[~np.isnan(self.strengths)]))
        return replace(self, strengths=strengths, errors=errors).scores()[0]

    def expected_counts(self, grid: Floats) -> Floats:
        company = np.exp(np.random.default_rng(0).normal(0, self.spread, (self.tuple_size - 1, 2048)))
        up, down, own = company.sum(axis=0), (1 / company).sum(axis=0), np.exp(grid)[:, None]
        # The pairs in which it is the best, those in which it is the worst, and those without it.
        best = (own * down / (own * down + up / own + np.maximum(up * down - len(company), 0))).mean(axis=1)
        return np.asarray(best - best[::-1])


def fit_model(
    votes: Judgements,
    readings: Readings | None = None,
    verdicts: Floats | None = None,
    *,
    known: Fit | None = None,
    by_readers: bool = False,
) -> ModelFit:
    """Fit each item's value. An item that nothing observes gets NaN.

    Args:
        votes: Best-worst votes. Attention checks are left out.
        readings: Readers' scores.
        verdicts: Levels from 1 to 5, with a row for each source and NaN where it gave none.
        known: An earlier fit of some of the items. The rest are placed on its scale.
        by_readers: The readers are the panel, and set the scale. Any votes are a second opinion.
    """
    nothing = np.zeros((0, votes.n_items))
    readings = readings or Readings.of(nothing)
    compared = PanelVotes(votes.select(~votes.attention_checks()))
    judged = Verdicts(nothing if verdicts is None else verdicts)
    parts = [part for part in (compared, judged) if part.items.size]
    if not parts:
        return _fit_readings(readings, votes.tuples.shape[1], known)

    # New items have a mean of their own, or they would be shrunk towards items that they are not like.
    prior = Prior(readings, own_mean=known is not None, is_trusted=by_readers)
    is_new = np.isnan(known.strengths) if known else np.ones(votes.n_items, bool)
    expected = belief = _with_known(prior.evidence(), known)
    for sweep in range(1, _SWEEPS + 1):
        before = belief.mean, judged.parameters[0]
        for part in parts:
            part.update(belief)
        observed = compared.evidence().plus(judged.evidence())
        if sweep > _SWEEPS_BEFORE_PRIOR:
            prior.update(Evidence(observed.precision * is_new, observed.shift * is_new))
        expected = _with_known(prior.evidence(), known)
        belief = expected.plus(observed)
        if sweep % _SWEEPS_A_DISCOUNT == 0:
            compared.discount_shared_errors(np.sum(observed.precision / belief.precision))
        moved = max(np.sqrt(np.mean((belief.mean - before[0]) ** 2)), abs(judged.parameters[0] - before[1]))
        if moved < _SETTLED and sweep > 2 * _SWEEPS_A_DISCOUNT:
            break

    unit = known.spread if known else _READERS_SPREAD if by_readers else compared.spread
    is_seen = compared.seen | readings.is_read | np.isin(np.arange(votes.n_items), judged.items)
    # The items themselves fix the scale's middle and its unit, and so those are uncertain too.
    variances = 1 / belief.precision + (1 + belief.mean**2 / 2) / votes.n_items
    strengths, errors = np.where(is_seen, [unit * belief.mean, unit * np.sqrt(variances)], np.nan)
    if known:
        strengths, errors = np.where(is_new, [strengths, errors], [known.strengths, known.errors])
    cut = judged.cut and Threshold(unit * judged.cut.value, unit * judged.cut.error)
    return ModelFit(
        strengths,
        errors,
        unit,
        votes.tuples.shape[1],
        cut,
        unit * judged.noise,
        compared.information,
        prior.coefficients[:-1],
    )


def _with_known(prior: Evidence, known: Fit | None) -> Evidence:
    if known is None:
        return prior
    precision = np.nan_to_num((known.spread / known.errors) ** 2, nan=_UNSTATED_PRECISION)
    earlier = [precision, precision * known.strengths / known.spread]
    return Evidence(*np.where(np.isnan(known.strengths), prior, earlier))


def _fit_readings(readings: Readings, tuple_size: int, known: Fit | None) -> ModelFit:
    """With readings alone, each strength is in proportion to the readers' consensus."""
    reliability = readings.reliability
    # Readers who do not agree at all would put every item at 0, and their order would be lost.
    strengths = (
        _READERS_SPREAD * np.sqrt(np.fmax(np.nan_to_num(reliability, nan=1), 0.05)) * readings.consensus
    )
    errors = np.where(readings.is_read, _READERS_SPREAD * np.sqrt(1 - reliability), np.nan)
    if known is None:
        return ModelFit(strengths, errors, _READERS_SPREAD, tuple_size, reader_weights=readings.weights)
    is_old = ~np.isnan(known.strengths)
    features, anchors = np.vstack([readings.values, np.ones(len(is_old))]).T, is_old & readings.is_read
    coefficients = np.linalg.lstsq(features[anchors], known.strengths[anchors])[0]
    placed = features @ coefficients, np.full(len(is_old), known.errors[is_old].mean())
    strengths, errors = np.where(readings.is_read & ~is_old, placed, [known.strengths, known.errors])
    return ModelFit(strengths, errors, known.spread, tuple_size, reader_weights=coefficients[:-1])
