"""The `Audit` class, which lists, searches, checks and exports the conversations in a run's folder."""

import os
import re
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self, TextIO, Unpack

from evenhand.audit.checks import OwnCheck, observe
from evenhand.audit.export import (
    ExportFormat,
    call_records,
    conversation_records,
    vote_records,
    write_dialogues,
)
from evenhand.core.encoding import digest
from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.frames import Records
from evenhand.core.logs import get_logger
from evenhand.core.search import fold, snippet
from evenhand.core.text import excerpt, well_formed
from evenhand.runs.options import check_keywords
from evenhand.transcript import Transcript
from evenhand.transcript.catalog import FILE_NAME, STATUSES, Catalog, Entry, Filters, said_in, search_terms
from evenhand.transcript.dialogue import Dialogue, find_dialogue, read_dialogue
from evenhand.transcript.integrity import Verification, verify
from evenhand.transcript.reader import damaged
from evenhand.transcript.records import RecordedRun
from evenhand.transcript.stats import Stats

if TYPE_CHECKING:
    from evenhand.audit.checks.scanning import Case, Scan, Source
    from evenhand.audit.replay import Replay
    from evenhand.workflows.annotation.trust import Trust

_SLOW_TO_INDEX = 50_000
_SNIPPET = 160


@dataclass(frozen=True)
class Hit:
    entry: Entry
    snippet: str


