"""What a run's debates did: who disagreed, who gave way, and whether the result was any better for it."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import numpy as np

from evenhand.analysis import agreement
from evenhand.analysis.comparison.groups import MIN_CLUSTERS
from evenhand.analysis.comparison.inference import estimate_mean
from evenhand.analysis.metrics import Values, bootstrap
from evenhand.analysis.tables import Cell, Results
from evenhand.analysis.validation.gold import read_gold
from evenhand.audit import Audit
from evenhand.audit.api import choose_any_run
from evenhand.audit.findings import Basis, Finding, record_finding
from evenhand.core.errors import UsageError
from evenhand.corpus import read_table
from evenhand.corpus.labels import LabelReading, Scale
from evenhand.scaling import Judgements
from evenhand.scaling.ranks import spearman
from evenhand.transcript.dialogue import Dialogue
from evenhand.transcript.picks import Pick, majority, picks_in
from evenhand.workflows.annotation.study import Study

Tallies = dict[str, dict[int, list[float]]]
"""By event and conversation, whether it happened at each chance."""

_MIN_TEXTS = 10
_EVENTS = {
    "disagreed": ("The first votes differed", "conversations with two or more voters"),
    "changed": ("A voter changed a pick", "picks that were asked for again"),
    "followed": ("The change was to the first votes' majority", "changed picks"),
    "overruled": ("The judge overruled the majority", "rulings on picks that had a majority"),
    "settled": ("The judge settled a tie", "picks with no majority"),
}
_METHODS = (
    "From the transcript, we counted how often referees disagreed, changed their picks and were overruled."
)


@dataclass(frozen=True)
class DebateAnalysis:
    """How often each thing happened in a run's conversations and, with gold, what each step gained."""

    events: Results
    steps: Results | None

    @property
    def tables(self) -> list[Results]:
        return [self.events, *filter(None, [self.steps])]

    def to_pandas(self) -> Any:
        """A row for each kind of event."""
        return self.events.to_pandas()

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.tables))


def analyse_debates(
    folder: str | os.PathLike[str],
    *,
    gold: str | os.PathLike[str] | None = None,
    label_columns: Sequence[str] = (),
    text_column: str | None = None,
    ratings: Scale | None = None,
    run: str | None = None,
) -> DebateAnalysis:
    """Count disagreements, changes of mind and rulings, under any protocol. By default, in the latest run.

    With `gold`, as for `validate`, it also scores the votes of each step against people's labels.
    """
    if gold is None and (label_columns or text_column or ratings):
        raise UsageError("--label-column, --text-column and --ratings need --gold, the file of labels.")
    with Audit(folder) as audit:
        with audit.reading():
            chosen = choose_any_run(audit.transcript.runs(), run)
            basis = Basis.so_far(audit.transcript, chosen.id if chosen else "")
            study = Study.so_far(audit.transcript, chosen)
        if chosen is None or (study and study.scorer.is_direct):
            raise UsageError(f"The run in {folder} has no votes on tuples; use a protocol other than direct.")
        if gold is not None and study is None:
            raise UsageError("--gold needs the scores of an annotation, and this run has none; leave it out.")
        if gold is not None and chosen.settings.get("within"):
            raise UsageError("Under --within the scores share no scale to set against --gold; leave it out.")
        labels = None
        if study and gold is not None:
            found = read_gold(
                read_table(gold), study.corpus, label_columns, text_column, ratings, folder=folder
            )
            labels = found.by_item(len(study.corpus.texts))
        numbers = (
            filter(None, study.pool.outcome_by_number)
            if study
            else (e.number for e in audit.list(run=chosen.id))
        )
        tallies: Tallies = defaultdict(dict)
        last_votes: list[tuple[str, list[int]]] = []
        items = {text: item for item, text in enumerate(study.corpus.texts if study else ())}
        for dialogue in (audit.show(number, chosen.id) for number in numbers):
            picks = _tally(dialogue, tallies)
            last_votes += _last_votes(dialogue, picks, items) if labels is not None else ()
        steps = _steps(study, last_votes, labels, found.reading) if study and labels is not None else None
        analysis = DebateAnalysis(_count(tallies), steps)
        notes = [str(steps.labels_read)] if steps else []
        finding = Finding(methods=_METHODS, tables=[table.shown() for table in analysis.tables], notes=notes)
        inputs = {} if labels is None else {"labels": found.for_record()}
        record_finding(audit.transcript, basis, "debates", finding, inputs=inputs)
    return analysis


