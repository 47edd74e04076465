"""Telling who gave each label in a file."""

from collections.abc import Iterator, Sequence

from evenhand.corpus import label_studio
from evenhand.corpus.labels import votes_in
from evenhand.corpus.table import Table, group_names
from evenhand.corpus.votes import voters

CODER = "coder_"
WHO = ("coder_id", "coder_name", "coder", label_studio.ANNOTATOR)
"""Columns that say whose row it is, and hold no labels."""


def coder_names(table: Table, columns: Sequence[str]) -> Iterator[list[str]]:
    """For each column of values that `read_labels_or_ratings` gives, each row's coder.

    A coder is known by a column that says whose row it is, by the names beside a cell of several votes, or
    else by the column or the vote's place in its cell.
    """
    who = next((name for name in WHO if table.has(name) and name not in columns), None)
    owners = group_names(table.column(who)) if who else [""] * len(table.rows)
    for column in columns:
        votes, suffix = votes_in(table, column), f" ({column})" if len(columns) > 1 else ""
        width = max(map(len, votes), default=1)
        if width == 1:
            yield [f"{CODER}{owner}{suffix}" if owner else column for owner in owners]
            continue
        names = [own if len(own) == len(cast) else [] for own, cast in zip(voters(table), votes, strict=True)]
        for place in range(width):
            yield [f"{CODER}{own[place] if place < len(own) else place + 1}{suffix}" for own in names]
