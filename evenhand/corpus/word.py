"""Word documents. Their library is loaded only for such a file."""

import io
import re
import zipfile
import zlib
from xml.parsers.expat import ExpatError

from evenhand.core.errors import UsageError
from evenhand.corpus.limits import check_size
from evenhand.corpus.markup import visible_text

_COST_OF_XML = 5
"""How many times more memory a byte of it takes to read than a byte of a table does."""
_NOTE_LINK = re.compile(r'<a href="#(?:foot|end)note-[^<>]*>[^<>]*</a>')
"""The number of a note in the text, and the arrow that leads back to it."""


def read_word(data: bytes, name: str) -> str:
    """A .docx file's text with its tracked changes accepted, and then its notes. Comments are left out."""
    import mammoth

    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        unpacked = sum(part.file_size for part in parts if not part.filename.startswith("word/media/"))
        check_size(unpacked * _COST_OF_XML, f"{name}, once unpacked,")
        page = mammoth.convert_to_html(
            io.BytesIO(data), convert_image=lambda image: [], include_embedded_style_map=False
        )
    except (zipfile.BadZipFile, zlib.error, ExpatError, OSError, KeyError, ValueError, RuntimeError):
        raise UsageError(
            f"{name} does not open as a Word document; save it again as .docx, with no password."
        ) from None
    return visible_text(_NOTE_LINK.sub("", page.value))
