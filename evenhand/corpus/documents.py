"""Files that each hold one text: plain text, Markdown, web pages and Word documents, alone or in a folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus.files import File, decode, read_bytes
from evenhand.corpus.limits import check_size, max_file_bytes
from evenhand.corpus.table import Table
from evenhand.corpus.word import read_word

PAGES = (".html", ".htm", ".xhtml")
DOCUMENTS = (".txt", ".md", *PAGES, ".docx")
OTHER_DOCUMENTS = (".pdf", ".doc", ".rtf", ".odt", ".pages")
"""Those that cannot be read."""
_CHARSET = re.compile(rb"""<meta[^<>]+charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_HEAD_BYTES = 4096


def read_folder(folder: Path, file: File) -> Table:
    """A row for each document in a folder or below it."""
    found = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    pages = {path.with_name(f"{path.stem}_files") for path in found if path.suffix.lower() in PAGES}
    # A browser saves a page's frames in `<page>_files`, and Word keeps a `~$` file beside an open document.
    own = [
        path
        for path in found
        if not any(part.startswith((".", "~$")) for part in path.parts) and pages.isdisjoint(path.parents)
    ]
    names = [path for path in own if path.suffix.lower() in DOCUMENTS]
    if not names:
        raise UsageError(
            f"The folder {folder} holds no .txt, .md, .html or .docx file; save the documents in one of "
            "these formats, or give the path of a table."
        )
    if unread := [path.as_posix() for path in own if path.suffix.lower() in OTHER_DOCUMENTS]:
        get_logger().warning(
            "Skipped documents that cannot be read; save them as .docx or .txt",
            files=len(unread),
            first=unread[0],
        )
    check_size(sum((folder / path).stat().st_size for path in names), str(folder))
    texts, size, limit = [], 0, max_file_bytes()
    for path in names:
        texts.append(read_document(read_bytes(folder / path), path.suffix.lower(), file, str(folder / path)))
        size += len(texts[-1])
        check_size(size, f"{folder}, once unpacked,", limit)
    return table_of_documents([path.as_posix() for path in names], texts, file, str(folder))


def read_document(data: bytes, suffix: str, file: File, name: str) -> str:
    """One file's text. A web page keeps its markup."""
    if suffix == ".docx":
        return read_word(data, name)
    return decode(data, name, file.encoding or (_declared_encoding(data) if suffix in PAGES else None))


def table_of_documents(names: Sequence[str], texts: Sequence[str], file: File, name: str) -> Table:
    if file.unit != "documents":  # Line endings differ between machines, and must not make a run pay again.
        texts = [re.sub(r"\r\n?", "\n", text).strip() for text in texts]
    return Table(["file", "text"], [*map(list, zip(names, texts, strict=True))], name)


def _declared_encoding(data: bytes) -> str | None:
    """The encoding that a page names, unless it has since been saved as UTF-8."""
    declared = _CHARSET.search(data[:_HEAD_BYTES])
    if not declared or data.decode(errors="ignore").encode() == data:
        return None
    name = declared[1].decode().lower()
    return "cp1252" if name in ("iso-8859-1", "latin1", "us-ascii") else name  # As browsers take them.
