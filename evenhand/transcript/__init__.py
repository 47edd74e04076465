"""The SQLite record of everything that was asked and answered."""

from evenhand.transcript.events import SHARED, Event, Kind
from evenhand.transcript.reader import Transcript
from evenhand.transcript.records import Spending
from evenhand.transcript.schema import FILE_NAME
from evenhand.transcript.writer import TranscriptWriter

__all__ = ["FILE_NAME", "SHARED", "Event", "Kind", "Spending", "Transcript", "TranscriptWriter"]
