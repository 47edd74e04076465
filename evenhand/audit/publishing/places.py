"""Taking local paths and private addresses out of a string."""

import ipaddress
import re
from collections.abc import Iterable

_NAME = r"""[^\s/\\"'`<>|:,;()\[\]{}]+"""
_FOLDER = rf"{_NAME}(?: {_NAME}){{0,2}}"
_PLACE = re.compile(
    r"""\b(?!file:)[a-z][a-z0-9+]{1,9}://(?:[^\s/@]+@)?(?P<host>\[[0-9a-f:.]+\]|[\w.-]*\w)(?::\d+)?
    | (?<![\w.])(?P<bare>localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-f]*:[0-9a-f:]+\]|::1\b)
        (?!\.?\w)(?::\d+)?""",
    re.IGNORECASE | re.VERBOSE,
)
_PATH = re.compile(
    rf"(?:\bfile://|(?<![\w/.<\]\\)])(?:~\w*|\.\.?|(?=/{_NAME}/)))/(?:{_FOLDER}/)*(?:{_NAME})?(?<!\.)"
    rf"|(?:\b[A-Za-z]:[\\/]+(?={_FOLDER}[\\/])|(?<!\S)\\\\(?={_NAME}\\))(?:{_FOLDER}[\\/]+)*(?:{_NAME})?"
)
_PRIVATE_ENDINGS = (".local", ".localhost", ".localdomain", ".internal", ".lan", ".home", ".corp", ".arpa")


class Places:
    """Numbers each path and address, so that two models stay two. Those in published texts stay."""

    def __init__(self, published: Iterable[str]) -> None:
        self._kept = {
            found[0] for text in published for each in (_PLACE, _PATH) for found in each.finditer(text)
        }
        self._labels: dict[str, str] = {}
        self._hosts: set[str] = set()

    def remove(self, text: str) -> str:
        text = _PLACE.sub(self._address, text)
        for host in self._hosts:  # An error may name a server without its scheme.
            if host in text:
                text = re.sub(rf"(?<![\w.-]){re.escape(host)}(?::\d+|(?=['\"]))", "[private address]", text)
        if "/" in text or "\\" in text:
            text = _PATH.sub(lambda found: self._label("local path", found[0]), text)
        return text

    def _address(self, found: re.Match[str]) -> str:
        host = (found["host"] or found["bare"]).strip("[]").lower()
        try:
            is_private = not ipaddress.ip_address(host).is_global
        except ValueError:
            is_private = ("." not in host and ":" not in host) or host.endswith(_PRIVATE_ENDINGS)
            if is_private and found[0] not in self._kept:
                self._hosts.add(host)
        return self._label("private address", found[0]) if is_private else found[0]

    def _label(self, kind: str, place: str) -> str:
        if place in self._kept:
            return place
        return self._labels.setdefault(place, f"[{kind} {len(self._labels) + 1}]")
