"""How a run turns its observations into scores, on a scale of its own or on an earlier run's."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenhand.corpus import Corpus
from evenhand.corpus.table import group_names
from evenhand.protocols.annotation.tuples import Draw
from evenhand.scaling import (
    Fit,
    Floats,
    Ints,
    Judgements,
    Method,
    ModelFit,
    fit_likelihood,
    fit_model,
    score_items,
)
from evenhand.scaling.ranks import on_count_scale, percentiles, pooled
from evenhand.scaling.readings import Readings
from evenhand.workflows.annotation.pool import Pool


class Anchor(NamedTuple):
    """A text that the earlier run scored, with the score and the error that it published."""

    text: str
    id: str
    score: float
    error: float
    strength: float
    strength_error: float


class Scale(NamedTuple):
    """An earlier run's scale. Its arrays have a value for each text, which is NaN but for anchors."""

    published: Floats
    """A row of scores, and one of errors."""
    known: Fit

    @classmethod
    def of(cls, anchors: Sequence[Anchor], texts: list[str], spread: float, tuple_size: int) -> "Scale":
        by_text = {anchor.text: anchor[2:] for anchor in anchors}
        values = np.array([by_text.get(text, [np.nan] * 4) for text in texts], float).T
        return cls(values[:2], Fit(values[2], values[3], spread, tuple_size))

    @property
    def is_new(self) -> NDArray[np.bool_]:
        return np.isnan(self.known.strengths)


class Scores(NamedTuple):
    """Each text's score and error, rounded as they are published, and its chance of being above the cut."""

    values: Floats
    errors: Floats
    chances: Floats
    fit: ModelFit | None = None


