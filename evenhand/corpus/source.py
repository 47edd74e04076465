"""A file, with what the user has said about how to read it."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field


@dataclass(frozen=True)
class File:
    """A path that says how to read it. Give it wherever a file of texts, labels or judgements is taken.

    Args:
        path: A file, a folder of text files, or "-" for stdin.
        encoding: Any that Python knows, such as "cp1251".
        delimiter: One character, or "tab".
        header_row: The row of column names, counted from 1 as a spreadsheet does. 0 means that there is none.
        sheet: A sheet's name, or its number from 1.
        json_path: The keys that lead to the rows of nested data, with dots between them.
        labels: What each of the file's own labels means, such as `{"Slanted": "yes", "Unsure": ""}`.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None
    json_path: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)
