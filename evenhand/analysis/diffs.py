"""What differs between two runs: settings, prompts, cost and scores."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import ndiff
from typing import Any, NamedTuple

import numpy as np

from evenhand.analysis.tables import Cell, Results
from evenhand.audit import Audit
from evenhand.audit.api import choose_any_run
from evenhand.core.errors import UsageError
from evenhand.core.frames import to_frame
from evenhand.core.text import excerpt
from evenhand.runs.spending import dollars, total_cost
from evenhand.scaling.ranks import percentiles, spearman
from evenhand.workflows.annotation.study import Study

_BEYOND = 1.96
_FEWEST_TO_EQUATE = 10
_IN_PROMPTS = ("instructions", "notes", "codebook", "wordings")
"""Settings that are too long for a table, and that show in the prompts."""


class Shift(NamedTuple):
    """A text that both runs scored."""

    text: str
    first: float
    second: float
    errors: float
    """The change, in standard errors of a difference, once runs on different texts are put on one scale."""


@dataclass(frozen=True)
class RunDiff:
    """The differences between two runs."""

    tables: list[Results]
    moves: list[Shift]
    """Every text that both scored, those that moved most first."""

    def to_pandas(self) -> Any:
        """`moves` as a data frame."""
        return to_frame(self.moves, Shift._fields)

    def __str__(self) -> str:
        return "\n\n".join(str(table) if table.rows else f"{table.title}: none." for table in self.tables)


class _Side(NamedTuple):
    settings: dict[str, str]
    prompts: dict[str, list[str]]
    cost: list[Cell]
    study: Study | None


def diff_runs(
    first: str | os.PathLike[str],
    second: str | os.PathLike[str],
    *,
    runs: tuple[str | None, str | None] = (None, None),
    limit: int = 10,
) -> RunDiff:
    """Compare two folders' latest runs, or those that `runs` names. `limit` texts that moved are listed."""
    a, b = _read(first, runs[0]), _read(second, runs[1])
    changed = (name for name in a.settings | b.settings if a.settings.get(name) != b.settings.get(name))
    settings: list[list[Cell]] = [
        [name, *(excerpt(s.settings.get(name, ""), 60) for s in (a, b))] for name in changed
    ]
    prompts: list[list[Cell]] = [
        [agent, "Second" if line[0] == "+" else "First", line[2:]]
        for agent in a.prompts
        if agent in b.prompts
        for line in ndiff(a.prompts[agent], b.prompts[agent])
        if line[0] in "+-"
    ]
    tables = [
        Results("Settings that differ", ["Setting", "First", "Second"], settings),
        Results("Lines of instructions that differ", ["Agent", "Only in", "Line"], prompts),
        Results("Cost", ["Run", "Calls", "Tokens", "Cost"], [["First", *a.cost], ["Second", *b.cost]]),
    ]
    if not (a.study and b.study):
        return RunDiff(tables, [])
    if a.settings.get("within") != b.settings.get("within"):
        why: list[Cell] = ["Not compared", "The runs differ in --within, so their scores share no scale."]
        return RunDiff([*tables, Results("Scores", ["Measure", "Value"], [why])], [])
    moves = sorted(_moves(a.study, b.study), key=lambda move: -abs(np.nan_to_num(move.errors)))
    return RunDiff([*tables, *_score_tables(a.study, b.study, moves, limit)], moves)


def _read(folder: str | os.PathLike[str], wanted: str | None) -> _Side:
    with Audit(folder) as audit, audit.reading():
        transcript = audit.transcript
        if not (run := choose_any_run(transcript.runs(), wanted)):
            raise UsageError(f"{folder} holds no run yet.")
        prompts: dict[str, list[str]] = {}
        for agent, _, request in transcript.first_requests(run.id, "<votes>"):
            opening = [str(turn.get("content")) for turn in request["messages"][:-1]]
            lines = "\n".join([*opening, *request.get("answers", ())]).splitlines()
            prompts[agent] = sorted({*prompts.get(agent, ()), *filter(None, lines)})
        uses = transcript.usage(run.id)
        cost: list[Cell] = [
            sum(u.calls for u in uses),
            sum(u.tokens for u in uses),
            dollars(total_cost(u.cost for u in uses)),
        ]
        settings = {"version": run.version, "workflow_version": run.workflow_version, "seed": run.seed}
        settings |= run.settings
        return _Side(dict(_flat(settings)), prompts, cost, Study.so_far(transcript, run))


