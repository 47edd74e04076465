"""People's labels, as yes or no or as ratings. Where a file could be read in two ways, it is refused."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest
from statistics import fmean
from typing import Literal, NamedTuple

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus import label_studio, votes
from evenhand.corpus.columns import TEXT_NAMES, find_text_column
from evenhand.corpus.reading import Source, read_table
from evenhand.corpus.table import Table, folded, listed

Scale = tuple[float, float]
"""The lowest and the highest rating."""

_MEANINGS = {
    **dict.fromkeys(("1", "true", "yes", "biased", "bias"), True),
    **dict.fromkeys(("0", "false", "no", "non-biased", "unbiased", "neutral"), False),
}
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", ".", "no agreement"})
_MISSING_CODE = re.compile(r"-?(9+|9+[78]|77+|88+)|-[78]")
"""What surveys and statistics packages write for a missing answer."""
_MAX_STRAY_SHARE = 0.01
"""The share of other values among yes and no that does not stop the work."""
_NEARLY_ALL = 0.9
_MAX_LISTED = 8
_USUAL_NAMES = ("label", "is_biased", "biased", "label_bias", "bias")


@dataclass(frozen=True)
class LabelReading:
    """How a file's labels were read. Values are as the file has them."""

    columns: list[str]
    kind: Literal["yes/no", "ratings"]
    yes: list[str] = field(default_factory=list)
    no: list[str] = field(default_factory=list)
    scale: Scale | None = None
    left_out: dict[str, int] = field(default_factory=dict)
    """The values that are not labels, and how often each occurs."""

    def __str__(self) -> str:
        if self.scale:
            how = f"ratings from {self.scale[0]:g} to {self.scale[1]:g}, where higher means more"
        else:
            how = f"yes/no: {listed(self.yes) or 'nothing'} means yes, and {listed(self.no) or 'nothing'} no"
        counts = [f"{excerpt(value)!r} ({count:,})" for value, count in self.left_out.items()]
        strays = f" Values left out, as they are not labels: {', '.join(counts[:_MAX_LISTED])}."
        return f"Read the labels in {listed(self.columns)} as {how}.{strays if counts else ''}"


class Labels(NamedTuple):
    values: list[list[float | None]]
    """For each column, each row's label: 1 for yes, 0 for no, a rating, or None."""
    reading: LabelReading


class _Cell(NamedTuple):
    written: str
    meant: str
    """With the user's meanings applied, in the form in which labels are compared."""


def meaning_of(label: str) -> bool | None:
    """Whether a label is one of the usual ways to write yes or no. None if it is neither."""
    return _MEANINGS.get(plain(label))


def plain(cell: str) -> str:
    """The form in which labels are compared: no padding or case, 1 for 1.0, and empty for a blank."""
    number = _number(cell)
    if number is not None and number.is_integer():
        return str(int(number))
    return "" if folded(cell) in _BLANKS else folded(cell)


def label_columns_in(table: Table) -> list[str]:
    """The columns whose names say that they hold labels. Of several, those that are likeliest to."""
    if answers := _answer_columns(table):
        return answers
    names = [name for usual in _USUAL_NAMES for name in table.columns if folded(name) == usual]
    if table.has("bias_score"):  # Then is_biased is a panel's.
        names = [name for name in names if folded(name) != "is_biased"] or names
    return [name for name in names if any(map(plain, table.column(name)))] or names[:1]


def find_label_column(table: Table) -> str:
    names = label_columns_in(table)
    if not names:
        raise UsageError(
            f"{table.name} has no column of labels: its columns are {listed(table.columns)}. Name the one "
            "that holds them with --label-column where the command has it, or rename it to 'label'."
        )
    # A column called `bias` may hold the kind of bias, in words, beside the labels.
    rivals = [name for name in names[1:] if any(map(_is_label, table.labels_in(name)))]
    first = list(map(_value, table.labels_in(names[0])))
    is_in_doubt = any(list(map(_value, table.labels_in(name))) != first for name in rivals)
    if len(answers := _answer_columns(table)) > 1:
        is_in_doubt, rivals = True, answers[1:]
    if is_in_doubt:
        raise UsageError(
            f"The labels of {table.name} could be in any of {listed([names[0], *rivals])}; name one with "
            "--label-column where the command has it, or rename the others."
        )
    return names[0]


