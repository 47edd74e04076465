"""Writing an archive, and checking it before it is put in place."""

import os
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from evenhand.audit.methods import write_methods
from evenhand.audit.publishing.events import Rewriter
from evenhand.audit.publishing.inputs import Inputs
from evenhand.audit.publishing.people import copy_findings, copy_reviews, publishable
from evenhand.audit.publishing.readme import Archive, Omissions, readme
from evenhand.audit.replay import LAYOUTS, replay
from evenhand.core.encoding import encode
from evenhand.core.errors import RunStopped, UsageError
from evenhand.corpus import Source
from evenhand.corpus.headers import has_text_column_name
from evenhand.corpus.loading import with_unit
from evenhand.corpus.reading import read_table
from evenhand.runs.layouts import row_layout
from evenhand.runs.outputs import file_digests
from evenhand.transcript import FILE_NAME, Transcript, findings, parts, schema
from evenhand.transcript.events import ARCHIVE, SHARED, Event, Kind
from evenhand.transcript.integrity import cited_digest, verify
from evenhand.transcript.records import Outputs
from evenhand.workflows.annotation import reviews
from evenhand.workflows.annotation.study import Study

_CHUNK, _OVERLAP = 1 << 20, 1 << 12


def publish(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    withhold: Source | None = None,
    keep_columns: Collection[str] = (),
    no_texts: bool = False,
) -> Archive:
    """Write a copy of a run's record for a data repository. The run's own folder is never changed.

    Args:
        folder: The run's folder.
        out: A new or empty folder.
        withhold: The texts to leave out: a list, or a file with the input's text column or a single one.
        keep_columns: The input columns to publish beside the texts.
        no_texts: Leave out every text.
    """
    folder, out = Path(folder), Path(out)
    _check_folders(folder, out)
    if no_texts and withhold is not None:
        raise UsageError("--no-texts withholds every text; leave out --withhold.")
    keep = [keep_columns] if isinstance(keep_columns, str) else list(keep_columns)
    target = out.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as copy, TemporaryDirectory(".tmp", ".evenhand-", target.parent) as scratch:
            # Even a reader makes files beside a SQLite database, so a copy is read.
            for name in (FILE_NAME, f"{FILE_NAME}-wal", reviews.FILE_NAME, findings.FILE_NAME):
                with suppress(FileNotFoundError):
                    shutil.copyfile(folder / name, Path(copy, name))
            # `verify` also checks the files of findings.
            for name in findings.by_file(findings.recorded(Path(copy))):
                with suppress(FileNotFoundError):
                    shutil.copyfile(folder / name, Path(copy, name))
            (draft := Path(scratch, "archive")).mkdir()
            with Transcript(copy) as source:
                _check_source(source, folder)
                inputs = Inputs(source, _texts_to_withhold(withhold, source), keep, no_texts)
                unrecorded = len(list(folder.glob(f"{findings.OLD_FOLDER}/*.json")))
                digest, omissions = _write(source, inputs, draft, unrecorded)
            _search(draft, inputs)
            files = sorted(path.name for path in draft.iterdir())
            if target.exists():
                target.rmdir()
            draft.rename(target)
    except (OSError, sqlite3.OperationalError) as error:
        raise RunStopped(
            f"Could not write {out} ({error}); free some space or choose another folder."
        ) from error
    return Archive(out, digest, omissions, files)


