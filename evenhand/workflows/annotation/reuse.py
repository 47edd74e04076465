"""Choosing what to keep from a folder's earlier runs, and telling the user before anything is paid for."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evenhand.core.encoding import encode
from evenhand.core.logs import get_logger
from evenhand.protocols.annotation.tuples import Draw
from evenhand.protocols.engine import Engine
from evenhand.runs.recorded import RunRecord, corpus_settings, read_rows, recorded_runs
from evenhand.scaling import Ints
from evenhand.scaling.selection import OPENING_ROUNDS
from evenhand.transcript import Transcript
from evenhand.transcript.records import RecordedOutcome, RecordedRun
from evenhand.workflows.annotation.changes import Changes, listed
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.scorer import Anchor

_SMALL_EDIT = 0.05
"""The most texts that a small edit adds and removes, as a share of all."""
_FINAL = ("done", "refused")
_NOTHING: Ints = np.empty(0, np.int64)


class Kept(NamedTuple):
    """What is paid for already, as the rows of rounds. They are sent again, and answered from the record."""

    tuples: Ints
    reviewed: Ints = _NOTHING
    rated: Ints = _NOTHING
    verdicts: Ints = _NOTHING
    examples: Ints = _NOTHING
    tuple_count: int = 0
    verdict_count: int = 0
    """After a small edit, how many the earlier run had."""
    is_small_edit: bool = False
    """So little changed that the earlier run's choices of how far to go still stand."""
    is_whole: bool = False
    """The earlier run had the same texts and settings, and finished."""


async def keep_earlier_work(plan: Plan, engine: Engine) -> Kept:
    """What this run keeps. Which runs it comes from is recorded, so that resuming keeps the same."""
    engine.skip_change_notice()  # The explanation below says more.
    transcript, name = engine.transcript, f"sources of {engine.run_id}"
    choice = transcript.decision(name)
    if choice is None:
        runs = [run for run in transcript.runs() if run.workflow == "annotate"]
        runs = [run for run in runs if run.id != engine.run_id or transcript.latest_outcomes(run.id)]
        reuse = _Reuse(plan, await _settings(plan), transcript, runs)
        if runs:
            get_logger().warning(reuse.explanation())
        choice = await engine.decide(name, reuse.choice())
    if not choice:
        return Kept(np.empty((0, 2 + plan.tuple_size), np.int64))
    plan.add_anchors(list(map(Anchor._make, choice["anchors"])))
    runs_then, items = {run.id: run for run in transcript.runs(choice["until"])}, _numbered(plan.texts)
    earlier = {
        id: _EarlierRun(plan, transcript, runs_then[id], items, choice["until"]) for id in choice["runs"]
    }
    best, finished = (earlier[id] for id in choice["runs"])
    reviewers = earlier.values() if plan.second_opinion else ()
    reviewed = {tuple(row) for each in reviewers for row in each.rows("review").tolist()}
    verdicts, verdict_count = max(finished.verdicts(), best.verdicts(), key=lambda found: len(found[0]))
    await engine.note("kept", len(best.tuples))
    return Kept(
        tuples=best.tuples,
        reviewed=np.flatnonzero([tuple(row) in reviewed for row in best.tuples.tolist()]),
        rated=best.rated,
        verdicts=verdicts,
        examples=max(finished.rows("cut"), best.rows("cut"), key=len),
        tuple_count=sum(each.item.get("draw") != Draw.REPAIR for each in finished.outcomes("compare")),
        verdict_count=verdict_count if choice["is_small_edit"] else 0,
        is_small_edit=choice["is_small_edit"],
        is_whole=choice["is_whole"],
    )


async def explain_reuse(plan: Plan, folder: Path) -> None:
    """Say what a run in this folder would say before it starts."""
    runs = [run for run in recorded_runs(folder) if run.workflow == "annotate"]
    settings = await _settings(plan)
    now = {"workflow": "annotate", **corpus_settings(plan.corpus), **settings, "extends": None}
    same = (run for run in runs if (run.seed, {**run.settings, "extends": None}) == (plan.seed, now))
    if runs and all(Changes.since(run, settings, plan.seed).tuples for run in same):
        with Transcript(folder) as transcript:
            explanation = _Reuse(plan, settings, transcript, runs).explanation()
        get_logger().warning(f"{explanation} The estimate is for the whole run.")


