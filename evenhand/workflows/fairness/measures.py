"""Measures of accuracy and fairness for data in which labels are correlated with groups."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def balancing_weights(labels: ArrayLike, groups: ArrayLike) -> NDArray[np.float64]:
    """Row weights under which each label keeps its total, shared evenly between its groups."""
    label, group, counts = _cells(labels, groups)
    shares = counts.sum(axis=1) / np.count_nonzero(counts, axis=1)
    return np.asarray(shares[label] / counts[label, group])


def balanced_mean(values: ArrayLike, labels: ArrayLike, groups: ArrayLike) -> float:
    return float(np.average(np.asarray(values, float), weights=balancing_weights(labels, groups)))


def tpr_gap(right: ArrayLike, labels: ArrayLike, groups: ArrayLike) -> float:
    """The root mean square, over labels, of the widest gap between two groups' true-positive rates."""
    label, group, counts = _cells(labels, groups)
    hits = np.zeros(counts.shape)
    np.add.at(hits, (label, group), np.asarray(right, float))
    rates = (hits / np.where(counts, counts, np.nan))[np.count_nonzero(counts, axis=1) > 1]
    gaps = np.nanmax(rates, axis=1) - np.nanmin(rates, axis=1)
    return float(np.sqrt(np.mean(gaps**2))) if len(gaps) else np.nan


def _cells(labels: ArrayLike, groups: ArrayLike) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    label, group = (np.unique(np.asarray(column), return_inverse=True)[1] for column in (labels, groups))
    counts = np.zeros((label.max() + 1, group.max() + 1))
    np.add.at(counts, (label, group), 1)
    return label, group, counts
