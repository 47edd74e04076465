"""`evenhand audit scan --ask`: a model answers one question about each conversation of a run."""

from evenhand.analysis.asking.api import ask_conversations, ask_conversations_sync
from evenhand.analysis.asking.results import ScanAnswers

__all__ = ["ScanAnswers", "ask_conversations", "ask_conversations_sync"]
