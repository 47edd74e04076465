"""The forms in which a text of one file is looked for in another."""

import unicodedata

from evenhand.corpus.markup import visible_text

_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def exact_form(text: str) -> str:
    """A text, whatever its spacing."""
    return " ".join(text.split())


def loose_form(text: str) -> str:
    """A text, whatever its HTML, and whatever an editor has done to its quotation marks or accents."""
    return exact_form(unicodedata.normalize("NFKC", visible_text(text)).translate(_AS_TYPED))
