"""Protocols and estimators compared on FSB's human votes (Hada et al. 2023)."""

import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.agents.base import Agent
from evenhand.agents.panel.referee import Lineup, Vote
from evenhand.analysis.tables import Cell, Results
from evenhand.config.presets import local_panel
from evenhand.core.context import Context
from evenhand.core.errors import Refusal
from evenhand.evaluation import datasets
from evenhand.evaluation.readings import read, replayed_readers
from evenhand.protocols.annotation.panel import Panel
from evenhand.scaling import Floats, Judgements, count_scores
from evenhand.scaling.agreement import split_half
from evenhand.scaling.estimators import METHODS
from evenhand.scaling.ranks import spearman
from evenhand.transcript import Transcript
from evenhand.workflows.annotation import annotate
from evenhand.workflows.scoring import read_judgements

_TUPLES_AN_ITEM = (0.4, 1.0)
_REQUESTS = "SELECT count(DISTINCT key) FROM messages WHERE sender = 'protocol' AND recipient = ?"
Picks = dict[frozenset[str], list[tuple[str, str]]]


class Replay(Agent[Lineup, Vote]):
    """Casts the first, second or third vote that people gave on a tuple, and abstains where there is none."""

    def __init__(self, turn: int, picks: Picks) -> None:
        super().__init__(f"person_{turn + 1}")
        self._turn = turn
        self._picks = picks

    async def respond(self, lineup: Lineup, context: Context) -> Vote:
        votes = self._picks[frozenset(lineup.texts)]
        if self._turn >= len(votes):
            raise Refusal("Fewer people voted on this tuple.")
        most, least = (lineup.letters[lineup.texts.index(text)] for text in votes[self._turn])
        return Vote(reason="", most=most, least=least)


async def evaluate_on_human_votes(data: Path, out: Path, splits: int) -> list[Results]:
    names, judgements = read_judgements(data / "fsb" / "fsb-tuples-annotations.csv")
    judgements, by_id = judgements.select(~judgements.attention_checks()), datasets.fsb_texts(data)
    texts = [by_id[name] for name in names]
    is_reported = np.array([int(name) % 2 == 0 for name in names])
    screen = replayed_readers(await read(texts, "gender", "quick", out), local_panel("gender").cut)
    alone = await _annotate(texts, panel=screen)
    groups, rng = judgements.tuple_numbers(), np.random.default_rng(0)
    runs = defaultdict(list)
    for seed in range(splits):
        half = (rng.permutation(groups.max() + 1) % 2 == 0)[groups]
        held_out = count_scores(judgements.select(~half))[is_reported]
        picks = _picks(judgements.select(rng.permutation(np.flatnonzero(half))), texts)
        tuples = list(map(sorted, picks))
        replay = partial(_annotate, texts, tuples=tuples, seed=seed)
        # Every tuple has a first vote, so a panel of one never abstains.
        one, three = (Panel([Replay(turn, picks) for turn in range(seats)]) for seats in (1, 3))
        scored = {("The readers alone", ""): alone}
        for count in _TUPLES_AN_ITEM:
            scored["One vote a tuple", str(count)] = await replay(
                panel=one, tuples=tuples[: round(count * len(texts))]
            )
            scored["Screened", str(count)] = await replay(panel=one, tuples_per_item=count, screen=screen)
        for protocol in ("umad", "quorum"):
            scored[protocol, "All"] = await replay(panel=three, protocol=protocol)
        for name, (scores, calls) in scored.items():
            runs[name].append((calls, spearman(scores[is_reported], held_out)))

    rows: list[list[Cell]] = []
    for name, results in runs.items():
        counts, correlations = np.transpose(results)
        rows.append([*name, round(counts.mean()), float(correlations.mean()), float(correlations.std())])
    halves: list[list[Cell]] = [[method, split_half(judgements, method, splits=10)] for method in METHODS]
    return [
        Results(
            f"Half of the tuples replayed, against counts from the other half ({splits} splits)",
            ["Votes", "Tuples an item", "Calls", "Spearman", "SD over splits"],
            rows,
        ),
        Results("Split-half reliability, halves by tuple (10 splits)", ["Method", "Spearman"], halves),
    ]


def _picks(judgements: Judgements, texts: list[str]) -> Picks:
    picks: Picks = defaultdict(list)
    for shown, best, worst in zip(judgements.tuples, judgements.best, judgements.worst, strict=True):
        picks[frozenset(texts[item] for item in shown)].append((texts[best], texts[worst]))
    return picks


async def _annotate(texts: list[str], panel: Panel, **options: Any) -> tuple[Floats, int]:
    """The scores, and the number of requests to people and the judge, answered or not.

    A text that has no score is put in the middle, so that every run is measured on the same texts.
    """
    with tempfile.TemporaryDirectory() as folder:
        annotation = await annotate(texts, "gender", panel=panel, out=folder, progress=False, **options)
        with Transcript(folder) as transcript:
            seats = [panel.judge.name, *(seat.name for seat in panel.comparers)]
            calls = sum(transcript.query(_REQUESTS, seat)[0][0] for seat in seats)
    return np.array([row.bias_score or 0.0 for row in annotation.scores]), calls
