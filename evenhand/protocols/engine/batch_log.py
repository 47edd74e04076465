"""A model's own place in the transcript, for the batches that it has sent."""

from dataclasses import dataclass
from typing import Any

from evenhand.core.encoding import encode
from evenhand.transcript import SHARED, Transcript, TranscriptWriter


@dataclass(frozen=True)
class RecordedBatchLog:
    transcript: TranscriptWriter
    run: str
    backend: str

    def read(self) -> list[dict[str, Any]]:
        events = self.transcript.reader.events("conversation = ? AND key = ?", SHARED, self._key)
        return [event.read() for event in events]

    async def write(self, entry: dict[str, Any]) -> None:
        self.transcript.append(self.run, "", SHARED, 1, "batch", self._key, encode(entry))
        await self.transcript.commit()

    @property
    def _key(self) -> str:
        return f"batch {self.backend}"


def owed(transcript: Transcript) -> dict[str, float]:
    """The promised calls that may be billed: those whose ticket is in a file that was not turned down."""
    entries = [event.read() for event in transcript.events("conversation = ? AND kind = 'batch'", SHARED)]
    failed = {entry["file"] for entry in entries if entry.get("failed")}
    sent = {ticket for entry in entries for ticket in entry.get("tickets", ()) if entry["file"] not in failed}
    if not sent:
        return {}
    tickets = dict(
        transcript.query("""
            SELECT key, body ->> '$.ticket' AS ticket FROM events
            WHERE kind = 'call' AND ticket IS NOT NULL ORDER BY seq
        """)
    )
    return {key: worst for key, worst in transcript.promised().items() if tickets.get(key) in sent}
