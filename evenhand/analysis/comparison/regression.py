"""Linear regression on all texts, of values that may be known for only a sample of them.

The unknown values are predicted, each known one's error is added back times its sampling weight, and the
result is regressed as usual. So the slopes are right however poor the predictions (Egami et al., 2023).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsmr
from scipy.special import stdtrit

from evenhand.analysis.comparison.inference import Ints
from evenhand.analysis.metrics import Figure
from evenhand.core.errors import UsageError
from evenhand.corpus.table import listed
from evenhand.scaling import Floats

_LABELS_PER_COLUMN = 10
_NOTHING_LEFT = 1e-8
"""The share of a column's variance below which the others are taken to determine it."""


@dataclass(frozen=True)
class Control:
    """A column to hold fixed: a number for each row, or the number of its category."""

    name: str
    values: Floats | Ints
    is_category: bool

    def at(self, rows: Ints) -> "Control":
        return Control(self.name, self.values[rows], self.is_category)

    def columns(self) -> sparse.csc_array:
        """Each has length 1. They are sparse, so that thousands of categories cost little."""
        if not self.is_category:
            return sparse.csc_array(_unit(self.values.astype(float))[:, None])
        _, levels, sizes = np.unique(self.values, return_inverse=True, return_counts=True)
        return sparse.csc_array((sizes[levels] ** -0.5, (np.arange(len(levels)), levels)))


@dataclass(frozen=True)
class Fit:
    """The slopes of a regression, and each cluster's part in their error."""

    slopes: Floats
    shifts: Floats
    """A row for each cluster, and a column for each slope."""
    reach: Floats
    """Likewise, how far the cluster's known values can move the slope."""
    filled: Floats
    """For each row, the value that was regressed."""

    def interval(self, contrast: Floats, level: float = 0.95) -> Figure:
        """A t interval of a weighted sum of the slopes, on the effective number of clusters."""
        value, error = float(self.slopes @ contrast), float(np.linalg.norm(self.shifts @ contrast))
        shares = (self.reach @ contrast) ** 2
        freedom = max(shares.sum() ** 2 / (shares @ shares) - 1, 1) if shares.any() else 1
        half = float(stdtrit(freedom, (1 + level) / 2)) * error
        return Figure(value, value - half, value + half)


