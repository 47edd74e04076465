"""The batches that models have sent, and the calls that wait in them."""

from typing import Any

from evenhand.transcript.events import Kind
from evenhand.transcript.reader import Transcript

_WAITING = """
    SELECT key, body ->> '$.promised', body ->> '$.ticket' FROM events AS waiting
    WHERE kind = 'call' AND body ->> '$.promised' IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM events WHERE conversation = waiting.conversation AND waiting.conversation != ''
            AND key = waiting.key AND seq > waiting.seq
        UNION ALL SELECT 1 FROM events WHERE conversation = '' AND key = waiting.key AND seq > waiting.seq)
"""


def read_batch_log(transcript: Transcript, backend: str = "*") -> list[dict[str, Any]]:
    """What one model, or every model, has noted about its batches, oldest first."""
    events = transcript.events("conversation = '' AND key GLOB 'batch *'")
    return [event.read() for event in events if backend == "*" or event.key == Kind.BATCH.key(backend)]


def owed(transcript: Transcript) -> dict[str, float]:
    """By key, the highest cost of each call that waits in a batch which the provider accepted.

    Those that were then made live are left out, since a charge counts them.
    """
    entries = read_batch_log(transcript)
    failed = {entry["file"] for entry in entries if entry.get("failed")}
    sent = {ticket for entry in entries for ticket in entry.get("tickets", ()) if entry["file"] not in failed}
    sent -= {ticket for (ticket,) in transcript.query("SELECT ticket FROM charges")} if sent else set()
    return {key: worst for key, worst, ticket in transcript.query(_WAITING) if ticket in sent} if sent else {}