class Audit:
    """Reads a run's transcript, also while the run is going, and never writes to it.

    Args:
        folder: The run's folder, or the transcript in it.
        follow: Catch up with the run before each question.
    """

    def __init__(self, folder: str | os.PathLike[str], *, follow: bool = True) -> None:
        self.folder = Path(folder).parent if Path(folder).is_file() else Path(folder)
        self._follow = follow
        self._resources = ExitStack()
        self.transcript = self._resources.enter_context(Transcript(self.folder))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def list(
        self, *, limit: int | None = None, offset: int = 0, **filters: Unpack[Filters]
    ) -> Sequence[Entry]:
        """Conversations, oldest first. See `Filters`."""
        return [*self._checked(filters).entries(filters, limit, offset)]

    def search(
        self, query: str, *, limit: int | None = 50, offset: int = 0, **filters: Unpack[Filters]
    ) -> Sequence[Hit]:
        """Conversations whose messages, raw replies or errors hold every word and quoted phrase."""
        entries = [*self._checked(filters).search(query, filters, limit, offset)]
        return [Hit(entry, _snippet(self.read(entry), query)) for entry in entries]

    def show(self, conversation: int | str, run: str | None = None) -> Dialogue:
        """One conversation, by its number, that of any event in it, its id, or the start of its id.

        If `run` reused it, it is shown as part of that run, and otherwise as part of the one that wrote it.
        """
        with self.reading():
            wanted = well_formed(str(conversation))
            if found := find_dialogue(self.transcript, wanted, run):
                return found
        raise UsageError(f"There is no conversation {excerpt(wanted)!r}; see `evenhand audit list`.")

    def read(self, entry: Entry) -> Dialogue:
        with self.reading():
            return read_dialogue(self.transcript, entry.run, entry.stage, entry.conversation)

    def conversations(self, **filters: Unpack[Filters]) -> Records:
        """A row for each conversation. Like `votes` and `calls`, it has `to_pandas()`."""
        return conversation_records(self.list(**filters))

    def votes(self, **filters: Unpack[Filters]) -> Records:
        """A row for each vote and ruling, in every round, whether or not it counted."""
        # A tuple that got second votes holds its first ones again.
        latest = {(entry.run, entry.conversation): entry for entry in self.list(**filters)}
        return vote_records(map(self.read, latest.values()))

    def calls(self) -> Records:
        """A row for each call to a model."""
        with self.reading():
            return call_records(self.transcript)

    def stats(self, run: str | None = None) -> Sequence[Stats]:
        """Calls, tokens, cost, latency, retries and failures by agent and model, in one run or in all."""
        return self.catalog.stats(run)

    def trust(self, run: str | None = None) -> "Trust | None":
        """Reliability, and each referee's agreement and lean, in an annotation: by default the latest."""
        from evenhand.workflows.annotation.trust import Trust

        with self.reading():
            chosen = choose_run(self.transcript.runs(), run)
            ended = self.transcript.conclusion("annotate", chosen.id) if chosen else None
            is_over = ended and not self.transcript.latest_outcomes(ended.run, after=ended.seq)
            # A run that has ended recorded these figures, so its votes need not be read again.
            if ended and is_over and (recorded := ended.sources.get("summary", {}).get("trust")):
                return Trust.model_validate(recorded)

            from evenhand.workflows.annotation.study import Study

            study = Study.so_far(self.transcript, chosen)
            return study.trust if study else None

    def scan(self, checks: Sequence[str | OwnCheck] | None = None, **filters: Unpack[Filters]) -> "Scan":
        """What went wrong across the conversations of one run: by default the latest annotation.

        Args:
            checks: Names of built-in checks, and functions of your own. By default, every built-in one.
        """
        from evenhand.audit.checks.scanning import scan

        return scan(self._scanned(filters), checks)

    def cases(
        self,
        check: str | OwnCheck,
        *,
        limit: int | None = None,
        offset: int = 0,
        **filters: Unpack[Filters],
    ) -> Sequence["Case"]:
        """The turns that one check found, oldest first. With `agent`, only that agent's."""
        from evenhand.audit.checks.scanning import cases

        found = cases(self._scanned(filters), check)
        return [*islice(found, offset, None if limit is None else offset + limit)]

    def export(self, stream: TextIO, format: ExportFormat = "jsonl", **filters: Unpack[Filters]) -> None:
        """Write conversations as they are read: "jsonl", "csv" (a row a turn) or "openai" (a line a call)."""
        write_dialogues(stream, map(self.read, self._checked(filters).entries(filters)), format)

    def verify(self, expect: str | None = None) -> Verification:
        """Check the hash chain and, if one is given, that the record has this digest."""
        if expect is not None and not re.fullmatch("[0-9a-f]{64}", expect := expect.strip().lower()):
            raise UsageError("Give the whole digest, which is 64 hexadecimal digits.")
        return verify(self.transcript, expect)

    def methods(self, column: str | None = None) -> str:
        """A methods paragraph and an appendix, in Markdown, for the folder's latest annotation.

        Args:
            column: Describe the workflow that made this column of results.
        """
        from evenhand.audit.methods import write_methods

        with self.reading():
            return write_methods(self.transcript, column)

    def replay(self, out: str | os.PathLike[str] | None = None) -> "Replay":
        """Rebuild the outputs from the transcript, in `out` or a scratch folder, and compare them."""
        from evenhand.audit.replay import replay

        with self.reading():
            return replay(self.transcript, None if out is None else Path(out))

    @property
    def catalog(self) -> Catalog:
        """:meta private:"""
        with self.reading():
            if self._follow or not self._catalog.is_built():
                if (lag := self._catalog.lag()) > _SLOW_TO_INDEX:
                    get_logger().warning(f"Indexing {lag:,} events; this happens once.")
                self._catalog.refresh()
            return self._catalog

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn the errors that a damaged event can raise into one message.

        :meta private:
        """
        try:
            yield
        except (sqlite3.DatabaseError, ValueError, LookupError, TypeError, AttributeError) as error:
            if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY):
                raise RunStopped(
                    f"Could not write {FILE_NAME} ({error}); free some space and run it again."
                ) from error
            raise damaged(self.transcript.path) from error

    @cached_property
    def _catalog(self) -> Catalog:
        try:
            catalog = Catalog(self.transcript, self.folder / FILE_NAME, observe)
        except (
            sqlite3.Error,
            OSError,
        ):  # The folder is read-only or shared, or something else has that name.
            elsewhere = Path(_scratch().name, digest(str(self.folder.resolve())))
            catalog = Catalog(self.transcript, elsewhere, observe)
        return self._resources.enter_context(closing(catalog))

    def _scanned(self, filters: Filters) -> "Source":
        from evenhand.audit.checks.scanning import Source

        catalog, run = self._checked(filters), choose_any_run(self.transcript.runs(), filters.get("run"))
        return Source(self.transcript, catalog, filters | Filters(run=run.id if run else None), self.read)

    def _checked(self, filters: Filters) -> Catalog:
        """The catalog, once the filters are checked: a misspelt one would look like a clean record."""
        check_keywords(filters, Filters)
        catalog = self.catalog
        for name, known in (
            ("outcome", lambda: STATUSES),
            ("agent", catalog.agents),
            ("stage", lambda: [tally.stage for tally in catalog.tallies()]),
            ("run", lambda: [tally.run for tally in catalog.tallies()]),
        ):
            if (value := filters.get(name)) and value not in known():
                raise UsageError(
                    f"There is no {name} {value!r}; use {', '.join(dict.fromkeys(known())) or 'none'}."
                )
        return catalog


def choose_run(runs: Sequence[RecordedRun], wanted: str | None) -> RecordedRun | None:
    """The run to show texts from: the one wanted, the latest annotation, or the latest with a corpus."""
    if wanted is not None and wanted not in (ids := [run.id for run in runs]):
        raise UsageError(f"There is no run {wanted!r}; use {', '.join(ids)}.")
    candidates = [run for run in reversed(runs) if run.workflow and wanted in (None, run.id)]
    return max(candidates, key=lambda run: run.workflow == "annotate", default=None)


def choose_any_run(runs: Sequence[RecordedRun], wanted: str | None) -> RecordedRun | None:
    """As `choose_run`, but it falls back on a run that used the engine alone."""
    return choose_run(runs, wanted) or next((run for run in reversed(runs) if wanted in (None, run.id)), None)


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="evenhand-")


def _snippet(dialogue: Dialogue, query: str) -> str:
    terms = search_terms(query)
    best = max(said_in(dialogue), key=lambda said: sum(map(fold(said).__contains__, terms)), default="")
    return snippet(best, terms, _SNIPPET)
