"""Rows as a pandas data frame. pandas is optional, so it is imported only here."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evenhand.core.extras import missing_packages


class Records(list[dict[str, Any]]):
    """A list with a dictionary for each row."""

    def __init__(self, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
        super().__init__(dict(zip(columns, row, strict=True)) for row in rows)
        self.columns = columns

    def to_pandas(self) -> Any:
        """The rows as a data frame."""
        return to_frame(self, self.columns)


def to_frame(
    rows: Iterable[Sequence[object] | Mapping[str, object]], columns: Sequence[str] | None = None
) -> Any:
    try:
        import pandas
    except ImportError:
        raise missing_packages("to_pandas()", "pandas") from None
    return pandas.DataFrame(list(rows), columns=columns)
