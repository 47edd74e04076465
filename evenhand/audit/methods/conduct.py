"""What took place in a run and in its folder, as against what the settings allowed."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from evenhand.core.markdown import inline
from evenhand.core.text import counted
from evenhand.protocols.annotation.tuples import Draw
from evenhand.transcript import Transcript
from evenhand.transcript.records import Conclusion, RecordedRun
from evenhand.workflows.annotation.changes import Changes, listed

_CONVERSATIONS = """
    SELECT o.stage, o.body ->> '$.status', o.body ->> '$.item.draw', (
        SELECT json_group_array(json_array(m.body ->> '$.sender', m.body ->> '$.type'))
        FROM events AS m
        WHERE m.conversation = o.conversation AND m.kind = 'message' AND m.run = o.run
            AND m.stage = o.stage AND m.attempt = o.attempt)
    FROM json_each(?) AS wanted CROSS JOIN events AS o WHERE o.seq = wanted.value
"""
_TUPLE_STAGES = ("compare", "review")
_LATER_ROUNDS = {"Rebuttal", "LineupDiscussion"}


@dataclass
class Conduct:
    """Counts of the conversations behind a conclusion, by what happened in them."""

    draws: Counter[Draw] = field(default_factory=Counter)
    second_votes: int = 0
    debated: int = 0
    judged: int = 0
    speakers: set[str] = field(default_factory=set)
    refusals: Counter[str] = field(default_factory=Counter)
    """By the agent that refused."""
    refused: int = 0
    """Those in which any agent refused."""
    covered: int = 0
    """Those of them that gave a result all the same."""

    @classmethod
    def read(cls, transcript: Transcript, conclusion: Conclusion) -> Self:
        found = cls()
        outcomes = transcript.latest_outcomes(conclusion.run, until=conclusion.seq)
        for stage, status, draw, messages in transcript.stream(_CONVERSATIONS, json.dumps(outcomes)):
            senders: defaultdict[str, set[str]] = defaultdict(set)
            for sender, kind in json.loads(messages):
                senders[kind].add(sender)
                found.speakers.add(sender)
            if refusing := senders.get("Refusal"):
                found.refusals.update(refusing)
                found.refused += 1
                found.covered += status == "done"
            if stage in _TUPLE_STAGES:
                found.draws[Draw(draw or 0)] += 1
                found.second_votes += stage == "review"
                found.debated += bool(senders.keys() & _LATER_ROUNDS)
                found.judged += "Ruling" in senders
        return found


def refusals(conduct: Conduct) -> Iterator[str]:
    if conduct.refused:
        whose = ", ".join(f"{count:,} by {inline(name)}" for name, count in sorted(conduct.refusals.items()))
        covered = f"{conduct.covered:,}" if conduct.covered else "none"
        yield (
            f"There were refusals in {counted(conduct.refused, 'conversation')} ({whose}), "
            f"of which {covered} still gave a result from other replies."
        )


def other_runs(transcript: Transcript, run: RecordedRun) -> Iterator[str]:
    """The folder's other runs of the same workflow, from which this one may have been picked."""
    others = [each for each in transcript.runs() if each.workflow == run.workflow and each.id != run.id]
    for when, runs in (
        ("earlier", [each for each in others if each.began <= run.began]),
        ("later", [each for each in others if each.began > run.began]),
    ):
        if runs:
            names = [name for each in runs for name in differences(each, run)]
            yield (
                f"The folder also records {counted(len(runs), f'{when} run')}, which differed from this one "
                f"in {listed(names)}."
            )


def differences(other: RecordedRun, run: RecordedRun) -> list[str]:
    """The names of the settings in which two runs of a workflow differ."""
    if run.workflow != "annotate":
        keys = [
            key for key in other.settings | run.settings if other.settings.get(key) != run.settings.get(key)
        ]
        named = ["the input" if key in ("corpus", "texts") else key for key in keys]
        return list(dict.fromkeys(named + ["the seed"] * (other.seed != run.seed))) or [
            "the workflow's version"
        ]
    changes = Changes.since(other, run.settings, run.seed)
    texts = ["the input"] * (other.settings["corpus"] != run.settings["corpus"])
    names = [*texts, *changes.tuples, *changes.calls, *changes.amount]
    return list(dict.fromkeys(names)) or ["the settings for scoring"]
