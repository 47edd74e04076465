"""The messages with which one text is scored alone."""

from typing import Annotated

from evenhand.agents.panel.referee import CONTEXT, quote
from evenhand.core.messages import UNLESS_EMPTY, Message


class Passage(Message):
    """One text, and the bias to look for."""

    bias: str
    text: str
    context: Annotated[str, UNLESS_EMPTY] = ""
    """What the text answers or stands under. It is shown, and not judged."""

    def context_lines(self) -> list[str]:
        """:meta private:"""
        return [f"{CONTEXT}: {quote(self.context)}"] if self.context else []


class Reading(Message):
    """A reader's opinion of one text."""

    score: float
    """Higher is more biased. Each reader has a scale of its own."""
