"""The log in which a model keeps, from run to run, the batches that it has sent."""

from dataclasses import dataclass
from typing import Any

from evenhand.core.encoding import encode
from evenhand.transcript import SHARED, Kind, TranscriptWriter
from evenhand.transcript.batches import read_batch_log


@dataclass(frozen=True)
class RecordedBatchLog:
    transcript: TranscriptWriter
    run: str
    backend: str

    def read(self) -> list[dict[str, Any]]:
        return read_batch_log(self.transcript.reader, self.backend)

    async def write(self, entry: dict[str, Any]) -> None:
        key = Kind.BATCH.key(self.backend)
        self.transcript.append(self.run, "", SHARED, 1, Kind.BATCH, key, encode(entry))
        await self.transcript.commit()
