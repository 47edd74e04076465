"""When the next call is due. A call's `share` is the seconds of a limit that it uses up."""

import math
from collections import deque

# A busy event loop wakes late. Up to this many seconds of lateness are made up.
_CATCH_UP = 0.1


class EvenSpacing:
    """Spaces calls evenly."""

    def __init__(self) -> None:
        self.due = -math.inf

    def take(self, now: float, share: float, *, afresh: bool) -> None:
        """Count a call. Set `afresh` for the first after a deliberate pause, so that no time is made up."""
        self.due = max(self.due, now if afresh else now - _CATCH_UP) + share


class PerSecondCap:
    """Keeps calls of unequal size from overfilling any one second while they catch up."""

    def __init__(self, margin: float) -> None:
        self._margin = margin
        self._recent: deque[tuple[float, float]] = deque()
        self._used = 0.0
        self._due = -math.inf

    def due(self, share: float) -> float:
        while self._recent and self._used + share > 1:
            sent, freed = self._recent.popleft()
            self._due = max(self._due, sent + self._used * self._margin)
            self._used -= freed
        return self._due

    def take(self, now: float, share: float) -> None:
        self._recent.append((now, share))
        self._used += share
