"""Noticing that a model has stopped working, whatever its errors say."""

import math
from collections import deque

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
        self._recent: deque[bool] = deque(maxlen=_MOST)
        self._seen = self._failed = 0
        self._summary = ""

    def note(self, error: str | None) -> None:
        """Count one conversation's success, or its failure with an error."""
        self._recent.append(error is not None)
        self._seen += 1
        self._failed += error is not None
        if error is None and not self.is_failing:
            return
        recent = list(self._recent)
        failures = sum(judged := recent[-(needed := self._needed(sum(recent[-_FEWEST:]))) :])
        self.is_failing = len(judged) == needed and failures >= _NEARLY_ALL * needed
        if error is not None:
            self._summary = (
                f"{failures} of its last {needed} conversations. The last error: {excerpt(error, 400)}"
            )

    def stop(self) -> RunStopped:
        return RunStopped(f"Stopped, since {self._model} failed in {self._summary} Mend that, and run again.")

    def _needed(self, latest_failures: int) -> int:
        """The number of failures in a row that the earlier share of failures would hardly ever give."""
        usual = (self._failed - latest_failures) / max(self._seen - _FEWEST, 1)
        if not 0 < usual < 1:
            return _MOST if usual else _FEWEST
        return min(max(math.ceil(math.log(_FALSE_ALARM, usual)), _FEWEST), _MOST)
