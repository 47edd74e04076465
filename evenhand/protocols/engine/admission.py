"""When to open another conversation."""

from evenhand.protocols.engine.budget import Budget, Spend
from evenhand.protocols.engine.model_queue import ModelQueue

_MOST_UNPLACED = 64
_MOST_OPEN = 4096


class Admission:
    """Keeps every model busy with as few conversations open as it can.

    A fixed number would fill up with conversations that wait for the slowest model, and leave the rest
    idle. So, unless the user sets one, more are opened while any model that conversations begin with
    has a short queue.
    """

    def __init__(self, limit: int | None, budget: Budget | None) -> None:
        self._limit = limit
        self._budget = budget
        self._costliest: Spend | None = None
        self._open: set[int] = set()
        self._unplaced: set[int] = set()
        self._queues: set[ModelQueue] = set()

    def has_room(self) -> bool:
        if self._open and not self._can_afford_another():
            return False
        if self._limit is not None:
            return len(self._open) < self._limit
        if len(self._open) >= _MOST_OPEN or len(self._unplaced) >= _MOST_UNPLACED:
            return False
        return not (self._open and self._queues) or any(queue.is_short for queue in self._queues)

    def opened(self, index: int) -> None:
        self._open.add(index)
        self._unplaced.add(index)

    def placed(self, index: int, queue: ModelQueue) -> None:
        """A conversation has joined a model's queue with one of its first calls."""
        self._unplaced.discard(index)
        self._queues.add(queue)

    def ended(self, index: int, spend: Spend) -> None:
        """It stays open until its outcome is taken, so that a slow consumer slows admission."""
        self._unplaced.add(index)
        costliest = self._costliest or spend
        self._costliest = Spend(max(costliest.calls, spend.calls), max(costliest.cost, spend.cost))

    def closed(self, index: int) -> None:
        self._open.discard(index)
        self._unplaced.discard(index)

    def _can_afford_another(self) -> bool:
        """A budget should end on finished conversations, not on the first halves of many."""
        if self._budget is None:
            return True
        return self._costliest is not None and self._budget.covers(len(self._open) + 1, self._costliest)
