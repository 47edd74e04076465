"""Putting results and trained models in place without destroying a person's file.

A file is replaced only if its digest shows that we wrote it and nobody changed it. Any other is renamed.
"""

import hashlib
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus.files import replacing_path
from evenhand.transcript import Transcript, findings

_WRITTEN = ".written"
"""The digests of the reports and exports that were made from a folder."""


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def file_digests(folder: Path) -> dict[str, str]:
    return {path.name: file_digest(path) for path in sorted(folder.iterdir())}


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty folder in which to write files before they are put in place. The caller holds the lock."""
    draft = folder / ".evenhand-draft"
    try:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
    except OSError as error:
        fix = "close its files in other programs" if isinstance(error, PermissionError) else "free some space"
        raise RunStopped(f"Could not write to {folder} ({error.strerror}); {fix} and run again.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def move_in(draft: Path, folder: Path, earlier: Mapping[str, str]) -> dict[str, str]:
    """Put drafts in the place of the `earlier` files, and return the digests of all that are now current."""
    current = file_digests(draft)
    for name, digest in current.items():
        _keep_unless_ours(folder / name, {digest, earlier.get(name)})
        (draft / name).replace(folder / name)
    for name in earlier.keys() - current.keys():  # Copies in a format that was not asked for this time.
        table = Path(name).with_suffix(".csv").name
        if table in current and current[table] == earlier.get(table) and (folder / name).exists():
            current[name] = earlier[name]
        else:
            _keep_unless_ours(folder / name, {earlier[name]})
            (folder / name).unlink(missing_ok=True)
    return dict(sorted(current.items()))


def set_aside(folder: Path, run: str, names: Iterable[str], whose: str) -> None:
    """Move another run's files to `earlier/`."""
    target = folder / "earlier" / run
    if present := [name for name in names if (folder / name).exists()]:
        target.mkdir(parents=True, exist_ok=True)
        for name in present:
            _keep_unless_ours(target / name, {file_digest(folder / name)})
            (folder / name).replace(target / name)
        get_logger().warning(f"The results of {whose} were moved to {target}.")


def set_aside_findings(transcript: Transcript, replaced: findings.Basis | None = None) -> None:
    """Move to `earlier/` the files of findings whose results have changed.

    `replaced` names results that a run is replacing, which the transcript may not show yet. If they are
    scores, the findings that an earlier release did not record go with them.
    """
    folder = transcript.path.parent
    try:
        recorded = findings.recorded(folder)
    except UsageError as error:  # That must not cost a run its results.
        get_logger().warning(str(error))
        return
    stale: dict[str, list[str]] = {}
    if replaced and replaced.workflow == "annotate":
        stale[replaced.run] = findings.unrecorded_files(folder, recorded)
    for name, finding in findings.by_file(recorded).items():
        basis = finding.basis
        if (folder / name).exists() and (basis == replaced or not basis.is_published(transcript)):
            stale.setdefault(basis.run, []).append(name)
    for run in filter(str.isalnum, stale):
        set_aside(folder, run, stale[run], "analyses that no longer hold")


@contextmanager
def writing_report(path: Path, folder: Path) -> Iterator[TextIO]:
    """Write a file that is made from the run in `folder`, and that then takes the place of `path`."""
    is_record = path.suffix == ".sqlite" and path.resolve().parent == folder.resolve()
    if is_record or (path.exists() and not path.is_file()):
        raise UsageError(f"{path} cannot be replaced; give --out the name of a new file.")
    written = folder / _WRITTEN
    with replacing_path(path) as draft:
        with draft.open("w", encoding="utf-8", newline="") as report:
            yield report
        ours = written.read_text("ascii", "replace").split() if written.is_file() else []
        _keep_unless_ours(path, {digest := file_digest(draft), *ours})
    with suppress(OSError), written.open("a") as stream:  # The folder may be read-only.
        stream.write(f"{digest}\n")


def _keep_unless_ours(path: Path, ours: Collection[str | None]) -> None:
    if path.exists() and (path.is_dir() or file_digest(path) not in ours):
        names = (path.with_stem(f"{path.stem}.kept{number or ''}") for number in count())
        kept = path.rename(next(name for name in names if not name.exists()))
        get_logger().warning(f"{path} holds something that would be lost, so it was kept as {kept.name}.")


def check_replaceable(folder: Path, note: str, what: str) -> None:
    """Refuse a folder that holds files but not `note`, the file that marks a trained model of ours."""
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not (folder / note).exists()):
        raise UsageError(f"{folder} holds something other than {what}; choose a new folder.")


@contextmanager
def staging(folder: Path, note: str) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only once all of them are written."""
    try:
        (parent := folder.absolute().parent).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".tmp", f".{folder.name}.", parent, ignore_cleanup_errors=True) as draft:
            yield Path(draft)
            folder.mkdir(exist_ok=True)
            # `note` marks the model as complete, so it moves last.
            for file in sorted(Path(draft).iterdir(), key=lambda file: file.name == note):
                file.replace(folder / file.name)
    except OSError as error:
        raise RunStopped(f"Could not write {folder} ({error.strerror}); choose another folder.") from error
