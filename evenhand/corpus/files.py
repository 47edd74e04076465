"""Text from disk, and to it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import charset_normalizer

from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.logs import get_logger

# Among all the legacy code pages, a few accents are too little to go on and the guess is often wrong.
_OTHER_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_text(path: Path) -> str:
    """A file in UTF-8, UTF-16 or Windows-1252, with its line endings as they are."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}): check the path.") from error
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return _decode_other(data, path)
    # Without a byte order mark, English in UTF-16 is also valid UTF-8, with every other character null.
    return _decode_other(data, path) if "\0" in text[:2] else text


def _decode_other(data: bytes, path: Path) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=_OTHER_ENCODINGS).best()
    if match is None:
        raise UsageError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8.")
    if not match.bom:
        get_logger().warning(
            "The file is not UTF-8, so its encoding is a guess", file=str(path), guess=match.encoding
        )
    return str(match)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Write a UTF-8 file that takes the place of `path` whole, or not at all."""
    target = Path(path)
    # The files that `tempfile` makes are private to their owner, whatever the umask.
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        stream = draft.open("x", encoding="utf-8", newline="")
    except OSError as error:
        raise UsageError(f"Cannot write {target} ({error.strerror}): choose another folder.") from error
    try:
        with stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        fix = "close it in other programs" if isinstance(error, PermissionError) else "free some disk space"
        raise RunStopped(f"Could not write {target} ({error.strerror}); {fix} and run again.") from error
    finally:
        draft.unlink(missing_ok=True)
