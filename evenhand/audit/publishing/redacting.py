"""What may be published of a recorded value: nearly all of it, or only what is on a list."""

import re
from collections.abc import Set
from functools import lru_cache
from typing import Any, get_args

from evenhand.audit.publishing.inputs import Inputs
from evenhand.audit.publishing.phrases import words_of
from evenhand.audit.publishing.places import Places
from evenhand.protocols import rewriting
from evenhand.transcript import records

WITHHELD = "[withheld]"

_FIELDS = frozenset(
    """text texts bias reason reasons most least level score round draw order counted first refused failed
    probability words status changes rejected before after complaints own others votes final lineup referee
    remarks speaker said label rationale fired start rewrite biased loaded""".split()  # noqa: SIM905
)
"""Our own messages' fields, which are kept even where a withheld text has the same word."""
_STATUSES = frozenset({*get_args(records.Status), *get_args(rewriting.Status)})
_SENTENCE_END = re.compile(r"(\n|(?<=[.!?]) )")


class Redactor:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.allowed: set[str] = set(_STATUSES)
        """Strings that owe nothing to a text, such as the settings and the agents' names."""
        self.choices: set[str] = set()
        """The values that reply schemas offer."""
        self._places = Places([*inputs.published, *inputs.kept_cells])
        self.string = lru_cache(maxsize=20_000)(self._string)

    def cleaned(self, value: Any) -> Any:
        """All of a value but paths, private addresses and quotations of withheld texts."""
        if isinstance(value, dict):
            return {self.string(key): self.cleaned(part) for key, part in value.items()}
        if isinstance(value, list):
            return list(map(self.cleaned, value))
        return self.string(value) if isinstance(value, str) else value

    def reduced(self, value: Any, words: Set[str]) -> Any:
        """Only the numbers, picks, names and published texts in a value. `words` are the withheld texts'."""
        if isinstance(value, dict):
            return {
                self.string(key): self.reduced(part, words)
                for key, part in value.items()
                if key in _FIELDS or key in self.allowed or (key.isidentifier() and _avoids(key, words))
            }
        if isinstance(value, list):
            # Places in a text give the length of each of its words.
            has_places = any(isinstance(part, dict) and "start" in part for part in value)
            return [] if has_places else [self.reduced(part, words) for part in value]
        if not isinstance(value, str):
            return value
        is_letter = len(value) < 2 and value.isascii()
        is_pick = is_letter or (value in self.choices and _avoids(value, words))
        is_known = value in self.inputs.stand_ins or value in self.inputs.published or value in self.allowed
        if is_pick and value not in self.inputs.published:
            return value
        return self.string(value) if is_known else WITHHELD

    def _string(self, text: str) -> str:
        if text in self.inputs.published:
            return text
        if text in self.inputs.stand_ins:
            return self.inputs.stand_ins[text]
        return self.without_quotations(self._places.remove(text))

    def without_quotations(self, text: str) -> str:
        """Prose without the sentences that hold a fragment of a withheld text."""
        found_in = self.inputs.fragments.found_in
        if not found_in(text):
            return text
        sentences = _SENTENCE_END.split(text)
        text = "".join(WITHHELD if found_in(sentence) else sentence for sentence in sentences)
        return WITHHELD if found_in(text) else text


def _avoids(name: str, words: Set[str]) -> bool:
    return words.isdisjoint(words_of(name))
