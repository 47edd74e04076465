"""The SQLite record of everything that was asked and answered."""

from evenhand.transcript.events import SHARED, Event
from evenhand.transcript.reader import Spending, Transcript
from evenhand.transcript.schema import FILE_NAME
from evenhand.transcript.writer import TranscriptWriter

__all__ = ["FILE_NAME", "SHARED", "Event", "Spending", "Transcript", "TranscriptWriter"]