def _check_folders(folder: Path, out: Path) -> None:
    if not (folder / FILE_NAME).is_file():
        raise UsageError(f"There is no {FILE_NAME} in {folder}; give the folder of a run.")
    if out.resolve().is_relative_to(folder.resolve()):
        raise UsageError(f"{out} is inside the run's folder, which must stay as it is; choose another.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UsageError(f"{out} is not empty; choose a new folder for the archive.")
    if out.resolve() == Path.cwd():
        raise UsageError("The archive cannot take the place of the working folder; choose a new folder.")


def _check_source(source: Transcript, folder: Path) -> None:
    if not source.format or not source.last()[0]:
        raise UsageError(f"The run in {folder} has recorded nothing; run it first.")
    if problem := verify(source).problem:
        raise UsageError(f"The record in {folder} does not verify, so it cannot be published. {problem}")
    if source.shared(ARCHIVE):
        raise UsageError(f"{folder} is an archive already; publish from the run's own folder.")


def _texts_to_withhold(withhold: Source | None, source: Transcript) -> list[str]:
    if withhold is None:
        return []
    is_split = any("split" in run.settings for run in source.runs())
    table = read_table(with_unit(withhold, "documents" if is_split else "lines"))
    names = [run.settings["text_column"] for run in reversed(source.runs()) if run.workflow]
    column = next(filter(table.has, [*names, "text"]), None)
    if column is None and len(table.columns) > 1:
        raise UsageError(
            f"{table.name} lacks the input's text column; name its column of texts as the input does, or "
            "give a .txt file with one text a line."
        )
    texts = table.column(column or table.columns[0])
    if column is None and not has_text_column_name(table.columns):
        texts.insert(0, table.columns[0])  # The file has no header, and its first text must not slip through.
    if not any(map(str.strip, texts)):
        raise UsageError("There are no texts to withhold in what was given; check it, or leave it out.")
    return texts


def _write(source: Transcript, inputs: Inputs, draft: Path, unrecorded: int) -> tuple[str, Omissions]:
    rewriter = Rewriter(source, inputs)
    with closing(sqlite3.connect(draft / FILE_NAME)) as db:
        db.executescript(schema.upgrade_script(0))
    _append(draft, rewriter.events())
    events, kept_findings = source.last()[0], publishable(source, set(inputs.dropped))
    omissions = Omissions(
        source_digest=cited_digest(source),
        source_events=events,
        texts=inputs.total,
        withheld=inputs.withheld,
        near_duplicates=len(inputs.alike),
        only_in_earlier_runs=len(inputs.earlier),
        conversations=len(rewriter.held),
        columns_kept=sorted({name for each in inputs.by_run.values() for name in each.corpus.table.columns}),
        columns_dropped=len(inputs.dropped),
        reviewers=copy_reviews(source, rewriter, draft),
        findings_left_out=len(findings.recorded(source.path.parent)) - len(kept_findings) + unrecorded,
    )
    with Transcript(draft) as copy:
        closing_events = [*_rebuild(copy, draft), (copy.runs()[-1].id, ARCHIVE, ARCHIVE, encode(omissions))]
        at = copy.last_written()
    numbered = enumerate(closing_events, events + 1)
    _append(draft, (Event(seq, at, run, "", SHARED, 1, *rest) for seq, (run, *rest) in numbered))

    with Transcript(draft) as copy:
        copy_findings(kept_findings, rewriter, copy)
        if copy.conclusion("annotate"):
            study = Study.published(copy)[0]
            _check_scores(Study.published(source)[0], study)
            if reviewed := reviews.score_with_reviews(draft, study):
                reviews.write_reviewed_scores(copy, study, reviewed)
                (draft / ".written").unlink(missing_ok=True)
            (draft / "methods.md").write_text(
                rewriter.redactor.without_quotations(write_methods(copy)), "utf-8"
            )
        if not (replayed := replay(copy, None)).ok:
            raise RunStopped(f"The archive would not replay, so nothing was written.\n{replayed}")
        digest = replayed.verification.digest
    text = readme(digest, omissions, sorted(path.name for path in draft.iterdir()))
    (draft / "README.md").write_text(rewriter.redactor.without_quotations(text), "utf-8")
    return digest, omissions


def _append(draft: Path, events: Iterable[Event]) -> None:
    """Add to the archive's hash chain. Nothing is ever deleted from the file, so it has no free page."""
    shared = parts.Parts()
    with closing(sqlite3.connect(draft / FILE_NAME)) as db, db:
        [link] = db.execute("SELECT hash FROM events ORDER BY seq DESC LIMIT 1").fetchone() or [""]
        insert = (
            f"INSERT INTO entries VALUES ({', '.join('?' * (len(Event._fields) + 1 + len(parts.COLUMNS)))})"
        )
        for event in events:
            link = event.link(link)
            body, ids = shared.take_out(event.body, _repeated(event))
            db.execute(insert, (*event[:-1], body, bytes.fromhex(link), *ids))
            db.executemany("INSERT OR IGNORE INTO parts VALUES (?, ?)", shared.new.items())
            shared.new.clear()


def _repeated(event: Event) -> parts.Repeated:
    if event.kind == Kind.CALL:
        request = event.read()["request"]
        opening = request.get("messages", [])[:-1]
        return parts.Repeated(values=(encode(opening)[1:-1], encode(request.get("schema"))))
    if event.kind in (Kind.MESSAGE, Kind.OUTCOME):
        body = event.read()
        return parts.Repeated(parts.texts_in(encode(body.get("payload", body.get("item")))))
    return parts.Repeated()


def _rebuild(copy: Transcript, draft: Path) -> Iterator[tuple[str, str, str, str]]:
    """Write each workflow's files from the copy, and yield the events that record their digests."""
    for name in sorted(filter(str.isidentifier, {run.workflow or "" for run in copy.runs()})):
        conclusion, outputs = copy.conclusion(name), copy.outputs(name) or Outputs({})
        if conclusion is None:
            continue
        if name not in LAYOUTS and outputs.own_layout:
            raise UsageError(
                f"Only the code of the workflow {name!r} can write its files; import it, and call "
                "`evenhand.publish` from Python."
            )
        with TemporaryDirectory() as rebuilt:
            try:
                LAYOUTS.get(name, row_layout(name)).rebuild(copy, conclusion, Path(rebuilt))
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise UsageError(
                    f"The files of {name!r} cannot be rebuilt without what was left out "
                    f"({type(error).__name__}); keep the columns and texts that they need."
                ) from error
            outputs = outputs._replace(files=file_digests(Path(rebuilt)))
            for file in outputs.files:
                shutil.copyfile(Path(rebuilt, file), draft / file)
        yield conclusion.run, Kind.OUTPUTS, Kind.OUTPUTS.key(name), encode(outputs._asdict())


def _check_scores(original: Study, published: Study) -> None:
    if not np.array_equal(original.measured, published.measured, equal_nan=True):
        raise RunStopped("The archive would give other scores than the run, so nothing was written.")


def _search(draft: Path, inputs: Inputs) -> None:
    """Fail if a file holds a fragment of a withheld text, or a telling value of a dropped column."""
    sought = {"a withheld text": inputs.fragments, "a column that was left out": inputs.dropped_values()}
    for path in sorted(draft.iterdir()):
        for chunk in _contents(path):
            for what, phrases in sought.items():
                if found := phrases.found_in(chunk):
                    raise UsageError(
                        f"{path.name} would hold {' '.join(min(found))!r}, from {what}, so nothing was "
                        "written. Withhold the texts that led to it, or keep its column with --keep-column."
                    )


def _contents(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", errors="replace") as stream:
        tail = ""
        while chunk := stream.read(_CHUNK):
            yield tail + chunk
            tail = chunk[-_OVERLAP:]
    if path.name == FILE_NAME:  # A long value is split between pages.
        with Transcript(path.parent) as copy:
            sql = "SELECT body FROM entries WHERE length(body) > 3000 UNION ALL SELECT json FROM parts"
            yield from (body for (body,) in copy.stream(sql))
