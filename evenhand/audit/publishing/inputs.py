"""Which of a folder's texts and columns are published, and what stands for the others."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from evenhand.audit.publishing.phrases import (
    FRAGMENT,
    Phrases,
    Words,
    fragments_of,
    near_duplicates,
    words_of,
)
from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
from evenhand.corpus import Corpus, Table
from evenhand.corpus.markup import visible_text
from evenhand.corpus.sentences import PLACE_COLUMNS
from evenhand.corpus.table import folded, group_names
from evenhand.runs.recorded import RunRecord, read_rows
from evenhand.transcript import Transcript
from evenhand.transcript.dialogue import strings

BUILT_IN = ("annotate", "augment", "debias", "explain", "predict")
_IDENTIFIER = re.compile(r"(?=.*[^\W\d])(?=.*[\d@])\S{8,}")


@dataclass(frozen=True)
class PublicInput:
    """One run's input as it is published."""

    corpus: Corpus
    names: dict[str, str]
    """The published name of each column that is still there, by its folded name."""
    ids: dict[str, str]
    """The published id of each text, by its id in the source."""


class Inputs:
    """The input of every run in a folder.

    Texts that only an earlier run had are withheld too, since a row is often removed for a reason.
    """

    def __init__(
        self, transcript: Transcript, withhold: Sequence[str], keep: Collection[str], no_texts: bool
    ) -> None:
        runs = transcript.runs()
        records = [r for run in runs if run.workflow and (r := RunRecord.read(transcript, run.id))]
        if (withhold or no_texts) and not (records and all(run.workflow for run in runs)):
            raise UsageError(
                "This folder has a run that recorded no input table, so its texts cannot be told from the "
                "rest. Publish it whole, or run the study as a Workflow in a folder of its own."
            )
        self.records = {record.run.id: record for record in records}
        self._keep = set(map(folded, keep))
        self._check_columns(keep)
        concluded = {last.run for r in records if (last := transcript.conclusion(r.run.workflow or ""))}
        current = [r for r in records if r.run.id in concluded] or records[-1:]
        self._text_columns = {folded(record.corpus.text_column) for record in current}

        texts = dict.fromkeys(text for record in [*current, *records] for text in _texts(record))
        listed = set(texts) if no_texts else self._matching(withhold, texts)
        seen = {text: visible_text(text) for text in texts}
        others, originals = texts.keys() - listed, {*listed, *(seen[text] for text in listed)}
        close = near_duplicates({*others, *(seen[text] for text in others)}, originals)
        self.alike = {text for text in others if text in close or seen[text] in close}
        self.earlier = texts.keys() - {text for r in current for text in _texts(r)} - listed - self.alike
        hidden = listed | self.alike | self.earlier
        self.total = len(texts)
        self.stand_ins = {text: f"[withheld text {n}]" for n, text in enumerate(texts, 1) if text in hidden}
        """What is published for each string that agents were given and that cannot be published."""
        self.withheld = len(self.stand_ins)
        self.published = texts.keys() - hidden
        forms = {*hidden, *(seen[text] for text in hidden)}
        self.fragments = Phrases((f for form in forms for f in fragments_of(words_of(form))), self.published)

        self.dropped: dict[str, set[str]] = {}
        """The values of each column that is left out."""
        self.kept_cells: set[str] = set()
        self._aliases: dict[str, int] = {}
        self.by_run = {id: self._public(record) for id, record in self.records.items()}

    def dropped_values(self) -> Phrases:
        """The dropped values that could not turn up by chance: long ones, and those like ids or addresses."""
        values = {value.strip() for column in self.dropped.values() for value in column}
        wanted: list[Words] = [
            words[: 2 * FRAGMENT]
            for value in values
            if len(words := words_of(value)) > FRAGMENT or _IDENTIFIER.fullmatch(value)
        ]
        settings = [
            record.run.settings for record in self.records.values() if record.run.workflow in BUILT_IN
        ]
        return Phrases(filter(None, wanted), [*self.published, *self.kept_cells, *strings(settings)])

    def _check_columns(self, keep: Collection[str]) -> None:
        known = {folded(name): name for r in self.records.values() for name in r.corpus.table.columns}
        for name in keep:
            if folded(name) not in known:
                raise UsageError(
                    f"The input has no column {name!r}; use {', '.join(known.values()) or 'none'}."
                )
        for record in self.records.values():
            for name in (record.run.settings.get(each, "") for each in ("label_column", "protected_column")):
                if record.run.workflow == "augment" and name and folded(name) not in self._keep:
                    raise UsageError(f"The variants rest on the column {name!r}; add --keep-column {name!r}.")

    def _matching(self, withhold: Sequence[str], texts: Collection[str]) -> set[str]:
        """The texts that the rows to withhold stand for. Under `--split`, a row may be a whole document."""
        known: dict[Words | str, set[str]] = {}
        for text in texts if withhold else ():
            for form in _forms(text):
                known.setdefault(form, set()).add(text)
        for record in self.records.values() if withhold else ():
            for sentences in _documents(record):
                known.setdefault(words_of(" ".join(sentences)), set()).update(filter(str.strip, sentences))
        found: set[str] = set()
        for number, row in enumerate(withhold, 1):
            matches = [known[form] for form in _forms(row) if form in known]
            if visible_text(row).strip() and not matches:
                raise UsageError(
                    f"Row {number} of the texts to withhold, {excerpt(row)!r}, matches no text of this run; "
                    "give each text whole, as the input has it."
                )
            found.update(*matches)
        return found

    def _public(self, record: RunRecord) -> PublicInput:
        corpus, table, settings = record.corpus, record.corpus.table, record.run.settings
        places = table.columns[-len(PLACE_COLUMNS) :] if _is_split(record) else []
        columns: list[tuple[str, str, list[str]]] = []
        for index, name in enumerate(table.columns):
            cells = [row[index] for row in table.rows]
            if name == corpus.text_column:
                is_named = folded(name) in self._text_columns | self._keep
                columns.append(
                    (name, name if is_named else "text", [self.stand_ins.get(c, c) for c in cells])
                )
            elif name in places:
                columns.append((name, name, cells))
            elif folded(name) in self._keep:
                columns.append((name, name, list(map(self._kept, cells))))
            else:
                self.dropped.setdefault(name, set()).update(cells)
                if name in corpus.beside:  # It tells equal texts apart, so something must stand for it.
                    is_group = folded(name) == folded(settings.get("within") or "")
                    columns.append((name, f"withheld_{index + 1}", _numbered(cells, is_group)))
        names = {folded(old): new for old, new, _ in columns}
        rows = [list(row) for row in zip(*(cells for *_, cells in columns), strict=True)]
        id_column = corpus.id_column if folded(corpus.id_column or "") in self._keep else None
        public = Corpus.of(
            Table([new for _, new, _ in columns], rows, table.name),
            names[folded(corpus.text_column)],
            id_column,
            [names[folded(name)] for name in corpus.beside],
        )
        if public.items != corpus.items:
            raise UsageError(
                f"Texts differ only in how {', '.join(corpus.beside)} is spelt; keep that column."
            )
        for old, new in zip(corpus.texts, public.texts, strict=True):
            if old == new:
                self.published.add(old)
            else:
                self.stand_ins[old] = new
        return PublicInput(public, names, dict(zip(corpus.ids, public.ids, strict=True)))

    def _kept(self, cell: str) -> str:
        if any(
            form in self.stand_ins or self.fragments.found_in(form) for form in {cell, visible_text(cell)}
        ):
            return f"[withheld cell {self._aliases.setdefault(cell.strip(), len(self._aliases) + 1)}]"
        self.kept_cells.add(cell)
        return cell