async def _settings(plan: Plan) -> dict[str, Any]:
    """The plan's settings as they would be read back."""
    return dict(json.loads(encode(await plan.settings())))


def _numbered(texts: Iterable[str]) -> dict[str, int]:
    return {text: item for item, text in enumerate(texts)}


@dataclass(frozen=True, eq=False)
class _EarlierRun:
    """An earlier run's conversations whose texts remain, as of one place in the transcript."""

    plan: Plan
    transcript: Transcript
    run: RecordedRun
    items: Mapping[str, int]
    until: int

    def outcomes(self, stage: str) -> Iterable[RecordedOutcome]:
        return self.transcript.outcomes(self.transcript.latest_outcomes(self.run.id, stage, until=self.until))

    def rows(self, stage: str) -> Ints:
        """A stage's tuples, in an order that depends on neither the file's nor the replies'."""
        groups = [each.item for each in self.outcomes(stage) if "texts" in each.item]
        groups.sort(key=lambda group: (group["round"], group["texts"]))
        rows = [
            [g["round"], g.get("draw", 0), *(self.items.get(text, -1) for text in g["texts"])] for g in groups
        ]
        found = np.array(rows, np.int64).reshape(-1, 2 + self.plan.tuple_size)
        is_example = (found[:, 2:] >= len(self.items) - self._examples).any(axis=1)
        kept: Ints = found[(found >= 0).all(axis=1) & (is_example == (stage == "cut"))]
        return kept

    @property
    def _examples(self) -> int:
        return len(self.plan.texts) - len(self.plan.corpus.texts)

    @cached_property
    def tuples(self) -> Ints:
        """Those that suit the plan."""
        plan, rows = self.plan, self.rows("compare")
        if plan.design is not None:
            left = Counter(map(tuple, plan.design.tolist()))
            return (
                rows[[_take(left, [tuple(items)]) for items in rows[:, 2:].tolist()]] if len(rows) else rows
            )
        is_chosen = rows[:, 1] == Draw.CHOSEN
        if self.run.workflow_version < 2 and self.run.settings["adaptive"]:  # It did not mark them.
            is_chosen = rows[:, 0] >= OPENING_ROUNDS
        suits = plan.adaptive or plan.screen or (plan.method == "model" and not plan.panel.comparers)
        rows = rows if suits else rows[~is_chosen]
        if plan.amounts.tuples_per_item >= self.run.settings["tuples_per_item"] or not len(rows):
            return rows
        anchors = {anchor.text for anchor in plan.extension.anchors} if plan.extension else set()
        quota = max(int(plan.amounts.tuples_per_item * plan.tuple_size), 1)
        short = Counter({self.items[text]: quota for text in plan.corpus.texts if text not in anchors})
        return rows[[_take(short, items) for items in rows[:, 2:].tolist()]]

    @cached_property
    def rated(self) -> Ints:
        rated = (self.items.get(each.item["text"], -1) for each in self.outcomes("rate"))
        return np.array(sorted(item for item in rated if 0 <= item < len(self.plan.corpus.texts)), np.int64)

    def verdicts(self) -> tuple[Ints, int]:
        """The texts that were rated for the cut, each with its referee, and how many there were in all."""
        plan, referees = self.plan, _numbered(referee.name for referee in self.plan.panel.chat_referees)
        are_of_use = plan.cut_method == "verdicts" and not (plan.is_direct or self.run.settings["examples"])
        rated = [each for each in self.outcomes("cut") if "text" in each.item] if are_of_use else []
        rows = [
            (self.items.get(e.item["text"], -1), referees.get(name, -1))
            for e in rated
            for name in e.result or ()
        ]
        return np.array(sorted(row for row in rows if -1 not in row), np.int64), len(rows)

    @cached_property
    def is_finished(self) -> bool:
        """A few failures do not change how far a run goes."""
        conclusion = self.transcript.conclusion("annotate", self.run.id)
        ended = [each.status in _FINAL for stage in ("compare", "rate") for each in self.outcomes(stage)]
        has_ended = bool(conclusion and not conclusion.sources["summary"]["stopped"])
        return has_ended and sum(ended) >= 0.9 * len(ended)

    @cached_property
    def edits(self) -> tuple[int, int]:
        """How many texts of the file were added since, and how many removed."""
        record, corpus = RunRecord.read(self.transcript, self.run.id), self.plan.corpus
        then = set(record.corpus.texts if record else ())
        now = {corpus.texts[item] for item in corpus.items if item is not None}
        return len(now - then), len(then - now)


