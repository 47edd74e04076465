"""Rows of strings under a header."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt

_NO_GROUP = frozenset({"", "n/a", "#n/a", "nan", "null"})


@dataclass(frozen=True, slots=True)
class Table:
    """A header and rows of strings. Values are as they were typed, and rows as wide as the header."""

    columns: list[str]
    rows: list[list[str]] = field(repr=False)
    name: str
    """What messages call it."""
    nested: frozenset[str] = frozenset()
    """The columns that hold lists or objects, as JSON."""
    labels: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What the user has said that its own labels mean."""
    answers: tuple[str, ...] = ()
    """The columns that, by the file's own account, hold annotators' answers."""

    def has(self, *columns: str) -> bool:
        """Whether the table has all of these columns, whatever their case or padding."""
        return {*map(folded, columns)} <= {*map(folded, self.columns)}

    def index(self, column: str) -> int:
        """The position of a column, whatever its case or padding."""
        alike = [i for i, name in enumerate(self.columns) if folded(name) == folded(column)]
        matches = [i for i in alike if self.columns[i] == column] or alike
        if not matches:
            raise UsageError(f"{self.name} has no column {column!r}: its columns are {listed(self.columns)}.")
        if len(matches) > 1:
            raise UsageError(f"{self.name} has {len(matches)} columns called {column!r}: rename all but one.")
        return matches[0]

    def column(self, name: str) -> list[str]:
        index = self.index(name)
        return [row[index] for row in self.rows]

    def labels_in(self, column: str) -> list[str]:
        """A column of labels, with the user's meanings in the place of its own names."""
        meanings = {folded(label): meaning for label, meaning in self.labels.items()}
        return [meanings.get(folded(cell), cell) for cell in self.column(column)]


def folded(column: str) -> str:
    """The form in which column names, and the names of groups, are compared."""
    return column.strip().casefold()


def group_names(cells: Sequence[str]) -> list[str]:
    """Each cell in the commonest spelling of its value, whatever its case or padding, or else empty."""
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        if folded(cell) not in _NO_GROUP and cell.strip() != "NA":
            spellings.setdefault(folded(cell), cell.strip())
    return [spellings.get(folded(cell), "") for cell in cells]


def listed(columns: Iterable[str]) -> str:
    return ", ".join(repr(excerpt(column)) for column in columns)
