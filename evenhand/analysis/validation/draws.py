"""Samples drawn with unequal probabilities, and the chance that each labelled text had of being in them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evenhand.analysis.metrics import Values
from evenhand.corpus import Corpus
from evenhand.runs.recorded import RunRecord
from evenhand.transcript import Transcript, findings

KIND = "sample"
"""The kind of finding that records a draw."""
_EVEN_SHARE = 0.5
"""The part of each probability that is the same for all, so that no text weighs over twice the usual."""
_SIGNIFICANCE = 0.001
_FITTING_STEPS = 200


class Draw(NamedTuple):
    """A sample. Both fields have a value for each of the run's texts."""

    probabilities: Values
    is_drawn: Values


def probabilities_for(chances: Values, size: int) -> Values:
    """Probabilities that add up to `size`, and are highest where the chance of a yes is nearest a half."""
    doubt = np.sqrt(chances * (1 - chances))
    shares = _EVEN_SHARE + (1 - _EVEN_SHARE) * doubt / doubt.mean() if doubt.any() else np.ones(len(doubt))
    probabilities, is_open = np.ones(len(shares)), np.full(len(shares), size < len(shares))
    while is_open.any():
        probabilities[is_open] = shares[is_open] * (size - (~is_open).sum()) / shares[is_open].sum()
        if probabilities.max() <= 1:
            break
        is_open &= probabilities < 1
        probabilities = np.minimum(probabilities, 1)
    return probabilities


def draw(probabilities: Values, rng: np.random.Generator) -> Values:
    """Places drawn with exactly these probabilities, by systematic sampling, and put in random order."""
    order = rng.permutation(len(probabilities))
    ends = np.cumsum(probabilities[order])
    points = rng.random() + np.arange(round(ends[-1]))
    return rng.permutation(order[np.minimum(ends.searchsorted(points, "right"), len(order) - 1)])


def recorded_draws(folder: Path, corpus: Corpus) -> Iterator[Draw]:
    """The folder's draws, also from earlier runs. A text that such a run lacked had no chance in its draw."""
    recorded = [each for each in findings.recorded(folder) if each.kind == KIND]
    distinct = {(each.basis.run, *each.inputs["items"]): each for each in recorded}
    for finding in distinct.values():
        with Transcript(folder) as transcript:
            record = RunRecord.read(transcript, finding.basis.run)
        texts = record.corpus.texts if record else []
        chances = dict(zip(texts, finding.inputs["probabilities"], strict=False))
        drawn = {texts[item] for item in finding.inputs["items"] if item < len(texts)}
        yield Draw(
            np.array([chances.get(text, 0.0) for text in corpus.texts]),
            np.array([text in drawn for text in corpus.texts]),
        )


def chances_of_label(draws: Sequence[Draw], is_labelled: Values) -> Values | None:
    """Each text's chance of having a label. None if the labels do not come from any of these draws.

    A draw's file is in random order, so a part of it is a draw with probabilities that are smaller by that
    share. Labels outside every draw are taken for a simple random sample. Samples are independent, so a text
    has no label only if each of them missed it.
    """
    distinct = {each.is_drawn.tobytes(): each for each in draws}.values()
    used = [each for each in distinct if _was_labelled(each, is_labelled)]
    if not used:
        return None
    everything = np.ones(len(is_labelled))
    shares = _labelled_shares(np.array([everything, *(each.is_drawn for each in used)]), is_labelled)
    probabilities = np.array([everything, *(each.probabilities for each in used)])
    return np.asarray(1 - np.prod(1 - shares[:, None] * probabilities, axis=0))


def _was_labelled(sample: Draw, is_labelled: Values) -> bool:
    """Whether a draw holds all the labels, or more of them than a simple random sample would put there."""
    from scipy.stats import hypergeom

    shared, labelled = (sample.is_drawn & is_labelled).sum(), is_labelled.sum()
    by_chance = hypergeom.sf(shared - 1, len(is_labelled), sample.is_drawn.sum(), labelled)
    return not sample.is_drawn.all() and bool(shared == labelled or by_chance < _SIGNIFICANCE)


def _labelled_shares(members: Values, is_labelled: Values) -> Values:
    """The likeliest share of each sample that was labelled, by expectation-maximization, as they overlap."""
    sizes, of_labelled = members.sum(axis=1), members[:, is_labelled]
    shares = np.full(len(members), 0.5)
    for _ in range(_FITTING_STEPS):
        each = shares[:, None] * of_labelled
        shares = np.minimum((each / (1 - np.prod(1 - each, axis=0))).sum(axis=1) / sizes, 1)
    return shares
