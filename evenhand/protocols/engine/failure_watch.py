"""Noticing that a model has stopped working, whatever its errors say."""

import math
from bisect import insort

from evenhand.core.errors import RunStopped
from evenhand.core.text import excerpt

_FEWEST, _MOST = 8, 30
"""The bounds on how many recent conversations are judged."""
_NEARLY_ALL = 0.9
_FALSE_ALARM = 1e-9


class FailureWatch:
    """Follows how conversations fare with one model. Each reports at most one success and one failure.

    Where failures are common, as when a filter rejects many texts, it takes more of them to be sure.
    """

    def __init__(self, model: str) -> None:
        self.is_failing = False
        self._model = model
        self._recent: list[tuple[int, bool]] = []
        self._earlier = self._earlier_failures = 0
        self._summary = ""

    def note(self, number: int, error: str | None) -> None:
        """Count the success, or the failure, of the call that was sent as `number`.

        Errors come sooner than replies, so calls are judged in the order in which they were sent.
        """
        insort(self._recent, (number, error is not None))
        if len(self._recent) > _MOST:
            self._earlier += 1
            self._earlier_failures += self._recent.pop(0)[1]
        if error is None and not self.is_failing:
            return
        needed = self._needed()
        failures = sum(failed for _, failed in self._recent[-needed:])
        self.is_failing = failures >= _NEARLY_ALL * needed
        if error is not None:
            self._summary = (
                f"{failures} of its last {needed} conversations. The last error: {excerpt(error, 400)}"
            )

    def stop(self) -> RunStopped:
        return RunStopped(f"Stopped, since {self._model} failed in {self._summary} Mend that, and run again.")

    def _needed(self) -> int:
        """The number of failures in a row that the earlier share of failures would hardly ever give."""
        usual = self._earlier_failures / (self._earlier + _FEWEST)
        return min(max(math.ceil(math.log(_FALSE_ALARM, usual)), _FEWEST), _MOST) if usual else _FEWEST