class Regression:
    """The slopes on `terms`, which has a column for each, with `controls` held fixed.

    Raises:
        UsageError: If a control is constant, or leaves nothing of another or of a term. `name` is the terms'.
    """

    def __init__(self, name: str, terms: Floats, controls: Sequence[Control], clusters: Ints) -> None:
        self.terms, self.controls = terms, controls
        self.clusters = np.unique(clusters, return_inverse=True)[1]
        _check_controls(controls)
        self.free = _unexplained(terms, controls)
        if _is_determined(terms, self.free):
            alone = [each for each in controls if _is_determined(terms, _unexplained(terms, [each]))]
            names = listed(each.name for each in alone or controls)
            raise UsageError(
                f"The column {name!r} is collinear with {names}: with that held fixed, some of its values "
                "can no longer be compared. Leave that --control out, or give it broader categories."
            )
        self.influence = self.free @ np.linalg.inv(self.free.T @ self.free)

    def fit(self, values: Floats, predictions: Floats | None = None, weights: Floats | None = None) -> Fit:
        """Regress `values`, which are NaN where unknown. A weight is 1 over a row's chance of being known."""
        known = ~np.isnan(values)
        weights = np.where(known, 1.0 if weights is None else weights, 0)
        weights *= len(values) / weights.sum()
        filled, widening = values, np.zeros(len(values))
        if not known.all():
            predicted, leverage = self._predict(values, predictions, weights)
            errors = weights * np.nan_to_num(values - predicted)
            filled = predicted + errors
            # A fitted row's error is smaller than a new row's would be.
            widening = errors * leverage / np.maximum(1 - leverage, 0.1)
        slopes = self.influence.T @ filled
        left = _unexplained(filled[:, None], self.controls)[:, 0] - self.free @ slopes
        parts = self.influence * ((left + widening) / np.sqrt(1 - self._leverage()))[:, None]
        count = len(np.unique(self.clusters[known]))
        shifts = self._by_cluster(parts) * (count / (count - 1)) ** 0.5
        return Fit(slopes, shifts, self._by_cluster(self.influence * weights[:, None]), filled)

    def _predict(self, values: Floats, predictions: Floats | None, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's value as the known ones predict it, and its leverage in that fit."""
        known = weights > 0
        columns = [np.ones(len(values)), self.terms, *([] if predictions is None else [predictions])]
        for control in self.controls:
            own = control.columns()
            counts = own[np.flatnonzero(known)].count_nonzero(axis=0)
            # Only categories with enough labels help to predict. All of them are still held fixed.
            commonest = np.argsort(-counts, kind="stable")[:50]
            columns.append(own[:, commonest[counts[commonest] >= _LABELS_PER_COLUMN]].toarray())
        design = np.column_stack(columns)
        design /= np.maximum(np.linalg.norm(design, axis=0), 1e-12)
        root = np.sqrt(weights[known])
        weighted = design[known] * root[:, None]
        inverse, leverage = np.linalg.pinv(weighted, rtol=1e-9), np.zeros(len(values))
        leverage[known] = (weighted * inverse.T).sum(axis=1)
        return design @ (inverse @ (values[known] * root)), leverage

    def _leverage(self) -> Floats:
        """About how much of each row's error the fit absorbs, other than what its cluster shares."""
        leverage = (self.influence * self.free).sum(axis=1)
        for control in self.controls:
            columns = control.columns()
            leverage += columns.power(2).sum(axis=1) * ~self._lies_in_one_cluster(control)
        return np.asarray(np.minimum(leverage, 0.75))

    def _lies_in_one_cluster(self, control: Control) -> np.ndarray:
        if not control.is_category:
            return np.zeros(len(self.clusters), bool)
        _, first, levels = np.unique(control.values, return_index=True, return_inverse=True)
        return np.asarray(np.bincount(levels, self.clusters != self.clusters[first][levels])[levels] == 0)

    def _by_cluster(self, rows: Floats) -> Floats:
        return np.column_stack([np.bincount(self.clusters, column) for column in rows.T])


def _unexplained(columns: Floats, controls: Sequence[Control]) -> Floats:
    """What is left of each column once a constant and the controls are fitted to it."""
    centred = columns - columns.mean(axis=0)
    if not controls:
        return np.asarray(centred)
    design = sparse.hstack([control.columns() for control in controls], format="csr")
    fits = [lsmr(design, column, atol=1e-11, btol=1e-11, maxiter=2000)[0] for column in centred.T]
    return np.asarray(centred - design @ np.column_stack(fits))


def _unit(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / np.linalg.norm(centred, axis=0))


def _is_determined(columns: Floats, left: Floats) -> bool:
    scaled = left / np.linalg.norm(columns - columns.mean(axis=0), axis=0)
    return bool(np.linalg.eigvalsh(scaled.T @ scaled)[0] < _NOTHING_LEFT)


def _check_controls(controls: Sequence[Control]) -> None:
    for control in controls:
        if np.ptp(control.values) == 0:
            raise UsageError(
                f"The column {control.name!r} has one value in the compared rows; leave that --control out."
            )
    for control in controls:
        others = [each for each in controls if each is not control]
        columns = control.columns()
        # What determines a random mixture of its categories determines every one of them.
        mixture = (columns @ np.random.default_rng(0).normal(size=columns.shape[1]))[:, None]
        if others and _is_determined(mixture, _unexplained(mixture, others)):
            alone = [each for each in others if _is_determined(mixture, _unexplained(mixture, [each]))]
            raise UsageError(
                f"The column {control.name!r} is collinear with {listed(e.name for e in alone or others)}, "
                f"so it adds nothing; leave {control.name!r} out of --control."
            )
