"""Runs protocols over items: concurrently, on the record, and resumably."""

from evenhand.protocols.engine.conversation import Conversation, Exchange
from evenhand.protocols.engine.engine import Engine
from evenhand.protocols.engine.outcome import Outcome, Question, Status

__all__ = ["Conversation", "Engine", "Exchange", "Outcome", "Question", "Status"]
