"""Yes-or-no labels, as people write them."""

from contextlib import suppress

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus.columns import find_text_column
from evenhand.corpus.reading import Source, read_table
from evenhand.corpus.table import Table, folded, listed

_MEANINGS: dict[str, bool | None] = {
    **dict.fromkeys(("1", "true", "yes", "biased", "bias"), True),
    **dict.fromkeys(("0", "false", "no", "non-biased", "unbiased", "neutral"), False),
    "no agreement": None,
}
_STRAY = 0.01
"""The share of rows with other labels that does not stop the work."""
_MOST_NAMED = 8
_USUAL_NAMES = ("label", "is_biased", "biased", "label_bias", "bias")


def find_label_column(table: Table) -> str:
    names = {folded(name): name for name in table.columns}
    for name in _USUAL_NAMES:
        if name in names:
            return names[name]
    raise UsageError(f"{table.name} has no column of labels; name one of its columns 'label'.")


def read_labels(table: Table, column: str) -> list[bool | None]:
    """Whether each row is biased, or None where it is blank. Any other value is named, not guessed at."""
    cells = [_plain(cell) for cell in table.labels_in(column)]
    if odd := [number for number, cell in enumerate(cells, 1) if cell and cell.casefold() not in _MEANINGS]:
        found = f"Row {odd[0]} of {table.name} has the label {excerpt(cells[odd[0] - 1])!r}"
        if len(odd) > _STRAY * sum(map(bool, cells)):
            values = list(dict.fromkeys(cells[number - 1] for number in odd))[:_MOST_NAMED]
            raise UsageError(
                f"{found}; use 1/0, true/false, yes/no or Biased/Non-biased, or say what {listed(values)} "
                f"mean with --labels, as in --labels '{excerpt(values[0])}=yes,Other=no,Unsure='."
            )
        get_logger().warning(f"{found}. Rows whose labels are not understood are left out: {len(odd):,}.")
    return [_MEANINGS.get(cell.casefold()) for cell in cells]


def _plain(cell: str) -> str:
    """The cell without padding, with any spelling of 0 or 1, such as 1.0, reduced to the digit."""
    with suppress(ValueError):
        if float(cell) in (0, 1):
            return str(int(float(cell)))
    return cell.strip()


def read_examples(source: Source, text_column: str) -> dict[str, bool]:
    """The labelled texts in a file. They are in `text_column` if it has one, or else wherever is obvious."""
    table = read_table(source)
    texts = table.index(text_column if table.has(text_column) else find_text_column(table))
    if table.index(label_column := find_label_column(table)) == texts:
        raise UsageError(f"{table.name} needs a column of texts beside its labels.")
    labelled = zip((row[texts] for row in table.rows), read_labels(table, label_column), strict=True)
    if examples := {text: label for text, label in labelled if text.strip() and label is not None}:
        return examples
    raise UsageError(f"{table.name} has no labelled text; fill in its labels.")
