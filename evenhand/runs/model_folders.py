"""Writing a trained model's folder, whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evenhand.core.errors import RunStopped, UsageError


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
