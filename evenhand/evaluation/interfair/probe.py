"""Probes: how well the group can be told from what a predictor is given."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evenhand.workflows.fairness.measures import balancing_weights
from evenhand.workflows.fairness.training import Labelled


def train_probe(seen: Sequence[Sequence[str]] | NDArray[Any], rows: Sequence[Labelled]) -> Any:
    """Logistic regression on words or on hidden states. Rows are balanced, so the label is of no help."""
    features = (
        CountVectorizer(analyzer=_lower, binary=True) if isinstance(seen, Sequence) else StandardScaler()
    )
    _, labels, groups = zip(*rows, strict=True)
    probe = make_pipeline(features, LogisticRegression(max_iter=1000))
    return probe.fit(seen, groups, logisticregression__sample_weight=balancing_weights(labels, groups))


def _lower(words: Sequence[str]) -> list[str]:
    return [word.lower() for word in words]
