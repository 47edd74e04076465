"""The headers that a user adds to one endpoint's requests. No error here quotes a value."""

import os
import re
from collections.abc import Mapping

from evenhand.core.errors import UsageError

_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_SET_BY_CLIENT = ("host", "content-length", "content-type", "transfer-encoding", "connection")


class ExtraHeaders:
    """Headers given by value or by environment variable. Their names are held in lower case."""

    def __init__(self, values: Mapping[str, str] | None, variables: Mapping[str, str] | None) -> None:
        given, self._variables = _checked("headers", values), _checked("headers_env", variables)
        if both := given.keys() & self._variables.keys():
            raise UsageError(f"The header {min(both)} is in both headers and headers_env; keep one.")
        for name, variable in self._variables.items():
            if not (variable.isidentifier() and variable.isupper()) and variable not in os.environ:
                raise UsageError(f"In headers_env, give {name} the name of a variable, such as MY_VALUE.")
        read = {name: os.environ.get(variable, "").strip() for name, variable in self._variables.items()}
        self._values = given | read

    @property
    def names(self) -> list[str]:
        return list(self._values)

    def secrets(self) -> list[str]:
        """The values to hide in what a server sends back, with and without a scheme such as `Bearer`."""
        values = [value for value in self._values.values() if len(value) >= 4]
        return [*values, *(re.sub(r"(?i)^(bearer|basic|token) +", "", value) for value in values)]

    def to_send(self) -> dict[str, str]:
        """Only calls need the values, so reading a run needs no variable to be set."""
        for name, value in self._values.items():
            if name in self._variables and not value:
                raise UsageError(f"The header {name} has no value: set the variable {self._variables[name]}.")
            if not (value.isascii() and value.isprintable()):
                raise UsageError(f"The header {name} may hold only printable ASCII characters, on one line.")
        return dict(self._values)


def _checked(setting: str, table: Mapping[str, str] | None) -> dict[str, str]:
    table = {} if table is None else table
    if not isinstance(table, Mapping) or not all(
        isinstance(name, str) and _NAME.fullmatch(name) and isinstance(value, str)
        for name, value in table.items()
    ):
        raise UsageError(f"{setting} must map header names, such as X-Team, to strings.")
    checked = {name.lower(): value.strip() for name, value in table.items()}
    if taken := checked.keys() & _SET_BY_CLIENT:
        raise UsageError(f"The header {min(taken)} is set for each request; leave it out of {setting}.")
    return checked
