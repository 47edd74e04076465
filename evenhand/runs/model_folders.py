"""Writing a trained model's folder, whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.core.errors import RunStopped, UsageError


def check_replaceable(folder: Path, note: str, what: str) -> None:
    """Refuse a folder that holds files but not `note`, the file that marks a trained model of ours."""
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not (folder / note).exists()):
        raise UsageError(f"{folder} holds something other than {what}; choose a new folder.")


@contextmanager
def staging(folder: Path, note: str) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only once all of them are written."""
    draft = folder.absolute().with_name(f".{folder.name}.{secrets.token_hex(4)}.tmp")
    try:
        draft.mkdir(parents=True)
        yield draft
        folder.mkdir(exist_ok=True)
        # `note` marks the model as complete, so it moves last.
        for file in sorted(draft.iterdir(), key=lambda file: file.name == note):
            file.replace(folder / file.name)
    except OSError as error:
        raise RunStopped(f"Could not write {folder} ({error.strerror}); choose another folder.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
