"""Moves that the page has accepted and not yet made. They are on the disk, so a restart loses none."""

import time
from pathlib import Path

from pydantic import BaseModel, ValidationError

from evenhand.core.errors import UsageError
from evenhand.corpus import replacing
from evenhand.protocols.correcting import Move


class SavedMove(BaseModel, frozen=True):
    """A move, with what the person could see when they sent it."""

    text: str
    move: Move
    turn: str
    """That of the prediction on their page."""
    after: str = ""
    """The id of the last move that their page listed as under way."""


class SavedMoves:
    """One chat's saved moves. Each has a file of its own, so that two viewers can share a folder."""

    def __init__(self, folder: Path, run: str) -> None:
        self._folder = folder / ".moves" / run

    def read(self) -> list[SavedMove]:
        """The oldest first."""
        return [_read(path) for path in sorted(self._folder.glob("*.json"))]

    def add(self, saved: SavedMove) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._folder / f"{time.time_ns()}-{saved.move.id}.json") as stream:
            stream.write(saved.model_dump_json())

    def remove(self, move_id: str) -> None:
        for path in self._folder.glob(f"*-{move_id}.json"):
            path.unlink(missing_ok=True)


def _read(path: Path) -> SavedMove:
    try:
        return SavedMove.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        raise UsageError(f"{path} is damaged or from a later release; move it away.") from None