class Scorer(NamedTuple):
    """The part of a plan that turns observations into scores. It can be read back from the settings."""

    is_direct: bool
    method: Method
    referees: list[str]
    readers: list[str]
    screen: list[str]
    all_vote: bool
    is_split: bool
    scale: Scale | None
    attribute: str
    """The name of a task, which the columns of results take in place of bias."""
    groups: Ints | None
    """Under `--within`, the number of each text's group."""
    reader_weights: Mapping[str, float] | None = None
    """By default, readers count by how far they agree with each other."""

    @classmethod
    def of(cls, settings: Mapping[str, Any], anchors: Sequence[Anchor], corpus: Corpus) -> "Scorer":
        seats, earlier, within = settings["referees"], settings.get("extends"), settings.get("within")
        return cls(
            settings["direct"],
            settings["method"],
            [seat["name"] for seat in seats],
            [seat["name"] for seat in seats if seat["reads"]],
            [seat["name"] for seat in settings.get("screen", ())],
            "all_vote" in settings,
            "split" in settings,
            Scale.of(anchors, corpus.texts, earlier["spread"], settings["tuple_size"]) if earlier else None,
            settings.get("task", {}).get("name", ""),
            np.unique(group_names(corpus.by_item(within)), return_inverse=True)[1] if within else None,
        )

    @property
    def only_reads(self) -> bool:
        return self.readers == self.referees

    @property
    def is_model(self) -> bool:
        return self.method == "model"

    def reader_names(self, pool: Pool) -> list[str]:
        return sorted(pool.solo.keys() & {*self.readers, *self.screen})

    def rater_names(self, pool: Pool) -> list[str]:
        return sorted(pool.verdicts or pool.solo.keys() - {*self.readers, *self.screen})

    def votes(self, pool: Pool, *draws: Draw) -> Judgements:
        """The votes that the model counts. A reader's only repeat its readings, as do rulings on them."""
        votes = pool.counted(*draws)
        counts = [name not in self.readers and not self.only_reads for name in pool.referees]
        return votes.select(np.array(counts, bool)[votes.referees])

    def readings(self, pool: Pool) -> Readings:
        names = self.reader_names(pool)
        table = np.array([pool.solo[name] for name in names]).reshape(-1, pool.n_items)
        if self.groups is not None:  # Each group has a scale of its own.
            for row in table:
                counts = np.maximum(np.bincount(self.groups, ~np.isnan(row)), 1)
                row -= (np.bincount(self.groups, np.nan_to_num(row)) / counts)[self.groups]
        weights = self.reader_weights
        return Readings.of(table, np.array([weights[name] for name in names]) if weights else None)

    def levels(self, pool: Pool) -> Floats:
        """The chat models' verdicts from 1 to 5, with a row for each model."""
        rows = [(pool.verdicts or pool.solo)[name] for name in self.rater_names(pool)]
        return 3 + 2 * np.array(rows).reshape(-1, pool.n_items)

    def model(self, pool: Pool, *further: Judgements) -> ModelFit:
        votes, known = Judgements.join(self.votes(pool), *further), self.scale and self.scale.known
        return fit_model(
            votes, self.readings(pool), self.levels(pool), known=known, by_readers=self.only_reads
        )

    def fit(self, pool: Pool) -> Fit:
        """The fit by which tuples are chosen."""
        known = self.scale and self.scale.known
        return self.model(pool) if self.is_model else fit_likelihood(pool.counted(), known)

    def score(self, votes: Judgements) -> tuple[Floats, Floats]:
        """The scores from some votes alone, with every referee counted alike."""
        if self.scale:
            return fit_likelihood(votes, self.scale.known).scores()
        return score_items(votes, "count" if self.method == "count" else "mle")

    def measure(self, pool: Pool, *further: Judgements) -> Scores:
        fit = self.model(pool, *further) if self.is_model else None
        if fit:
            scores, errors = fit.scores()
        elif self.is_direct:
            scores, errors = pooled(np.array([*self._ratings(pool).values()]).reshape(-1, pool.n_items))
        else:
            scores, errors = self.score(Judgements.join(pool.counted(), *further))
            if pool.solo:  # A reader's votes repeat its one opinion, so they cannot show how wrong that is.
                errors = np.hypot(errors, pooled(sources(pool))[1])
        if self.scale:
            scores, errors = np.where(self.scale.is_new, [scores, errors], self.scale.published)
        return Scores(_rounded(scores), _rounded(errors), np.full(pool.n_items, np.nan), fit)

    def measure_each(self, pool: Pool, names: Collection[str]) -> dict[str, Floats]:
        """Under `--all-vote`, the scores from each of these referees' own first votes."""
        if not self.all_vote:
            return {}
        if self.is_direct:
            return {name: _rounded(row) for name, row in self._ratings(pool).items()}
        votes, is_new = pool.first_votes(), self.scale.is_new if self.scale else True
        return {
            name: _rounded(np.where(is_new, self.score(votes.select(votes.referees == number))[0], np.nan))
            for number, name in enumerate(pool.referees)
            if name in names
        }

    def _ratings(self, pool: Pool) -> dict[str, Floats]:
        """Each referee's ratings. A reader's log-odds have no fixed scale, so its ranks stand in for them."""
        rows = sorted(pool.solo.items())
        return {name: 2 * percentiles(row) - 1 if name in self.readers else row for name, row in rows}


def sources(pool: Pool) -> Floats:
    """A row of scores for each referee that scored texts alone, and one for all the others together."""
    rows = [on_count_scale(row, pool.tuple_size) for _, row in sorted(pool.solo.items())]
    votes = pool.first_votes()
    comparers = [number for number, name in enumerate(pool.referees) if name not in pool.solo]
    compared = votes.select(np.isin(votes.referees, comparers))
    return np.array([*rows, score_items(compared, "mle")[0]] if len(compared) else rows)


def _rounded(values: Floats) -> Floats:
    return values.round(4) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


def with_anchors(corpus: Corpus, anchors: Sequence[Anchor]) -> Corpus:
    return corpus.joined_by({anchor.text: f"earlier:{anchor.id}" for anchor in anchors})
