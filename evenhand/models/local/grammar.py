"""Holding a reply to its JSON Schema, with llguidance."""

import json
from collections.abc import Mapping
from typing import Any

from llguidance import LLMatcher

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt

# Left free to add whitespace, a small model can do so until it runs out of tokens.
_OPTIONS = {
    "whitespace_flexible": False,
    "key_separator": ": ",
    "item_separator": ", ",
    "coerce_one_of": True,
}


def grammar_for(schema: Mapping[str, Any]) -> str:
    """The grammar of the JSON that fits a schema."""
    grammar = f"start: %json {json.dumps({**schema, 'x-guidance': _OPTIONS})}"
    if error := LLMatcher.validate_grammar(grammar):
        raise UsageError(f"A local model cannot follow this schema ({excerpt(error, 200)}). Simplify it.")
    return grammar
