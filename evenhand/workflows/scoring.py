"""Scoring a file of Best-Worst judgements, in the field's format: `Item1..ItemN,BestItem,WorstItem`."""

import os
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from string import ascii_uppercase
from typing import Literal, TypedDict, Unpack

import numpy as np

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus import Table, read_table, write_table
from evenhand.corpus.table import listed
from evenhand.corpus.tuples import item_columns, spelling_of
from evenhand.runs.options import check_keywords
from evenhand.scaling import Judgements, Method, score_items, tally
from evenhand.scaling.estimators import has_random_tuples


@dataclass(frozen=True, slots=True)
class ItemScore:
    """An item's score, and the counts behind it."""

    item: str
    score: float | None
    se: float | None
    best: int
    worst: int
    appearances: int


class JudgementColumns(TypedDict, total=False):
    """Where a file from another tool has its judgements."""

    item_columns: Sequence[str]
    best_column: str
    worst_column: str
    annotator_column: str | None
    picks: Literal["ids", "positions"] | None
    """Positions count from 1, or are letters from A. It is needed only where the picks could be either."""


def score(
    path: str | os.PathLike[str], method: Method | None = None, **columns: Unpack[JudgementColumns]
) -> list[ItemScore]:
    """Each item's score, highest first.

    By default the method is "count" if the tuples are random, and "model" if they group similar items.
    The model weighs each annotator by how much their votes say.
    """
    check_keywords(columns, JudgementColumns)
    names, judgements = read_judgements(path, **columns)
    scores, errors = score_items(judgements, method or _choose_method(judgements))
    estimates = [np.where(np.isnan(each), np.array(None), each) for each in (scores, errors)]
    values = [column.tolist() for column in (*estimates, *astuple(tally(judgements)))]
    rows = list(map(ItemScore, names, *values))
    return [rows[i] for i in np.argsort(-scores, kind="stable")]


def _choose_method(judgements: Judgements) -> Method:
    if has_random_tuples(judgements):
        get_logger().warning("Scoring by --method count, since the tuples look random.")
        return "count"
    get_logger().warning("Scoring by --method model, since the tuples group similar items.")
    return "model"


def read_judgements(
    path: str | os.PathLike[str], **columns: Unpack[JudgementColumns]
) -> tuple[list[str], Judgements]:
    """The items' names, without padding, and the votes. Items and referees are numbered as first seen."""
    table = read_table(path)
    slots = [*map(table.index, columns.get("item_columns", ()))] or item_columns(table)
    if len(slots) < 2:
        raise UsageError(
            f"{table.name} has no columns Item1, Item2 and so on: name its own with --item-columns, "
            f"--best-column and --worst-column, from {listed(table.columns)}."
        )
    best, worst = (spelling_of(table, name) for name in ("BestItem", "WorstItem"))
    ends = columns.get("best_column", best), columns.get("worst_column", worst)
    picked = [[cell.strip() for cell in pair] for pair in zip(*map(table.column, ends), strict=True)]
    if not table.rows:
        raise UsageError(f"{table.name} has only a header: add one row for each judgement.")
    tuples = [[row[slot].strip() for slot in slots] for row in table.rows]
    # Our own files, which have a Referee column, always hold ids.
    picks = columns.get("picks") or (
        "ids" if table.has("Referee") else _kind_of_picks(tuples, picked, table.name)
    )

    items: dict[str, int] = {}
    votes = []
    for number, (shown, chosen) in enumerate(zip(tuples, picked, strict=True), 1):
        meanings = _by_position(shown) if picks == "positions" else dict(zip(shown, shown, strict=True))
        _check_row(shown, dict(zip(ends, chosen, strict=True)), meanings, f"Row {number} of {table.name}")
        votes.append(
            [items.setdefault(name, len(items)) for name in (*shown, *(meanings[c] for c in chosen))]
        )

    grid = np.array(votes, np.int64)
    referees = np.array(_referees(table, columns.get("annotator_column")), np.int64)
    judgements = Judgements(len(items), grid[:, :-2], grid[:, -2], grid[:, -1], referees)
    checks = np.flatnonzero(judgements.attention_checks())
    if checks.size:
        get_logger().warning(
            "Some rows repeat an item or have the same best and worst; --method count takes them as they "
            "are, and the other methods leave them out",
            file=table.name,
            rows=checks.size,
            first_row=int(checks[0]) + 1,
        )
    return list(items), judgements


def write_judgements(
    path: str | os.PathLike[str], names: Sequence[str], judgements: Judgements, referee_names: Sequence[str]
) -> None:
    """Write the votes as `read_judgements` reads them, with a `Referee` column."""
    slots = [f"Item{slot + 1}" for slot in range(judgements.tuples.shape[1])]
    votes = zip(judgements.tuples, judgements.best, judgements.worst, judgements.referees, strict=True)
    rows = (
        [*(names[item] for item in shown), names[best], names[worst], referee_names[referee]]
        for shown, best, worst, referee in votes
    )
    write_table(path, [*slots, "BestItem", "WorstItem", "Referee"], rows)


def _by_position(shown: list[str]) -> dict[str, str]:
    numbered = {str(place): item for place, item in enumerate(shown, 1)}
    return numbered | dict(zip(ascii_uppercase, shown, strict=False))


def _kind_of_picks(tuples: list[list[str]], picked: list[list[str]], name: str) -> str:
    """Ids, unless every pick is also a position that would mean another item."""
    picks = [(pick, _by_position(shown)) for shown, pair in zip(tuples, picked, strict=True) for pick in pair]
    if all(pick.isdecimal() and pick in at for pick, at in picks) and any(
        at[pick] != pick for pick, at in picks
    ):
        raise UsageError(f"The picks in {name} could be positions; pass --picks positions, or --picks ids.")
    return "ids"


def _check_row(shown: list[str], chosen: dict[str, str], meanings: dict[str, str], where: str) -> None:
    if "" in shown:
        raise UsageError(f"{where} has a blank item: fill it in, or remove the row.")
    for column, pick in chosen.items():
        if pick not in meanings:
            raise UsageError(
                f"{where} has {excerpt(pick)!r} as its {column}, which is not among {listed(meanings)}: "
                "correct or remove the row, or check --picks."
            )


def _referees(table: Table, column: str | None) -> list[int]:
    if not (column or table.has("Referee")):
        return [0] * len(table.rows)
    seen: dict[str, int] = {}
    return [seen.setdefault(name.strip(), len(seen)) for name in table.column(column or "Referee")]
