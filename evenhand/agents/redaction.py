"""Finding the secrets that a tool holds, and taking them out of what it says."""

import json
import os
import re
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import FunctionType
from typing import Any
from urllib.parse import quote, quote_plus

from pydantic import SecretBytes, SecretStr

from evenhand.agents.captured import bound_arguments, members

_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|authorization|cookie|bearer|(api|access|private).?key"
    r"|(\w.?token|(\b|_)(auth|pwd|pass))$",
    re.IGNORECASE,
)
_AMBIGUOUS_NAME = re.compile(r"(token|key)s?$", re.IGNORECASE)
_PLAIN_WORDS = re.compile(r"[^\W\d][a-z_ ]*")
_RANDOM = re.compile(r"(sk|pk|gh[pousr]|hf|xox.)[-_]\S{8,}|\S*?(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20}\S*", re.I)
_INSIDE = re.compile(
    r"://[^/\s:@]*:([^/\s@]+)@|^(?:Bearer|Basic|Token) (\S{8,})$"
    r"|(?:key|token|secret|password|sig)=([^&;\s]{6,})",
    re.IGNORECASE,
)
_SHORTEST = 4
_LONGEST = 8192
_LONG = 8
"""A string this long does not turn up in other text by chance."""
_MOST_ENTRIES = 200
"""A larger collection is data, not settings."""
_MOST_VALUES = 5000


def is_secret(name: str, value: object, *, is_variable: bool = True) -> bool:
    """Whether a value is a secret by its type, its name or its form.

    An entry of a collection needs more evidence than a variable, since data has keys, tokens and ids too.
    """
    if isinstance(value, SecretStr | SecretBytes):
        return True
    if not isinstance(value, str) or not _SHORTEST <= len(value) <= _LONGEST:
        return False
    if _SECRET_NAME.search(name) or (is_variable and name.lower() == "token"):
        return True
    if _AMBIGUOUS_NAME.search(name) and not _PLAIN_WORDS.fullmatch(value):
        return is_variable or len(value) >= _LONG
    return is_variable and bool(_RANDOM.fullmatch(value))


def holds_secret(name: str, value: object) -> bool:
    return any(_secrets(_strings(name, value)))


def redact(text: str, function: Callable[..., Any], *, is_error: bool = False) -> str:
    """Replace the secrets that a function holds, and those in the environment, with `***`.

    An error also loses every other long string in the function's variables, whatever it is called.
    """
    strings = list(_strings("", function))
    environment = [(name, value, False) for name, value in os.environ.items() if _is_key(name, value)]
    secrets = set(_secrets([*strings, *environment]))
    if is_error:
        variables = (value for _, value, is_variable in strings if is_variable and isinstance(value, str))
        secrets |= {value for value in variables if _LONG <= len(value) <= _LONGEST}
    for form in sorted({form for secret in secrets for form in _forms(secret)}, key=len, reverse=True):
        if form in text:
            text = re.sub(re.escape(form) if len(form) >= _LONG else rf"\b{re.escape(form)}\b", "***", text)
    return text


def _is_key(name: str, value: str) -> bool:
    return len(value) >= _LONG and name != "PWD"


def _strings(name: str, value: object) -> Iterator[tuple[str, object, bool]]:
    """Each string within a value, nearest first, with its name and whether a function's variable holds it."""
    queue, seen = deque([(name, value, True)]), dict[int, object]()
    while queue and len(seen) < _MOST_VALUES:
        name, value, is_variable = queue.popleft()
        if isinstance(value, str | bytes | SecretStr | SecretBytes):
            yield name, value.decode(errors="replace") if isinstance(value, bytes) else value, is_variable
        elif id(value) not in seen and value is not os.environ:
            seen[id(value)] = value
            is_function = isinstance(value, partial | FunctionType)
            queue.extend((key, part, is_function) for key, part in _parts(name, value))


def _parts(name: str, value: object) -> list[tuple[str, object]]:
    if isinstance(value, Mapping):
        return [(str(key), part) for key, part in list(value.items())] if len(value) <= _MOST_ENTRIES else []
    if isinstance(value, list | tuple | set | frozenset):
        return [(name, part) for part in list(value)] if len(value) <= _MOST_ENTRIES else []
    if isinstance(value, partial):
        return [("", value.func), *bound_arguments(value).items()]
    return list(members(value).items())


def _secrets(strings: Iterable[tuple[str, object, bool]]) -> Iterator[str]:
    for name, value, is_variable in strings:
        if isinstance(value, SecretStr | SecretBytes):
            yield os.fsdecode(value.get_secret_value())
        elif isinstance(value, str) and len(value) <= _LONGEST:
            if is_secret(name, value, is_variable=is_variable):
                yield value
            yield from (match[match.lastindex or 0] for match in _INSIDE.finditer(value))


def _forms(secret: str) -> set[str]:
    """The ways in which a secret is written in JSON, a `repr`, a URL or a header."""
    raw = secret.encode(errors="replace")
    quoted = (json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret))
    forms = {secret, *(each[1:-1] for each in quoted), quote(raw), quote_plus(raw), b64encode(raw).decode()}
    return forms - {""}
