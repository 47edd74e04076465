"""Scoring a file of Best-Worst judgements, in the field's format: `Item1..ItemN,BestItem,WorstItem`."""

import os
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus import Table, read_table, write_table
from evenhand.scaling import Judgements, Method, score_items, tally

_ITEM_COLUMN = re.compile(r"\s*item\d+\s*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ItemScore:
    """An item's score, and the counts behind it."""

    item: str
    score: float | None
    se: float | None
    best: int
    worst: int
    appearances: int


def score(path: str | os.PathLike[str], method: Method = "count") -> list[ItemScore]:
    """Each item's score, highest first: (best - worst) / appearances, or by maximum likelihood."""
    names, judgements = read_judgements(path)
    scores, errors = score_items(judgements, method)
    estimates = [np.where(np.isnan(values), np.array(None), values) for values in (scores, errors)]
    columns = [column.tolist() for column in (*estimates, *astuple(tally(judgements)))]
    rows = list(map(ItemScore, names, *columns))
    return [rows[i] for i in np.argsort(-scores, kind="stable")]


def read_judgements(path: str | os.PathLike[str]) -> tuple[list[str], Judgements]:
    """The items' names, without padding, and the votes. Items and referees are numbered as first seen."""
    table = read_table(path)
    if len(slots := item_columns(table)) < 2:
        raise UsageError(
            f"{table.name} is not a file of judgements: "
            "give it the columns Item1, Item2 and so on, BestItem and WorstItem."
        )
    best_column, worst_column = table.index("BestItem"), table.index("WorstItem")
    if not table.rows:
        raise UsageError(f"{table.name} has only a header: add one row for each judgement.")

    items: dict[str, int] = {}
    votes = []
    for number, row in enumerate(table.rows, 1):
        shown = [row[slot].strip() for slot in slots]
        chosen = [row[best_column].strip(), row[worst_column].strip()]
        _check_row(shown, chosen, f"Row {number} of {table.name}")
        votes.append([items.setdefault(name, len(items)) for name in shown + chosen])

    grid = np.array(votes, np.int64)
    referees = np.array(_referees(table), np.int64)
    judgements = Judgements(len(items), grid[:, :-2], grid[:, -2], grid[:, -1], referees)
    if (checks := np.flatnonzero(judgements.attention_checks())).size:
        get_logger().warning(
            "Some rows repeat an item or have the same best and worst, and are counted as they are "
            "(--method mle leaves them out)",
            file=table.name,
            rows=checks.size,
            first_row=int(checks[0]) + 1,
        )
    return list(items), judgements


def item_columns(table: Table) -> list[int]:
    return [index for index, name in enumerate(table.columns) if _ITEM_COLUMN.fullmatch(name)]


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


def _check_row(shown: list[str], chosen: list[str], where: str) -> None:
    if "" in shown:
        raise UsageError(f"{where} has a blank item: fill it in, or remove the row.")
    for column, name in zip(("BestItem", "WorstItem"), chosen, strict=True):
        if name not in shown:
            raise UsageError(
                f"{where} has {excerpt(name)!r} as its {column}, which is not among its items: "
                "correct or remove the row."
            )


def _referees(table: Table) -> list[int]:
    if not table.has("Referee"):
        return [0] * len(table.rows)
    seen: dict[str, int] = {}
    return [seen.setdefault(name.strip(), len(seen)) for name in table.column("Referee")]
