"""Yes-or-no labels, as people write them."""

import os

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
from evenhand.corpus.columns import find_text_column
from evenhand.corpus.reading import read_table
from evenhand.corpus.table import Table

_MEANINGS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "biased", "bias"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "non-biased", "unbiased", "neutral"), False),
}
_USUAL_NAMES = ("label", "is_biased", "biased", "label_bias", "bias")


def find_label_column(table: Table) -> str:
    names = {name.strip().casefold(): name for name in table.columns}
    for name in _USUAL_NAMES:
        if name in names:
            return names[name]
    raise UsageError(f"{table.name} has no column of labels; name one of its columns 'label'.")


def read_labels(table: Table, column: str) -> list[bool | None]:
    """Whether each row is biased, or None where it is blank. Any other value is named, not guessed at."""
    labels = []
    for number, cell in enumerate(table.column(column), 1):
        if (word := cell.strip().casefold()) and word not in _MEANINGS:
            raise UsageError(
                f"Row {number} of {table.name} has the label {excerpt(cell)!r}; "
                "use 1/0, true/false, yes/no or Biased/Non-biased, or leave it blank."
            )
        labels.append(_MEANINGS.get(word))
    return labels


def read_examples(path: str | os.PathLike[str], text_column: str) -> dict[str, bool]:
    """The labelled texts in a file. They are in `text_column` if it has one, or else wherever is obvious."""
    table = read_table(path)
    texts = table.index(text_column if text_column in table.columns else find_text_column(table))
    if table.index(label_column := find_label_column(table)) == texts:
        raise UsageError(f"{table.name} needs a column of texts beside its labels.")
    labelled = zip((row[texts] for row in table.rows), read_labels(table, label_column), strict=True)
    if examples := {text: label for text, label in labelled if text.strip() and label is not None}:
        return examples
    raise UsageError(f"{table.name} has no labelled text; fill in its labels.")
