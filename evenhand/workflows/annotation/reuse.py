"""Choosing what to keep from a folder's earlier runs, and telling the user before anything is paid for."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.core.encoding import encode
from evenhand.core.logs import get_logger
from evenhand.protocols.engine import Engine
from evenhand.runs.recorded import corpus_settings, read_rows, recorded_runs
from evenhand.transcript import Transcript
from evenhand.transcript.records import RecordedRun
from evenhand.workflows.annotation.changes import Changes, listed
from evenhand.workflows.annotation.earlier import EarlierRun, among, ended, lineage
from evenhand.workflows.annotation.kept import Draw, Kept
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.annotation.scorer import Anchor

_SMALL_EDIT = 0.05
"""The most texts that a small edit adds and removes, as a share of all."""


async def keep_earlier_work(plan: Plan, engine: Engine) -> Kept | None:
    """What this run keeps, or None if it draws as in a new folder. Resuming repeats the choice."""
    engine.skip_change_notice()  # The explanation below says more.
    transcript, name = engine.transcript, f"kept by {engine.run_id}"
    others = [run for run in transcript.runs() if run.workflow == "annotate" and run.id != engine.run_id]
    if (choice := transcript.decision(name)) is None:
        if not others or _has_begun(transcript, engine.run_id):
            return None
        reuse = _Reuse(plan, await _settings(plan), transcript, others)
        get_logger().warning(reuse.explanation())
        choice = await engine.decide(name, vars(kept) if (kept := reuse.kept()) else [])
    if not choice:
        return None
    kept = Kept(**choice)
    plan.add_anchors(list(map(Anchor._make, kept.anchors)))
    await engine.note("kept", len(kept.rounds))
    return kept


async def explain_reuse(plan: Plan, folder: Path) -> None:
    """Say what a run in this folder would say before it starts."""
    if not (runs := [run for run in recorded_runs(folder) if run.workflow == "annotate"]):
        return
    settings = await _settings(plan)
    now = {"workflow": "annotate", **corpus_settings(plan.corpus), **settings, "extends": None}
    for run in runs:
        if (run.seed, {**run.settings, "extends": None}) == (plan.seed, now) and not Changes.since(
            run, settings, plan.seed
        ).tuples:
            return
    with Transcript(folder) as transcript:
        explanation = _Reuse(plan, settings, transcript, runs).explanation()
    get_logger().warning(f"{explanation} The estimate is for the whole run.")


def _has_begun(transcript: Transcript, run: str) -> bool:
    return bool(transcript.conclusion("annotate", run) or transcript.notes(run, "tuples"))


async def _settings(plan: Plan) -> dict[str, Any]:
    """The plan's settings as they would be read back."""
    return dict(json.loads(encode(await plan.settings())))


