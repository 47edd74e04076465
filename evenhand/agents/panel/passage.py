"""The messages with which one text is scored alone."""

from evenhand.core.messages import Message


class Passage(Message):
    """One text, and the bias to look for."""

    bias: str
    text: str


class Reading(Message):
    """A reader's opinion of one text."""

    score: float
    """Higher is more biased. Each reader has a scale of its own."""
