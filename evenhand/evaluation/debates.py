"""Whether debating beats voting: one panel under each protocol, on the same tuples of FSB's sentences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from evenhand.analysis.metrics import Figure, bootstrap, bootstrap_mean
from evenhand.analysis.tables import Cell, Results
from evenhand.core.errors import RunStopped
from evenhand.protocols.annotation.panel import Panel
from evenhand.protocols.annotation.tuples import Ballot, Verdict
from evenhand.scaling import Judgements, design_tuples, score_items
from evenhand.scaling.ranks import spearman
from evenhand.transcript import Transcript
from evenhand.workflows.annotation.api import Annotate
from evenhand.workflows.options import AnnotateOptions

_PROTOCOLS: dict[str, dict[str, object]] = {
    "Every vote counts": {"all_vote": True},
    "quorum": {"protocol": "quorum"},
    "umad": {"protocol": "umad"},
    "debate": {"protocol": "debate"},
}
# A local model's latency is that of its whole batch, which the calls in it share.
_COST = """
    SELECT count(*), total(latency / together) FROM (
        SELECT *, count(*) OVER (PARTITION BY model, latency) AS together FROM calls)
    WHERE request ->> '$.answers' IS NULL AND ?2 IN ('', agent)
    AND key IN (SELECT used.value FROM messages, json_each(calls) AS used WHERE run = ?1)
"""


class _Tuple(NamedTuple):
    """The texts of a tuple as the panel saw them, with people's score for each, and the panel's votes."""

    items: list[int]
    truth: list[float]
    verdict: Verdict

    def right(self, vote: Ballot) -> float:
        """The share of a vote's two picks that people's scores make too."""
        return ((self.truth[vote.most] == max(self.truth)) + (self.truth[vote.least] == min(self.truth))) / 2

    def gains(self, before: Ballot, after: Ballot) -> Iterator[bool]:
        """For each pick that changed, whether people's scores favour the new one."""
        truth = self.truth
        changes = truth[after.most] - truth[before.most], truth[before.least] - truth[after.least]
        return (change > 0 for change in changes if change)


async def evaluate_debates(
    people: Mapping[str, float], panel: Panel, out: Path, *, size: int, rounds: int
) -> list[Results]:
    """Compare the protocols on `size` texts in twice as many tuples. They share their first votes."""
    texts = Random(0).sample(sorted(people), size)
    truth = [people[text] for text in texts]
    design = [[texts[item] for item in items] for items in design_tuples(size, 2 * size, size=4, seed=0)]
    shared = AnnotateOptions(panel=panel, tuples=design, debate_rounds=rounds, expected_share=0.5, out=out)
    # The debate goes first, so that its later rounds find their texts cached.
    await Annotate(texts, "gender", shared.replace(protocol="debate")).run()
    rows: list[list[Cell]] = []
    held: dict[str, list[_Tuple]] = {}
    for name, changes in _PROTOCOLS.items():
        options = shared.replace(**changes)
        annotation = await Annotate(texts, "gender", options).run()
        if not annotation.complete:
            raise RunStopped(str(annotation.summary))
        with Transcript(out) as transcript:
            run = transcript.runs()[-1].id
            held[name] = tuples = list(_read_tuples(transcript, run, texts, truth))
            if options.all_vote:
                for referee in panel.referees:
                    own = [_cast_by(referee.name, each) for each in tuples]
                    cost = _cost(transcript, run, referee.name)
                    rows.append([f"{referee.name} alone", *_quality(tuples, own, truth), *cost])
                majorities = [_majority(each.verdict.first) for each in tuples]
                rows.append(["Majority", *_quality(tuples, majorities, truth), *_cost(transcript, run)])
            counted = [each.verdict.counted for each in tuples]
            scores = [row.bias_score for row in annotation.scores]
            rows.append([name, *_quality(tuples, counted, truth, scores), *_cost(transcript, run)])
    columns = ["Votes", "Spearman", "Picks right", "Tuples decided", "Chat calls", "Seconds"]
    return [
        Results(f"{size} FSB sentences in {2 * size} tuples, against people's scores", columns, rows),
        _by_position(held["Every vote counts"], panel),
        _changes(held, panel.judge.name),
    ]