def _flat(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and value and all(isinstance(each, dict) and "name" in each for each in value):
        value = {seat["name"]: {key: part for key, part in seat.items() if key != "name"} for seat in value}
    if isinstance(value, dict) and path != "examples":
        for name, part in value.items():
            yield from () if name in _IN_PROMPTS else _flat(part, f"{path}.{name}".lstrip("."))
    elif value is not None:
        yield path, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _moves(a: Study, b: Study) -> Iterator[Shift]:
    ours, theirs = _scored(a), _scored(b)
    texts = [text for text in ours if text in theirs]
    first, first_errors = np.array([ours[text] for text in texts]).reshape(-1, 2).T
    second, second_errors = np.array([theirs[text] for text in texts]).reshape(-1, 2).T
    equated, stretch = second, 1.0
    if ours.keys() != theirs.keys() and len(texts) >= _FEWEST_TO_EQUATE and second.std():
        # A score is relative to its corpus, so other texts shift and stretch the scale of the shared ones.
        stretch = first.std() / second.std()
        equated = first.mean() + stretch * (second - second.mean())
    errors = np.hypot(first_errors, stretch * second_errors)
    changes = (equated - first) / np.where(errors > 0, errors, np.nan)
    yield from map(Shift, texts, first.tolist(), second.tolist(), changes.tolist())


def _scored(study: Study) -> dict[str, list[float]]:
    """Each scored text's score and standard error."""
    measured = zip(study.corpus.texts, np.transpose(study.measured).tolist(), strict=True)
    return {text: pair for text, pair in measured if not np.isnan(pair[0])}


def _correlation(study: Study, moves: list[Shift]) -> list[Cell]:
    """Spearman's correlation between the runs. Under --within, texts are ranked inside their groups."""
    first, second = np.array([move[1:3] for move in moves]).T
    if not (within := study.run.settings.get("within")):
        return ["Spearman", spearman(first, second)]
    group_of = dict(zip(study.corpus.texts, study.corpus.by_item(within), strict=True))
    groups = np.array([group_of[move.text].strip() for move in moves])
    for rows in (groups == name for name in set(groups)):
        first[rows], second[rows] = percentiles(first[rows]), percentiles(second[rows])
    return [f"Spearman, within each value of {within}", spearman(first, second)]


def _score_tables(a: Study, b: Study, moves: list[Shift], limit: int) -> Iterator[Results]:
    first, second = np.array([move[1:3] for move in moves]).reshape(-1, 2).T
    beyond = [move for move in moves if abs(move.errors) > _BEYOND]
    rows: list[list[Cell]] = [["Texts that both scored", len(moves)]]
    if len(moves) > 1:
        rows += [
            _correlation(a, moves),
            ["Mean absolute change", float(np.abs(second - first).mean())],
        ]
        if a.cut is not None and b.cut is not None:
            rows.append(["Flags that changed", int(((first > a.cut) != (second > b.cut)).sum())])
        rows += [
            ["Texts that moved beyond their error", len(beyond)],
            ["Texts that chance alone would move", round(0.05 * len(moves))],
        ]
    yield Results("Scores", ["Measure", "Value"], rows)
    listed: list[list[Cell]] = [[excerpt(move.text, 80), *move[1:]] for move in beyond[: limit or None]]
    yield Results(
        "Texts that moved most, beyond their error", ["Text", "First", "Second", "Standard errors"], listed
    )
