"""Yes-or-no labels, as people write them."""

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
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