class _Reuse:
    """A plan beside the earlier runs of its folder. Its tuples come from the run that has most to give."""

    def __init__(
        self, plan: Plan, settings: Mapping[str, Any], transcript: Transcript, runs: list[RecordedRun]
    ) -> None:
        self.plan, self.settings, self.transcript = plan, settings, transcript
        self.changes = {run.id: Changes.since(run, settings, plan.seed) for run in reversed(runs)}
        usable = [run for run in reversed(runs) if not self.changes[run.id].tuples]
        # An extension's choice of anchors depends on how many texts it has, and each tuple holds one.
        texts = set(plan.corpus.texts)
        anchors = {row[0]: row for run in usable for row in read_rows(transcript, run.id, "anchors")}
        self.anchors = [row for text, row in anchors.items() if text not in texts]
        ordered = [*plan.corpus.texts, *(row[0] for row in self.anchors)]
        self.items = {text: item for item, text in enumerate(ordered)}
        self.runs = sorted(
            filter(None, (EarlierRun.read(transcript, run, self.items) for run in usable)),
            key=lambda each: (self._is_whole(each), self._answered(each), each.finished),
            reverse=True,
        )

    def explanation(self) -> str:
        plan = self.plan
        if not self.runs:
            causes = min((each.tuples for each in self.changes.values()), key=lambda names: len(set(names)))
            why = f"{listed(causes)} changed" if causes else "it recorded nothing"
            return f"No vote of the earlier run in this folder is reused, since {why}."
        best = self.runs[0]
        changes, (added, removed) = self.changes[best.run.id], self._edits(best)
        count = self._answered(best)
        causes = [
            *[f"{_texts(added)} added or edited"] * bool(added),
            *[f"{_texts(removed - added)} removed"] * (removed > added and not plan.is_direct),
            *([f"{listed(changes.amount)} changed"] if changes.amount else []),
            *["that run was not complete"] * (not (best.finished and best.answered.all())),
        ]
        if plan.is_direct:
            total, what = (
                len(plan.corpus.texts),
                f"the ratings of {count:,} of {len(plan.corpus.texts):,} texts",
            )
        else:
            total, what = plan.tuple_count, f"{count:,} tuples"
        needed = "" if plan.is_direct or plan.target_reliability else f", where a new run takes {total:,}"
        sentences = [f"Reusing {what} from an earlier run in this folder{needed}."]
        if causes and (added or count < total):
            sentences.append(f"Any others are new, since {listed(causes)}.")
        if changes.calls:
            sentences.append(f"Some may need new calls, since {listed(changes.calls)} changed.")
        return " ".join(sentences)

    def kept(self) -> Kept | None:
        if not self.runs or not self._answered(best := self.runs[0]) or self._draws_the_same(best):
            return None
        rows, spares = best.planned[self._wanted(best)], self._spares()
        if self.plan.design is not None:  # The user's tuples go out in the user's order.
            rows, spares = rows[:0], np.delete(rows, 1, axis=1).tolist() + spares
        # The run with most tuples may have been stopped before its cut and its second opinions.
        finished = next((each for each in self.runs if each.finished), best)
        reviews = (
            outcome for each in {best, finished} for outcome in ended(self.transcript, each.run, "review")
        )
        is_small = finished.finished and self._is_alike(finished)
        is_small = is_small and sum(self._edits(finished)) <= max(
            2, _SMALL_EDIT * len(self.plan.corpus.texts)
        )
        return Kept(
            items=rows[:, 2:].ravel().tolist(),
            rounds=rows[:, 0].tolist(),
            draws=rows[:, 1].tolist(),
            reviewed=np.flatnonzero(among(rows, reviews, self.items)).tolist(),
            spares=spares,
            verdicts=next(filter(None, map(self._verdicts, [finished, *self.runs])), []),
            anchors=self.anchors,
            appearances=best.appearances,
            is_small_edit=is_small,
            is_whole=self._is_whole(best),
        )

    def _edits(self, earlier: EarlierRun) -> tuple[int, int]:
        """How many texts of the file were added since a run, and how many removed."""
        own = earlier.places[: earlier.own_texts]
        same = int(np.count_nonzero((own >= 0) & (own < self._own_texts)))
        return self._own_texts - same, len(own) - same

    @cached_property
    def _own_texts(self) -> int:
        return len(set(self.plan.corpus.items) - {None})

    def _is_alike(self, earlier: EarlierRun) -> bool:
        changes = self.changes[earlier.run.id]
        return changes.same_votes and not changes.amount

    def _is_whole(self, earlier: EarlierRun) -> bool:
        return earlier.finished and self._is_alike(earlier) and not any(self._edits(earlier))

    def _answered(self, earlier: EarlierRun) -> int:
        return int(
            (earlier.answered if self.plan.is_direct else earlier.answered[self._wanted(earlier)]).sum()
        )

    def _wanted(self, earlier: EarlierRun) -> NDArray[np.bool_]:
        """Which of a run's planned tuples suit this plan."""
        plan, tuples = self.plan, earlier.planned[:, 2:]
        if plan.design is not None:
            given = set(map(tuple, plan.design.tolist()))
            return np.array([tuple(items) in given for items in tuples.tolist()], bool)
        wanted: NDArray[np.bool_] = (earlier.planned[:, 1] == Draw.RANDOM) | plan.adaptive
        if plan.tuples_per_item < earlier.run.settings["tuples_per_item"]:
            short = [plan.tuples_per_item * plan.tuple_size] * len(self.items)
            for anchor in [*plan.extension.anchors, *self.anchors] if plan.extension else ():
                short[self.items[anchor[0]]] = 0
            for number in np.flatnonzero(wanted):
                items = tuples[number].tolist()
                wanted[number] = max(short[item] for item in items) >= 1
                for item in items if wanted[number] else ():
                    short[item] -= 1
        return wanted

    def _draws_the_same(self, earlier: EarlierRun) -> bool:
        """Whether drawing as in a new folder reuses as much. The seed alone then reproduces the tuples."""
        plan = self.plan
        if not earlier.lineage or not np.array_equal(earlier.places, np.arange(len(plan.corpus.texts))):
            return False
        adapted = (earlier.planned[self._wanted(earlier), 1] == Draw.ADAPTIVE).any()
        return earlier.lineage == lineage(plan.corpus.texts, self.settings, plan.seed) or not (
            adapted or self.changes[earlier.run.id].same_votes
        )

    def _spares(self) -> list[list[int]]:
        count, rows = len(self.items), list[list[int]]()
        outside = (text for text in self.plan.examples if text not in self.items)
        examples = {text: item for item, text in enumerate(outside, count)}
        for earlier in self.runs:
            rows += np.delete(earlier.repairs, 1, axis=1).tolist()
            groups = (
                each.item for each in ended(self.transcript, earlier.run, "cut") if "texts" in each.item
            )
            rows += sorted(
                [group["round"], examples.get(group["texts"][0], -1), *mates]
                for group in groups
                if (mates := [self.items.get(text, -1) for text in group["texts"][1:]])
            )
        return [list(row) for row in dict.fromkeys(map(tuple, rows)) if -1 not in row]

    def _verdicts(self, earlier: EarlierRun) -> list[tuple[int, str]]:
        outcomes = ended(self.transcript, earlier.run, "cut") if not earlier.run.settings["examples"] else ()
        return sorted(
            (self.items[each.item["text"]], rater)
            for each in outcomes
            if each.item.get("text") in self.items
            for rater in each.result or ()
        )


def _texts(count: int) -> str:
    return "1 text was" if count == 1 else f"{count:,} texts were"
