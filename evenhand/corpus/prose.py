"""The check that what is about to be scored looks like texts, and not like data or a program."""

import re
from collections import Counter
from collections.abc import Sequence

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt

JSON, MARKUP, CODE = "JSON", "markup", "program code or settings"
_LINKS, _CODES, _NUMBERS = "links or addresses", "ids or encoded data", "numbers or dates"
_RECORDS = "a log, or records with several fields"
_BINARY = "binary data, or text in another encoding"
_PATTERNS = {
    _BINARY: [r"(?:[^\x00-\x08\x0e-\x1a]*+[\x00-\x08\x0e-\x1a]){3}"],
    JSON: [
        r"[\[\]{}][\[\]{},;\s]*$",  # Brackets alone
        r'[\[{\s]*"[^"]*"\s*:\s*(?:[\[{]|(?:".*"|[-\d.]+|true|false|null)[,\]}]*$)',  # A key and its value
        r""".*\{\s*["'][^"']*["']\s*:""",  # An object, whatever stands before it
        r"""\[\s*["'].*["']\s*,\s*["']|"[^"]*",$""",  # A list of strings, or one of them
        r'[\w.$ ]+[=(]\s*[\[{][\[{\s]*(?:"|$)',  # Either, as a program's value
    ],
    MARKUP: [
        r"</[\w:-]+>|<[\w:-]+/?>$|<[?!\w:-]+ [^<>]*=|<([\w:-]+)>.*</\1>",  # XML
        r"\{?\\[a-z]{2,}[\d{\[\\]",  # TeX and RTF
    ],
    _LINKS: [
        r"(?:(?:https?://|www\.)\S++\s*)+$",
        r"[\w.+-]+@[\w-]+\.[\w.-]+$",
        r"[\w.:~-]*[/\\][\w/\\.-]+\.\w{2,4}$",  # A file's path
    ],
    _CODES: [r"(?a)(?=\S*\d\S*\d)(?=\S*[A-Za-z])[\w+/=:;,.-]{6,}$", r"(?a)[\w+/=]{40,}$"],
    _RECORDS: [r"\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\S*\s+\S", r"[A-Z][A-Z\d]  -(?: |$)"],
    CODE: [
        r"(?a)[\w.$\[\]-]+ ?[-+:]?= ?(?![A-Za-z ,']+[.!?]*$)\S",  # An assignment, but not "tax = theft"
        r"(?a)[\w.$]+\((?:\)|\S.*[(),;:]$)",  # A call
        r".*\)\s*[;{]$|.*\s\{$|.*;\s*\}$|[)}\]]+[,;:]?$",
        r"(?:def|class|function|var|let|const|from|return|raise|if|for)\b.*(?:\w[_(\[]| ==? ).*[^.!?]$",
        r"(?:from [\w.]+ )?import [\w.]+(?:, \w+)*;?$|#include\b|INSERT INTO |SELECT .* FROM ",
        r"(?:- )?[a-z][\w-]*:(?: \S+| [^;]*;)?$",  # A setting, as in YAML and CSS
    ],
}
"""How a line of each kind begins."""
_KINDS = [(kind, re.compile(pattern)) for kind, patterns in _PATTERNS.items() for pattern in patterns]
_ADVICE = {
    JSON: "To read JSON, save it as a .json file with nothing before its first bracket; --json-path leads "
    "to nested texts.",
    _BINARY: "Save the file as UTF-8 text, or name its --encoding.",
}
_USUAL_ADVICE = "Give a file of texts, or name the column that holds them with --text-column."
_SAMPLE_TEXTS, _SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 200, 300
_SAMPLE_OF_FILE = 100_000
_MOST_TEXTS, _MOST_CHARACTERS = 1 / 3, 1 / 4
"""The shares that may be something else. Real corpora have bare links and numbers, but far fewer."""


def check_texts(texts: Sequence[str], where: str) -> None:
    """Refuse texts of which many are data or code, and say what they look like."""
    if found := _other_than_prose(texts):
        kind, example = found
        raise UsageError(
            f"What would be read as the texts of {where} looks like {kind}, such as {excerpt(example)!r}. "
            f"{_ADVICE.get(kind, _USUAL_ADVICE)} If these really are the texts, pass --as-is."
        )


def is_program_or_data(text: str) -> bool:
    """Whether a file's whole text looks like code, JSON or markup."""
    return _kind_of_text(text[:_SAMPLE_OF_FILE]) in (JSON, MARKUP, CODE)


def _other_than_prose(texts: Sequence[str]) -> tuple[str, str] | None:
    """What many of some texts look like, with an example. None if they look like prose."""
    sample = _spread(texts, _SAMPLE_TEXTS)
    return _commonest([(_kind_of_text(text), text) for text in sample], _MOST_TEXTS)


def _kind_of_text(text: str) -> str | None:
    lines = _spread([line.strip() for line in text.split("\n") if line.strip()], _SAMPLE_LINES)
    found = _commonest([(_kind_of_line(line), line) for line in lines], 1 / 2)
    return found[0] if found else None


def _kind_of_line(line: str) -> str | None:
    line = line[:_SAMPLE_CHARACTERS]
    digits = sum(map(str.isdigit, line))
    if kind := next((kind for kind, pattern in _KINDS if pattern.match(line)), None):
        return kind
    return _NUMBERS if digits > sum(map(str.isalpha, line)) else None


def _commonest(kinds: Sequence[tuple[str | None, str]], most: float) -> tuple[str, str] | None:
    """The commonest kind and a long example of it, if over `most` of the texts are of some kind."""
    others = [(kind, text) for kind, text in kinds if kind]
    lengths: Counter[str | None] = Counter()
    for kind, text in kinds:
        lengths[kind] += min(len(text), _SAMPLE_CHARACTERS)
    if len(others) <= most * len(kinds) or lengths[None] >= (1 - _MOST_CHARACTERS) * lengths.total():
        return None
    commonest = max(dict(others), key=lengths.__getitem__)
    return commonest, max([text for kind, text in others if kind == commonest][:5], key=len)


def _spread(texts: Sequence[str], size: int) -> Sequence[str]:
    """At most `size` of some texts, in short runs from all over them, so that a repeating layout shows."""
    if len(texts) <= size:
        return texts
    runs = size // 20
    step = len(texts) // runs
    return [text for run in range(runs) for text in texts[run * step : run * step + 20]]