def _texts(record: RunRecord) -> Iterator[str]:
    """A run's own texts, and an annotation's anchors and labelled examples."""
    yield from filter(str.strip, record.corpus.row_texts)
    if record.run.workflow == "annotate":
        anchors: list[Any] = read_rows(record.transcript, record.run.id, "anchors")
        others = [*(text for text, *_ in anchors), *(record.run.settings.get("examples") or ())]
        own = set(record.corpus.texts)
        yield from (text for text in others if text not in own)


def _forms(text: str) -> set[Words | str]:
    """What a text is matched by: its words, with its HTML and without."""
    return {words_of(form) or form.strip() for form in (text, visible_text(text))} - {""}


def _is_split(record: RunRecord) -> bool:
    return record.run.workflow == "annotate" and "split" in record.run.settings


def _documents(record: RunRecord) -> Iterator[list[str]]:
    if _is_split(record):
        rows = zip(record.corpus.table.rows, record.corpus.row_texts, strict=True)
        for _, sentences in groupby(rows, lambda pair: pair[0][-len(PLACE_COLUMNS)]):
            yield [text for _, text in sentences]


def _numbered(cells: Sequence[str], is_group: bool) -> list[str]:
    values = group_names(cells) if is_group else [cell.strip() for cell in cells]
    numbers = {value: n for n, value in enumerate(dict.fromkeys(filter(None, values)), 1)}
    return [f"value {numbers[value]}" if value else "" for value in values]
