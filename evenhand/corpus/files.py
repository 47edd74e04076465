"""Files: the options for reading one, decoding any common encoding, and writing atomically."""

import gzip
import io
import json
import os
import re
import secrets
import sys
import tomllib
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, Literal, TextIO

import charset_normalizer

from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus import limits

STDIN = Path("-")
_GZIP = b"\x1f\x8b"
_FENCED = re.compile(r"```\w*\r?\n(.*\n)```\s*", re.DOTALL)
"""A Markdown code fence around the whole file, as chat models write it."""
Unit = Literal["lines", "documents"]
"""What a text file is known to hold: one text a line, or prose to be split, whose every character counts."""


@dataclass(frozen=True)
class File:
    """A path that says how to read it. Give it wherever a file of texts, labels or judgements is taken.

    Args:
        path: A file, a folder of documents, or "-" for stdin.
        encoding: Any that Python knows, such as "cp1251".
        delimiter: One character, or "tab".
        header_row: The row of column names, counted from 1 as a spreadsheet does. 0 means that there is none.
        sheet: A sheet's name, or its number from 1.
        json_path: The keys that lead to the rows of nested data, with dots between them.
        labels: What each of the file's own labels means, such as `{"Slanted": "yes", "Unsure": ""}`.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None
    json_path: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    unit: Unit | None = field(default=None, repr=False)
    """Set by a workflow, from its `split` and `as_is`.

    :meta private:
    """

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


def read_bytes(path: Path) -> bytes:
    """A file's contents, unpacked if it is gzipped."""
    try:
        if path != STDIN:
            limits.check_size(path.stat().st_size, str(path))
        data = _read_stream(sys.stdin.buffer) if path == STDIN else path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}): check the path.") from error
    try:
        return _read_within_limit(gzip.open(io.BytesIO(data)), str(path)) if data.startswith(_GZIP) else data
    except (OSError, EOFError, zlib.error):
        raise UsageError(f"{path} is not a whole gzip file: copy or download it again.") from None


def _read_within_limit(stream: BinaryIO | gzip.GzipFile, name: str) -> bytes:
    content, most = io.BytesIO(), limits.max_file_bytes()
    while part := stream.read(1 << 20):
        content.write(part)
        limits.check_size(content.tell(), name, most)
    return content.getvalue()


@cache
def _read_stream(stream: BinaryIO) -> bytes:
    """Read stdin and cache it, since it can be read only once and a pipeline has several steps."""
    return _read_within_limit(stream, "stdin")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Decode in the given encoding, or else Unicode's or Windows-1252, leaving line endings as they are."""
    tried = encoding or json.detect_encoding(data)
    try:
        return data.decode(tried).removeprefix("\ufeff")
    except LookupError:
        raise UsageError(f"There is no encoding {encoding!r}; use one such as utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        is_legacy = not encoding and data.decode(errors="ignore").isascii()
        match = charset_normalizer.from_bytes(data, cp_isolation=["cp1252"]).best() if is_legacy else None
        if match:
            get_logger().warning(
                f"{name} is not UTF-8, and is read as Windows-1252. If that is wrong, pass --encoding."
            )
            return str(match)
        line = error.object[: error.start].decode(tried, "replace").count("\n") + 1
        fix = "give --encoding another" if encoding else "name its encoding, as in --encoding cp1251"
        raise UsageError(
            f"Line {line} of {name} is not valid {encoding or tried.upper().removesuffix('-SIG')} text: "
            f"save the file as UTF-8, or {fix}."
        ) from None


def filled_lines(text: str) -> list[tuple[int, str]]:
    # `str.splitlines` would also break at form feeds and Unicode separators, inside a text.
    lines = io.StringIO(text, newline=None)
    return [(number, line.removesuffix("\n")) for number, line in enumerate(lines, 1) if line.strip()]


def without_fence(text: str) -> str:
    fenced = _FENCED.fullmatch(text)
    return fenced[1] if fenced else text


def read_text(path: str | os.PathLike[str]) -> str:
    """A file of settings, in any common encoding and with any line endings."""
    return without_fence(io.StringIO(decode(read_bytes(Path(path)), str(path)), newline=None).read())


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem = str(error).replace(" (at ", " at ").removesuffix(")")
        hint = " It has no-break spaces, which TOML allows only within quotes." * ("\xa0" in text)
        raise UsageError(f"{path} is not TOML ({problem}); correct it.{hint}") from None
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
