"""Output layouts: how a workflow's recorded results become its files, in a run and in a replay alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evenhand.core.encoding import encode
from evenhand.corpus import Corpus, joined_columns, write_table
from evenhand.corpus.columns import unused_name
from evenhand.runs.recorded import RunRecord
from evenhand.transcript import Transcript
from evenhand.transcript.records import Conclusion

Sources = Mapping[str, Any]
"""What a layout's files are made from, as JSON data. A list of integers holds places in the transcript."""
Rows = tuple[Sequence[str], Iterable[Sequence[object]]]
"""A table to write: the names of its columns, and its rows."""
RENAMES_STATUS = "renames_status"
"""Set in the default layout's sources. Without it, a result's own `status` replaces the conversation's."""


@dataclass(frozen=True)
class Layout:
    """The files of the workflow called `name`."""

    name: str
    write: Callable[[RunRecord, Sources, Path], Any]
    """Writes the files into a folder, from the record alone."""
    files: Sequence[str]
    tables: Sequence[str] = ()
    """Those of the files that `format` copies."""
    is_own: bool = True

    def rebuild(self, transcript: Transcript, conclusion: Conclusion, folder: Path) -> None:
        """Write the files of an earlier conclusion again, in the version that its run had."""
        if record := RunRecord.read(transcript, conclusion.run):
            [run] = (run for run in transcript.runs(conclusion.seq) if run.id == conclusion.run)
            self.write(replace(record, run=run), conclusion.sources, folder)


def row_layout(name: str) -> Layout:
    """`<name>.csv`: each input row, the fields of its text's result, and how its conversation ended."""

    def write(record: RunRecord, sources: Sources, folder: Path) -> list[dict[str, Any]]:
        found = {}
        for _, status, item, result, _ in record.transcript.outcomes(sources["outcomes"]):
            fields = result if isinstance(result, dict) else {} if result is None else {"result": result}
            if "status" in fields and sources.get(RENAMES_STATUS):
                fields[unused_name("status_result", set(fields))] = fields.pop("status")
            found[item.get("text") if isinstance(item, dict) else str(item)] = {"status": status} | fields
        rows = [found.get(text, {}) for text in record.corpus.row_texts]
        columns = list({column: None for fields in found.values() for column in fields})
        cells = (
            [encode(c) if isinstance(c, dict | list) else c for c in map(row.get, columns)] for row in rows
        )
        write_table(folder / f"{name}.csv", *beside_input(record.corpus, columns, cells))
        return rows

    return Layout(name, write, [f"{name}.csv"], [f"{name}.csv"], is_own=False)


def beside_input(corpus: Corpus, columns: Sequence[str], cells: Iterable[Iterable[object]]) -> Rows:
    """The input's table with further columns, for which `cells` has one entry a row."""
    rows = ([*row, *added] for row, added in zip(corpus.table.rows, cells, strict=True))
    return joined_columns(corpus.table.columns, columns), rows