def _take(left: Counter[Any], keys: list[Any]) -> bool:
    """Whether any of these keys has some left. If so, one of each is taken."""
    is_wanted = any(left[key] > 0 for key in keys)
    left.subtract(keys if is_wanted else ())
    return is_wanted


class _Reuse:
    """A plan beside the earlier runs of its folder. Its tuples come from the run that has most to give."""

    def __init__(
        self, plan: Plan, settings: Mapping[str, Any], transcript: Transcript, runs: list[RecordedRun]
    ) -> None:
        self.plan, self.until = plan, transcript.last()[0]
        self.changes = {run.id: Changes.since(run, settings, plan.seed) for run in reversed(runs)}
        usable = [run for run in reversed(runs) if not self.changes[run.id].tuples]
        # An extension's choice of anchors depends on how many texts it has, and each tuple holds one.
        anchors = {row[0]: row for run in usable for row in read_rows(transcript, run.id, "anchors")}
        texts = set(plan.texts)
        self.anchors = [row for text, row in anchors.items() if text not in texts]
        items = _numbered([*plan.texts, *(row[0] for row in self.anchors)])
        earlier = (_EarlierRun(plan, transcript, run, items, self.until) for run in usable)
        self.runs = sorted(
            filter(self._count, earlier),
            key=lambda each: (self._is_whole(each), self._count(each), each.is_finished),
            reverse=True,
        )

    def choice(self) -> dict[str, Any]:
        if not self.runs:
            return {}
        # The run with most tuples may have been stopped before its cut and its second votes.
        best = self.runs[0]
        finished = next((each for each in self.runs if each.is_finished), best)
        is_small = sum(finished.edits) <= max(2, _SMALL_EDIT * len(self.plan.corpus.texts))
        return {
            "runs": [best.run.id, finished.run.id],
            "until": self.until,
            "anchors": self.anchors,
            "is_small_edit": is_small and self._is_alike(finished),
            "is_whole": self._is_whole(best),
        }

    def explanation(self) -> str:
        plan = self.plan
        if not self.runs:
            causes = min((each.tuples for each in self.changes.values()), key=lambda names: len(set(names)))
            why = f"{listed(causes)} changed" if causes else "it holds none on these texts"
            return f"No vote of the earlier run in this folder is reused, since {why}."
        best = self.runs[0]
        changes, (added, removed), count = self.changes[best.run.id], best.edits, self._count(best)
        causes = [
            *[f"{_texts(added)} added or edited"] * bool(added),
            *[f"{_texts(removed - added)} removed"] * (removed > added and not plan.is_direct),
            *([f"{listed(changes.amount)} changed"] if changes.amount else []),
            *["that run was not complete"] * (not best.is_finished),
        ]
        total = len(plan.corpus.texts) if plan.is_direct else plan.amounts.tuples
        what = f"the ratings of {count:,} of {total:,} texts" if plan.is_direct else f"{count:,} tuples"
        needed = (
            "" if plan.is_direct or plan.options.target_reliability else f", where a new run takes {total:,}"
        )
        sentences = [f"Reusing {what} from an earlier run in this folder{needed}."]
        if causes and (added or count < total):
            sentences.append(f"Any others are new, since {listed(causes)}.")
        if changes.calls:
            sentences.append(f"Some may need new calls, since {listed(changes.calls)} changed.")
        return " ".join(sentences)

    def _count(self, earlier: _EarlierRun) -> int:
        return len(earlier.rated if self.plan.is_direct else earlier.tuples)

    def _is_alike(self, earlier: _EarlierRun) -> bool:
        changes = self.changes[earlier.run.id]
        return earlier.is_finished and changes.same_votes and not changes.amount

    def _is_whole(self, earlier: _EarlierRun) -> bool:
        has_same_tuples = self.plan.design is None or len(earlier.tuples) >= self.plan.amounts.tuples
        return self._is_alike(earlier) and not any(earlier.edits) and has_same_tuples


def _texts(count: int) -> str:
    return "1 text was" if count == 1 else f"{count:,} texts were"
