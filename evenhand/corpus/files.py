"""Reading files in any common encoding, and writing them atomically."""

import io
import os
import secrets
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import charset_normalizer

from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus import limits

STDIN = Path("-")
# Among all the legacy code pages, a few accents are too little to go on and the guess is often wrong.
_OTHER_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_bytes(path: Path) -> bytes:
    if path == STDIN:
        return _read_stream(sys.stdin.buffer)
    try:
        limits.check_size(path.stat().st_size, str(path))
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}): check the path.") from error


@cache
def _read_stream(stream: BinaryIO) -> bytes:
    """Read stdin and cache it, since it can be read only once and a pipeline has several steps."""
    limits.check_size(len(data := stream.read(limits.MOST_BYTES + 1)), "stdin")
    return data


def decode(data: bytes, name: str) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, leaving line endings as they are."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return _decode_other(data, name)
    # Without a byte order mark, English in UTF-16 is also valid UTF-8, with every other character null.
    return _decode_other(data, name) if "\0" in text[:2] else text


def _decode_other(data: bytes, name: str) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=_OTHER_ENCODINGS).best()
    if match is None:
        raise UsageError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8.")
    if not match.bom:
        get_logger().warning(
            "The file is not UTF-8, so its encoding is a guess", file=name, guess=match.encoding
        )
    return str(match)


def filled_lines(text: str) -> list[tuple[int, str]]:
    # `str.splitlines` would also break at form feeds and Unicode separators, inside a text.
    lines = io.StringIO(text, newline=None)
    return [(number, line.removesuffix("\n")) for number, line in enumerate(lines, 1) if line.strip()]


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(io.StringIO(decode(read_bytes(Path(path)), str(path)), newline=None).read())
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not TOML ({error}); correct it.") from None
    except RecursionError:
        raise limits.too_deep(str(path)) from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Write a UTF-8 file that takes the place of `path` whole, or not at all."""
    with replacing_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        yield stream


@contextmanager
def replacing_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    target = Path(path)
    # The files that `tempfile` makes are private to their owner, whatever the umask.
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise UsageError(f"Cannot write {target} ({error.strerror}): choose another folder.") from error
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        fix = "close it in other programs" if isinstance(error, PermissionError) else "free some disk space"
        raise RunStopped(f"Could not write {target} ({error.strerror}); {fix} and run again.") from error
    finally:
        draft.unlink(missing_ok=True)
