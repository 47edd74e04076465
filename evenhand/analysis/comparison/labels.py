"""People's labels as a comparison uses them, whether they are flags, ratings or classes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from evenhand.analysis.comparison.estimates import weights_by_item
from evenhand.analysis.comparison.groups import Groups
from evenhand.analysis.comparison.results import Line
from evenhand.analysis.comparison.samples import why_not_random
from evenhand.analysis.scores import Scores
from evenhand.analysis.validation.classes import read_classes
from evenhand.analysis.validation.gold import Gold, read_gold
from evenhand.core.errors import UsageError
from evenhand.corpus import read_table
from evenhand.corpus.labels import Scale
from evenhand.scaling import Floats
from evenhand.workflows.annotation import reviews


class Labels(NamedTuple):
    gold: Gold
    classes: list[str]
    """Empty unless they are a category's."""
    values: list[Floats]
    """Each text's label, or NaN: one array, or one for each class."""
    weights: Floats | None
    problem: str | None
    """Why nothing can be estimated from them."""
    notes: list[str]
    record: dict[str, Any]


@dataclass(frozen=True)
class Labelling:
    """The file of labels, if there is one, and how to read it."""

    gold: str | os.PathLike[str] | None
    label_columns: Sequence[str]
    text_column: str | None
    ratings: Scale | None

    def __post_init__(self) -> None:
        if self.gold is None and (self.label_columns or self.text_column or self.ratings):
            raise UsageError("--label-column, --text-column and --ratings need --gold, the file of labels.")
        if self.gold is not None and Path(self.gold).name == reviews.FILE_NAME:
            raise UsageError(
                "The review queue is not a random sample; label the one that `evenhand validate` draws."
            )

    def read(self, study: Scores, groups: Groups, folder: Path) -> Labels | None:
        if self.gold is None:
            return None
        table, count = read_table(self.gold), len(study.corpus.texts)
        if study.column and study.classes:
            if self.ratings:
                raise UsageError(f"The column {study.column.name!r} is a category; leave out --ratings.")
            named = read_classes(table, study.column, self.label_columns, self.text_column, folder=folder)
            found, classes, notes, record = named.gold, named.classes, [*named.notes], named.for_record()
            values = [named.by_item(place, count) for place in range(len(classes))]
        else:
            found = read_gold(
                table, study.corpus, self.label_columns, self.text_column, self.ratings, folder=folder
            )
            classes, values, notes, record = (
                [],
                [found.by_item(count)],
                [str(found.reading)],
                found.for_record(),
            )
        if found.unmatched:
            notes.append(f"Labelled rows that are not in the run are left out: {found.unmatched:,}.")
        weights = weights_by_item(found, count)
        problem = why_not_random(study, groups, folder, Path(self.gold), values[0], weights)
        return Labels(found, classes, values, weights, problem, notes, record)


def measures_of(study: Scores, labels: Labels | None) -> list[tuple[str | None, Scores, Floats | None]]:
    """What is compared, with its labels: the run's values or, for a category, each class as a flag."""
    if not study.classes:
        return [(None, study, labels.values[0] if labels else None)]
    return [
        (name, study.of_class(place), labels.values[place] if labels else None)
        for place, name in enumerate(labels.classes if labels else study.classes)
    ]


def as_part(lines: list[Line], name: str | None, study: Scores) -> list[Line]:
    """Lines that name any class, and leave out a flag's mean, which only repeats its share."""
    is_flag = study.column is not None and study.column.kind == "flag"
    return [
        Line(
            {**({"class": name} if name else {}), **line.names},
            {
                m: f
                for m, f in line.figures.items()
                if not (is_flag and m == "mean_score" and "panel" in line.figures)
            },
        )
        for line in lines
    ]