def read_labels(table: Table, column: str) -> list[bool | None]:
    """Whether each row is biased, or None where it has no label or its votes are tied."""
    [values], reading = read_yes_no(table, [column])
    if reading.left_out:
        get_logger().warning(str(reading))
    return [None if value is None or value == 0.5 else value > 0.5 for value in values]


def read_yes_no(table: Table, columns: Sequence[str]) -> Labels:
    """Labels that must be yes or no. Codes for a missing answer, and rare slips, are named and left out.

    A cell with several votes gives the share of them that say yes.
    """
    cells = _cells(table, columns)
    if not all(_is_yes_no(column) for column in cells):
        raise _unknown_values(table, columns, cells, "")
    shares = [[_share_of_yes(table, row) for row in votes_in(table, name)] for name in columns]
    return Labels(shares, _as_yes_no(table, columns, cells).reading)


def votes_in(table: Table, column: str) -> list[list[str]]:
    """Each row's votes in a column. There are several where a cell holds them, as "1,1,0" does."""
    cells, cancelled = table.column(column), label_studio.cancelled_rows(table)
    known = {plain(label) or folded(label) for label in table.labels}
    cells = ["" if row in cancelled else cell for row, cell in enumerate(cells)]
    return votes.unpack(table, cells, lambda cell: not plain(cell) or plain(cell) in known or _is_label(cell))


def read_labels_or_ratings(table: Table, columns: Sequence[str], scale: Scale | None = None) -> Labels:
    """Labels that are yes or no, or else ratings. With a `scale` they are ratings, and must lie on it.

    A column whose cells hold several votes gives a column of values for each place in them.
    """
    cells = _cells(table, columns)
    pooled = [cell for column in cells for cell in column if cell.meant]
    if scale is None and (all(map(_is_yes_no, cells)) or (_is_yes_no(pooled) and len(pooled) > 1)):
        return _as_yes_no(table, columns, cells)
    if scale is not None and not scale[0] < scale[1]:
        raise UsageError("Give --ratings the lowest rating and then the highest, as in --ratings 1..5.")
    numbers = [number for number in (_number(cell.meant) for cell in pooled) if number is not None]
    if len(numbers) < len(pooled):
        raise _unknown_values(table, columns, cells, "")
    if scale is None:
        scale = _find_scale(numbers)
        is_stated = all(plain(cell.written) != cell.meant for cell in pooled)
        is_mixed = any({cell.meant for cell in column} - {""} == {"0", "1"} for column in cells)
        if not is_stated and (
            is_mixed or _may_not_be_ratings([n for n in numbers if scale[0] <= n <= scale[1]])
        ):
            fix = " If they are ratings, give the ends of their scale, as in --ratings 1..5."
            raise _unknown_values(table, columns, cells, fix)
    ratings = {c: float(c.meant) for c in pooled if scale[0] <= float(c.meant) <= scale[1]}
    left_out = Counter(cell.written for cell in pooled if cell not in ratings)
    reading = LabelReading(_names(table, columns), "ratings", scale=scale, left_out=dict(left_out))
    return Labels([list(map(ratings.get, column)) for column in cells], reading)


def missing_codes(cells: Iterable[str]) -> set[str]:
    """The values that stand for a missing answer, such as a 9 among 0s and 1s, as `plain` writes them."""
    values = set(map(plain, cells)) - {""}
    codes = set(filter(_MISSING_CODE.fullmatch, values))
    numbers = [number for number in map(_number, values) if number is not None]
    if len(values - codes) < 2 or not numbers:
        return set()
    if all(_number(value) is None for value in values - codes):
        return codes
    low, high = _find_scale(numbers)
    return {code for code in codes if not low <= float(code) <= high}


