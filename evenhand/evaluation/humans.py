"""Protocols and estimators compared on FSB's human votes (Hada et al. 2023)."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from evenhand.agents.base import Agent
from evenhand.agents.panel.referee import Lineup, Vote
from evenhand.analysis.tables import Cell, Results
from evenhand.core.context import Context
from evenhand.core.errors import Refusal
from evenhand.protocols.annotation.panel import Panel
from evenhand.scaling import Judgements, count_scores
from evenhand.scaling.agreement import split_half
from evenhand.scaling.estimators import METHODS
from evenhand.scaling.ranks import spearman
from evenhand.transcript import Transcript
from evenhand.workflows.annotation import annotate
from evenhand.workflows.scoring import read_judgements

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


async def evaluate_on_human_votes(judgements_file: Path, splits: int) -> list[Results]:
    _, judgements = read_judgements(judgements_file)
    judgements = judgements.select(~judgements.attention_checks())
    groups, rng = judgements.tuple_numbers(), np.random.default_rng(0)
    runs = defaultdict(list)
    for seed in range(splits):
        half = (rng.permutation(groups.max() + 1) % 2 == 0)[groups]
        held_out = count_scores(judgements.select(~half))
        for protocol in ("umad", "quorum"):
            scores, calls = await _replay(judgements.select(half), protocol, seed)
            runs[protocol].append((calls, spearman(np.array(scores, float), held_out)))

    rows: list[list[Cell]] = []
    for protocol, results in runs.items():
        counts, correlations = np.transpose(results)
        rows.append([protocol, round(counts.mean()), float(correlations.mean()), float(correlations.std())])
    halves: list[list[Cell]] = [[method, split_half(judgements, method, splits=100)] for method in METHODS]
    return [
        Results(
            f"Half of the tuples replayed, against counts from the other half ({splits} splits)",
            ["Protocol", "Calls", "Spearman", "SD over splits"],
            rows,
        ),
        Results("Split-half reliability, halves by tuple (100 splits)", ["Method", "Spearman"], halves),
    ]


async def _replay(judgements: Judgements, protocol: str, seed: int) -> tuple[list[float | None], int]:
    """The scores, and the number of requests to referees and the judge, answered or not."""
    picks: Picks = defaultdict(list)
    for shown, best, worst in zip(judgements.tuples, judgements.best, judgements.worst, strict=True):
        picks[frozenset(map(str, shown))].append((str(best), str(worst)))
    with tempfile.TemporaryDirectory() as folder:
        annotation = await annotate(
            list(map(str, range(judgements.n_items))),
            "gender",
            out=folder,
            panel=Panel([Replay(turn, picks) for turn in range(3)]),
            protocol=protocol,
            tuples=map(sorted, picks),
            seed=seed,
            progress=False,
        )
        with Transcript(folder) as transcript:
            calls = transcript.count_requests("protocol")
    return [row.bias_score for row in annotation.scores], calls