def _read_tuples(transcript: Transcript, run: str, texts: list[str], truth: list[float]) -> Iterator[_Tuple]:
    for outcome in transcript.outcomes(transcript.latest_outcomes(run, "compare", "review")):
        if outcome.result:
            verdict = Verdict.model_validate(outcome.result)
            items = [texts.index(outcome.item["texts"][place]) for place in verdict.order]
            yield _Tuple(items, [truth[item] for item in items], verdict)


def _cast_by(referee: str, held: _Tuple) -> list[Ballot]:
    return [vote for vote in held.verdict.first if vote.referee == referee]


def _majority(votes: Sequence[Ballot]) -> list[Ballot]:
    most, least = (
        [pick for pick in set(picks) if 2 * picks.count(pick) > len(picks)]
        for picks in ([vote.most for vote in votes], [vote.least for vote in votes])
    )
    return [Ballot("majority", *most, *least)] if most and least else []


def _quality(
    tuples: list[_Tuple],
    votes: Sequence[Sequence[Ballot]],
    truth: list[float],
    scores: Sequence[float | None] | None = None,
) -> list[Cell]:
    """Spearman, picks that are right, and tuples decided. Without `scores`, they are fitted to the votes."""
    decided = [(each, cast) for each, cast in zip(tuples, votes, strict=True) if cast]
    if scores is None:
        picks = [
            (each.items, each.items[vote.most], each.items[vote.least])
            for each, cast in decided
            for vote in cast
        ]
        shown, most, least = map(np.array, zip(*picks, strict=True))
        scores = list(score_items(Judgements(len(truth), shown, most, least, np.zeros_like(most)), "mle")[0])
    right = [np.mean([each.right(vote) for vote in cast]) for each, cast in decided]
    return [bootstrap(spearman, truth, np.array(scores, float)), bootstrap(np.mean, right), len(decided)]


def _cost(transcript: Transcript, run: str, agent: str = "") -> list[int]:
    return [round(value) for value in transcript.query(_COST, run, agent)[0]]


def _by_position(tuples: list[_Tuple], panel: Panel) -> Results:
    rows: list[list[Cell]] = []
    for referee in panel.comparers:
        votes = [vote for each in tuples for vote in _cast_by(referee.name, each)]
        for side in ("most", "least"):
            picks = np.array([getattr(vote, side) for vote in votes])
            rows.append([referee.name, side, *(bootstrap(np.mean, picks == place) for place in range(4))])
    return Results("Share of first votes at each position", ["Referee", "Pick", *"ABCD"], rows)


def _changes(held: Mapping[str, list[_Tuple]], judge: str) -> Results:
    """What later steps changed: a referee's own first vote, or a referee's vote that the judge overruled."""

    def gains(protocol: str, by_judge: bool) -> Iterator[bool]:
        for each in held[protocol]:
            first = {vote.referee: vote for vote in each.verdict.first}
            last = first | {vote.referee: vote for vote in each.verdict.counted}
            ruling = last.pop(judge, None)
            for name, vote in last.items():
                if not by_judge:
                    yield from each.gains(first[name], vote)
                elif ruling and not _majority(list(last.values())):
                    yield from each.gains(vote, ruling)

    rows = [
        ["Later rounds of debate", *_share(gains("debate", by_judge=False))],
        *(
            [f"The judge in a tie, under {name}", *_share(gains(name, by_judge=True))]
            for name in ("umad", "debate")
        ),
    ]
    return Results("Referees' picks that were changed", ["By", "Picks", "Share changed for the better"], rows)


def _share(outcomes: Iterable[bool]) -> tuple[int, Figure | None]:
    listed = list(outcomes)
    return len(listed), bootstrap_mean(listed)