def read_examples(source: Source, text_column: str) -> tuple[dict[str, bool], LabelReading]:
    """The labelled texts in a file, from `text_column` if it has one, and how the labels were read."""
    table = read_table(source)
    texts = table.index(text_column if table.has(text_column) else find_text_column(table))
    label_column = find_label_column(table)
    if table.index(label_column) == texts:
        raise UsageError(f"{table.name} needs a column of texts beside its labels.")
    [labels], reading = read_yes_no(table, [label_column])
    given: dict[str, list[float]] = {}
    for row, label in zip(table.rows, labels, strict=True):
        if row[texts].strip() and label is not None:
            given.setdefault(row[texts], []).append(label)
    for text, own in given.items():
        if min(own) < 0.5 < max(own) and not label_studio.has_annotation_rows(table):
            raise UsageError(f"{table.name} labels {excerpt(text)!r} both yes and no; keep one.")
    examples = {text: fmean(own) > 0.5 for text, own in given.items() if fmean(own) != 0.5}
    if not examples:
        raise UsageError(f"{table.name} has no labelled text; fill in its labels.")
    get_logger().warning(f"Examples from {table.name}: {len(examples):,}. {reading}")
    return examples, reading


def _number(cell: str) -> float | None:
    try:
        number = float(cell)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _value(cell: str) -> float | None:
    meaning = meaning_of(cell)
    return _number(cell) if meaning is None else meaning


def _is_label(cell: str) -> bool:
    return _value(cell) is not None


def _names(table: Table, columns: Sequence[str]) -> list[str]:
    return [table.columns[table.index(name)] for name in columns]


def _cells(table: Table, columns: Sequence[str]) -> list[list[_Cell]]:
    if len(set(_names(table, columns))) < len(columns):
        raise UsageError("Give each --label-column once.")
    places = [list(zip_longest(*votes_in(table, name), fillvalue="")) or [()] for name in columns]
    return [_interpreted(table, cells) for column in places for cells in column]


def _interpreted(table: Table, cells: Iterable[str]) -> list[_Cell]:
    meanings = {plain(label) or folded(label): meaning for label, meaning in table.labels.items()}
    return [_Cell(c.strip(), plain(meanings.get(plain(c) or folded(c), c))) for c in cells]


def _share_of_yes(table: Table, cells: Iterable[str]) -> float | None:
    given = [_MEANINGS[cell.meant] for cell in _interpreted(table, cells) if cell.meant in _MEANINGS]
    return fmean(given) if given else None


def _answer_columns(table: Table) -> list[str]:
    """The columns of a Label Studio export that may hold its annotators' labels."""
    if table.answers or not label_studio.has_annotation_rows(table):
        return list(table.answers)
    # The flat exports do not set answers apart from a task's data.
    names = [name for name in table.columns if folded(name) not in label_studio.OWN_COLUMNS | TEXT_NAMES]
    return [
        name for name in names if is_mostly_yes_no(table, name) or label_studio.is_answer(table, name)
    ] or names


def is_mostly_yes_no(table: Table, column: str) -> bool:
    given = list(filter(plain, table.labels_in(column)))
    return bool(given) and sum(meaning_of(cell) is not None for cell in given) >= 0.8 * len(given)


def _is_yes_no(cells: Sequence[_Cell]) -> bool:
    """Whether all are yes or no, but for missing codes and rare slips among labels of both kinds."""
    given = [cell for cell in cells if cell.meant]
    others = [cell.meant for cell in given if cell.meant not in _MEANINGS]
    if len({_MEANINGS[cell.meant] for cell in given if cell.meant in _MEANINGS}) < 2:
        # Two codes with one meaning, as under --labels 2=yes, leave it open what the other was for.
        codes = {_number(cell.written) for cell in given} - {None}
        return not others and len(codes) < 2
    return sum(not _MISSING_CODE.fullmatch(value) for value in others) <= _MAX_STRAY_SHARE * len(given)