def count_events(dialogues: Iterable[Dialogue]) -> Finding:
    """The first table of `analyse_debates`, for any conversations."""
    tallies: Tallies = defaultdict(dict)
    for dialogue in dialogues:
        _tally(dialogue, tallies)
    return Finding(methods=_METHODS, tables=[_count(tallies).shown()])


def _tally(dialogue: Dialogue, tallies: Tallies) -> dict[str, Pick]:
    picks = picks_in(dialogue)
    for event, happened in _events(picks.values()):
        tallies[event].setdefault(dialogue.number, []).append(happened)
    return picks


def _events(picks: Iterable[Pick]) -> Iterator[tuple[str, bool]]:
    """Each chance that something had to happen, and whether it did."""
    contested = [pick for pick in picks if len(pick.votes) > 1]
    if contested:
        yield "disagreed", any(len(set(pick.first)) > 1 for pick in contested)
    for pick in contested:
        for first, *later in pick.votes.values():
            if later:
                yield "changed", later[-1] != first
            if later and later[-1] != first:
                yield "followed", later[-1] == majority(pick.first)
        if majority(pick.last) is None:
            yield "settled", pick.ruling is not None
        elif pick.ruling is not None:
            yield "overruled", pick.is_overruled


def _count(tallies: Tallies) -> Results:
    rows: list[list[Cell]] = []
    for event, (what, of) in _EVENTS.items():
        chances = [each for happened in tallies[event].values() for each in happened]
        conversations = np.array([number for number, happened in tallies[event].items() for _ in happened])
        has_interval = len(tallies[event]) >= MIN_CLUSTERS
        share = (
            estimate_mean(np.array(chances, float), conversations, is_share=True).interval()
            if has_interval
            else None
        )
        rows.append([what, int(sum(chances)), f"{len(chances):,} {of}", share])
    return Results("What the debate did", ["Event", "Times", "Out of", "Share"], rows)


def _last_votes(
    dialogue: Dialogue, picks: dict[str, Pick], items: dict[str, int]
) -> Iterator[tuple[str, list[int]]]:
    """Each referee's last vote, as the items that it picked and then those that were shown."""
    shown = [items[dialogue.texts[place]] for place in dialogue.result["order"]]
    letters = {json.dumps(letter): item for letter, item in zip(ascii_uppercase, shown, strict=False)}
    most, least = (picks.get(name, Pick()).votes for name in ("most", "least"))
    for referee in sorted(most.keys() & least.keys()):
        if len({most[referee][-1], least[referee][-1]} & letters.keys()) == 2:
            yield referee, [letters[most[referee][-1]], letters[least[referee][-1]], *shown]


def _steps(
    study: Study, last_votes: list[tuple[str, list[int]]], labels: Values, reading: LabelReading
) -> Results:
    grid = np.array([row for _, row in last_votes], np.int64).reshape(-1, 2 + study.pool.tuple_size)
    referees = np.unique([name for name, _ in last_votes], return_inverse=True)[1]
    votes = {
        "First votes": study.pool.first_votes(),
        "Last votes, after any revisions": Judgements(
            len(labels), grid[:, 2:], grid[:, 0], grid[:, 1], referees
        ),
        "What counted, with any rulings": study.pool.counted(),
    }
    scores = {step: study.scorer.score(each)[0] for step, each in votes.items() if len(each)}
    known = ~np.isnan([labels, *scores.values()]).any(axis=0)
    if known.sum() < _MIN_TEXTS or len(set(labels[known])) < 2:
        raise UsageError(f"Label at least {_MIN_TEXTS} of the scored texts, and not all alike.")
    rows: list[list[Cell]] = []
    truth, before = labels[known], None
    for step, after in ((step, each[known]) for step, each in scores.items()):
        gain = None if before is None else bootstrap(_gain, truth, before, after)
        sample = agreement.Sample.of(after, truth[:, None])
        rows.append([step, agreement.estimate(agreement.spearman, sample, reading.scale or (0, 1)), gain])
        before = after
    return Results(
        f"Each step against people's labels of {known.sum():,} texts",
        ["Scores from", "Spearman", "Gain"],
        rows,
        reading,
    )


def _gain(truth: Values, before: Values, after: Values) -> float:
    return spearman(truth, after) - spearman(truth, before)
