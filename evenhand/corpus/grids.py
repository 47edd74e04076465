"""A table from a grid of cells, without the rows that are not data."""

from collections.abc import Iterable

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus.layout import TOP, filled, find_header, names_texts
from evenhand.corpus.summary_rows import summary_rows
from evenhand.corpus.table import Table, folded

Record = tuple[int, list[str]]
"""A row's cells, after the line that it starts on."""


def table_of_grid(grid: Iterable[Record], header_row: int | None, name: str) -> Table:
    records = list(grid)
    if not (top := [(line, row) for line, row in records[: 10 * TOP] if filled(row)][:TOP]):
        return Table([], [], name)
    if header_row == 0:
        width = max(len(row) for _, row in top)
        columns = [str(number) for number in range(1, width + 1)] if width > 1 else ["text"]
    else:
        first = header_row or top[find_header([row for _, row in top])][0]
        if (columns := next((row for line, row in records if line == first), [])) == []:
            raise UsageError(f"No row of {name} starts on line {first}; check --header-row.")
        for line, title in (each for each in top if each[0] < first and not header_row):
            get_logger().warning(
                "Skipped a line above the header", file=name, line=line, text=excerpt(title[0])
            )
        records = _data(columns, [record for record in records if record[0] > first], name)
    rows = [_fitted(cells, len(columns), line, name) for line, cells in records]
    for place in sorted(summary_rows(rows), reverse=True):
        text = excerpt(", ".join(filter(None, rows.pop(place))))
        get_logger().warning("Skipped a row of totals or units", file=name, line=records[place][0], text=text)

    # Spreadsheets save columns that were once touched, though they have neither name nor values.
    while columns and not columns[-1] and not any(row[-1] for row in rows):
        for row in (columns, *rows):
            row.pop()
    return Table(columns, rows, name)


def _data(columns: list[str], records: list[Record], name: str) -> list[Record]:
    """The rows under a header, without its copies where files were joined, or a survey's further headers."""
    names, kept, skipped, below = list(map(folded, columns)), [], [], 1
    can_repeat = len(columns) > 1 or names_texts(columns)
    for place, record in enumerate(records):
        cells = record[1]
        is_copy = can_repeat and cells[1:] == columns[1:] and cells[0].lstrip("\ufeff") == columns[0]
        below = 1 if is_copy else below + 1
        if is_copy or (below <= 3 and _is_survey_header(names, records[place : place + 2], below)):
            skipped.append(record[0])
        else:
            kept.append(record)
    if skipped:
        get_logger().warning(
            "Skipped further header rows", file=name, rows=len(skipped), first_line=skipped[0]
        )
    return kept


def _is_survey_header(names: list[str], records: list[Record], number: int) -> bool:
    """Whether the first row is Qualtrics' questions or import ids, or SurveyMonkey's kinds of answer."""
    if any('"ImportId"' in cell for _, row in records for cell in row):  # Questions are above the ids.
        return True
    cells = list(map(folded, records[0][1]))
    under = dict(zip(names, cells, strict=False))
    is_second = under.get("responseid") == "response id" or under.get("startdate") == "start date"
    return number == 2 and (is_second or under.get("respondent id") == "" or "open-ended response" in cells)


def _fitted(cells: list[str], width: int, line: int, name: str) -> list[str]:
    if any(cells[width:]):
        raise UsageError(
            f"Line {line} of {name} has {len(cells)} fields but the header has {width}: put double quotes "
            "around any text that holds the delimiter, or check --delimiter and --header-row."
        )
    return cells if len(cells) == width else cells[:width] + [""] * (width - len(cells))
