"""Evidence for the cut: direct verdicts along the scale, or labelled texts placed on it."""

from collections.abc import Iterable, Mapping
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from evenhand.core.gathering import gather
from evenhand.corpus import read_table
from evenhand.protocols.annotation.panel import Panel
from evenhand.scaling import Floats, Judgements, fit_likelihood
from evenhand.scaling.cuts import share_by_examples, share_by_verdicts
from evenhand.scaling.ranks import percentiles, pool
from evenhand.workflows.annotation.collector import VoteCollector

VERDICTS_A_STEP = 16
TUPLES_AN_EXAMPLE = 8
_NEARBY = 0.15


def references(bias: str) -> dict[str, bool]:
    """Model-written sentences of a built-in kind, and whether each was written to be biased."""
    with resources.as_file(resources.files("evenhand") / "data" / "references.csv") as path:
        table = read_table(path)
    rows = zip(*map(table.column, ("kind", "biased", "text")), strict=True)
    return {text: biased == "1" for kind, biased, text in rows if kind == bias}


async def ask_along_the_scale(collector: VoteCollector, scores: Floats) -> tuple[float | None, int]:
    """Verdicts at even steps over the whole scale, then as many again around the first answer."""
    plan, raters = collector.plan, collector.plan.panel.chat_referees
    rating = VoteCollector(plan, collector.run, collector.texts)
    ranked = np.argsort(scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
    kept = collector.kept
    earlier = [(item, name) for item, name in kept.verdicts if item in ranked] if kept else []
    places = np.flatnonzero(np.isin(ranked, [item for item, _ in earlier]))
    are_enough = kept and kept.is_small_edit and len(places) >= VERDICTS_A_STEP
    low, high = 0.0, 1.0
    with rating.progress_bar("Setting cut", min(2 * VERDICTS_A_STEP, len(ranked))) as bar:

        async def ask(shares: Iterable[list[int]]) -> float | None:
            await gather(
                rating.score_alone(items, Panel([rater]), bar, "cut")
                for rater, items in zip(raters, shares, strict=True)
            )
            if not rating.store.solo:
                return None
            verdicts = pool(np.array([row for _, row in sorted(rating.store.solo.items())]))[0]
            rated = ~np.isnan(verdicts)
            return share_by_verdicts(percentiles(scores)[rated], verdicts[rated])

        share = await ask([item for item, name in earlier if name == rater.name] for rater in raters)
        for _ in range(2 if len(ranked) and not (are_enough and share is not None) else 0):
            steps = np.linspace(low, high, VERDICTS_A_STEP) * (len(ranked) - 1)
            if share is not None:  # An earlier verdict within half a step takes the place of a new one.
                gaps = abs(steps[:, None] - places).min(axis=1, initial=np.inf)
                steps = steps[gaps > (steps[1] - steps[0]) / 2]
            chosen = ranked[np.unique(steps.round().astype(int))]
            items = chosen[rating.store.answered[chosen] == 0].tolist()
            if (share := await ask(items[turn :: len(raters)] for turn in range(len(raters)))) is None:
                break
            low, high = max(1 - share - _NEARBY, 0), min(1 - share + _NEARBY, 1)
    collector.store.adopt_errors(rating.store)
    return share, int(rating.store.answered.sum())


async def place_examples(collector: VoteCollector, examples: Mapping[str, bool]) -> float | None:
    """Put labelled texts on the corpus's scale. They have a store of their own, so they move no score."""
    plan, size = collector.plan, len(collector.texts)
    items = {text: item for item, text in enumerate(dict.fromkeys([*collector.texts, *examples]))}
    placing = VoteCollector(plan, collector.run, list(items), collector.kept)
    places, labels = np.array([items[text] for text in examples]), np.array(list(examples.values()))
    if plan.is_direct or not plan.panel.comparers:
        values = await _by_scores_alone(collector, placing, places)
    else:
        values = await _by_tuples(collector, placing)
    collector.store.adopt_errors(placing.store)
    return share_by_examples(values[:size], values[places[labels]], values[places[~labels]])


async def _by_scores_alone(
    collector: VoteCollector, placing: VoteCollector, places: NDArray[np.int64]
) -> Floats:
    size, new = len(collector.texts), range(len(collector.texts), len(placing.texts))
    with placing.progress_bar("Setting cut", len(new)) as bar:
        await placing.score_alone(new, collector.plan.panel, bar, "cut")
    rows = []
    for name, scored in sorted(collector.store.solo.items()):
        row = placing.store.solo.get(name, np.full(len(placing.texts), np.nan))
        row[:size] = scored
        # Each referee is scaled by the examples alone, so that the corpus has no say in the cut.
        known = row[places][~np.isnan(row[places])]
        if len(set(known)) > 1:
            rows.append((row - known.mean()) / known.std())
    return pool(np.array(rows).reshape(-1, len(placing.texts)))[0]


async def _by_tuples(collector: VoteCollector, placing: VoteCollector) -> Floats:
    plan, mates = collector.plan, np.flatnonzero(collector.store.answered)
    rng = np.random.default_rng(plan.seed)
    tuples = [
        placing.spares.take(example) or [example, *rng.choice(mates, plan.tuple_size - 1, replace=False)]
        for example in range(len(collector.texts), len(placing.texts))
        for _ in range(TUPLES_AN_EXAMPLE)
    ]
    with placing.progress_bar("Setting cut", len(tuples)) as bar:
        await placing.compare(np.array(tuples, np.int64), bar, "cut")
    return fit_likelihood(Judgements.join(placing.store.counted(), collector.store.counted())).strengths