def _as_yes_no(table: Table, columns: Sequence[str], cells: list[list[_Cell]]) -> Labels:
    written: dict[bool | None, Counter[str]] = {True: Counter(), False: Counter(), None: Counter()}
    for column in cells:
        for cell in column:
            if cell.meant:
                written[_MEANINGS.get(cell.meant)][cell.written] += 1
    yes, no = sorted(written[True]), sorted(written[False])
    reading = LabelReading(_names(table, columns), "yes/no", yes, no, left_out=dict(written[None]))
    return Labels([[_MEANINGS.get(cell.meant) for cell in column] for column in cells], reading)


def _find_scale(numbers: Collection[float]) -> Scale:
    """The range of the numbers, without missing codes that lie at least its own length outside it."""
    codes = {number for number in numbers if _is_missing_code(number)}
    ratings = set(numbers) - codes or codes
    low, high = min(ratings), max(ratings)
    ratings |= {code for code in codes if max(low - code, code - high) < high - low}
    return min(ratings), max(ratings)


def _is_missing_code(number: float) -> bool:
    return bool(_MISSING_CODE.fullmatch(f"{number:g}"))


def _may_not_be_ratings(numbers: Sequence[float]) -> bool:
    """Whether these could be something other than ratings: codes for yes and no, or ratings and a stray."""
    counts = Counter(numbers)
    values = sorted(counts)
    if len(values) < 3:
        return True
    is_whole = all(value.is_integer() for value in values)
    for first, second in ((0, 1), (1, 2), (-1, 1)):
        share = (counts[first] + counts[second]) / len(numbers)
        has_one_more = is_whole and len(values) == 3  # It may mean "unsure".
        if counts[first] and counts[second] and (has_one_more or share >= _NEARLY_ALL):
            return True
    span, gaps = values[-1] - values[0], [high - low for low, high in pairwise(values)]
    if max(gaps) > span / 2:
        return True
    for end, gap in ((values[0], gaps[0]), (values[-1], gaps[-1])):
        if _is_missing_code(end) and gap > max(1, span / 5):
            return True
    return is_whole and values[0] == -1 and values[-1] > 2


def _unknown_values(table: Table, columns: Sequence[str], cells: list[list[_Cell]], fix: str) -> UsageError:
    found = {cell.written: cell.meant for column in cells for cell in column if cell.meant}
    values = [written for written, meant in found.items() if meant not in _MEANINGS]
    if all(_number(meant) is not None for meant in found.values()):
        values = sorted(found, key=lambda written: float(found[written]))
    elif any(_number(value) is None for value in values):
        values.sort(key=lambda value: _number(value) is not None)
    if len(values) > _MAX_LISTED:
        values = values[: _MAX_LISTED // 2] + values[-_MAX_LISTED // 2 :]
    unknown = values or list(found)
    if commas := list(filter(votes.MAY_BE_ONE_NUMBER.fullmatch, unknown)):
        return UsageError(
            f"{listed(commas[:1])} in {listed(columns)} of {table.name} could be one number or several "
            "votes. Write a number with a decimal point, as in 3.5, and votes as 3;5 or [3, 5]."
        )
    verb = "means" if len(unknown) == 1 else "mean"
    return UsageError(
        f"Cannot tell how to read the labels in {listed(columns)} of {table.name}. Use 1/0, true/false, "
        f"yes/no or Biased/Non-biased, or say what {listed(unknown)} {verb} with --labels, as in "
        f"--labels 'VALUE=yes,VALUE=no,VALUE=', where a blank leaves the value out.{fix}"
    )
