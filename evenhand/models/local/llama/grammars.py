"""Finding out whether llama.cpp follows a grammar.

Its own llguidance knows fewer formats than the Python package does. If that rejects a grammar, the server
reports nothing, and the model writes freely.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.models.local.jobs import grammar_for
from evenhand.models.local.llama.server import Server

_NOT_JSON = "@"
"""No JSON begins with this."""


class Grammars:
    """Tries each new grammar on a server, at the cost of one token."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._is_followed = lru_cache(maxsize=256)(self._try)

    def followed(self, grammar: str, schema: Mapping[str, Any]) -> str:
        """A schema's grammar or, if the server rejects that, one without the parts that it does not know."""
        if self._is_followed(grammar):
            return grammar
        if not self._is_followed(lenient := grammar_for(schema, lenient=True)):
            raise UsageError('llama.cpp cannot follow this schema. Simplify it, or set quantization="none".')
        _warn_of_leniency()
        return lenient

    def _try(self, grammar: str) -> bool:
        """Push the model to write what the grammar forbids, and see whether it can."""
        token = self._server.request("/tokenize", {"content": _NOT_JSON})["tokens"][-1]
        body = {"prompt": [token], "n_predict": 1, "id_slot": 0, "temperature": 0}
        forced = {"grammar": for_server(grammar), "logit_bias": [[token, 1000.0]]}
        return self._server.request("/completion", body | forced)["content"].strip() != _NOT_JSON  # type: ignore[no-any-return]


def for_server(grammar: str) -> str:
    return f"%llguidance {{}}\n{grammar}"


@cache
def _warn_of_leniency() -> None:
    get_logger().warning(
        "llama.cpp does not know part of a reply's schema, such as the format of a URL. "
        "The model is held to the rest, and that part is checked once it has written."
    )
