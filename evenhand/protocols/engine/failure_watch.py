"""Noticing that a model has stopped working, whatever its errors say."""

import math
from bisect import insort
from collections.abc import Set

from evenhand.core.errors import RunStopped
from evenhand.core.text import excerpt

_FEWEST, _MOST = 8, 30
"""The bounds on how many recent conversations are judged."""
_NEARLY_ALL = 0.9
_FALSE_ALARM = 1e-9
_FEWEST_REFUSALS = 96
"""Calls refused in a row. It is high, since a filter that bars a third of texts refuses most tuples."""
_FEW_TEXTS = 0.25
"""Texts are blamed for failures only while they number at most this share of those that have passed."""


class FailureWatch:
    """Follows how conversations fare with one model. Each reports at most one success and one failure.

    Where failures are common, as when a filter rejects many texts, it takes more of them to be sure.
    """

    def __init__(self, model: str) -> None:
        self._has_errors = False
        self._model = model
        self._recent: list[tuple[int, bool]] = []
        self._earlier = self._earlier_failures = 0
        self._summary = ""
        self._refusals, self._last_refusal = 0, ""
        self._earlier_refusals, self._needed_refusals = 0, _FEWEST_REFUSALS
        self.answers = 0
        """The replies that it has given in this run."""
        self._passed: set[int] = set()
        self._blamed: set[int] = set()
        self.has_answered = False
        """It has given a reply, in this run or in one whose calls were reused."""

    @property
    def is_failing(self) -> bool:
        return self._has_errors or self._refusals >= self._needed_refusals

    def most_in_flight(self, slots: int) -> int:
        """How many calls may be in flight, so that a failing model is sent no more than will show it."""
        if self.is_failing:
            return 1
        return min(slots, self._needed_refusals - self._refusals) if self._refusals else slots

    def note_answer(self, texts: Set[int], *, is_new: bool) -> None:
        """Count a reply about these texts, which are given by their hashes."""
        self.has_answered = True
        self._passed |= texts
        self._blamed -= texts
        if is_new:
            self.answers += 1
            self._earlier_refusals += self._refusals
            self._refusals = 0
            usual = self._earlier_refusals / (self._earlier_refusals + self.answers)
            self._needed_refusals = max(_unlikely_streak(usual), _FEWEST_REFUSALS)

    def note_refusal(self, reason: str) -> None:
        self._refusals += 1
        self._last_refusal = reason

    def blame(self, texts: Set[int]) -> bool:
        """Note that a conversation about these texts failed, and return whether a text explains that.

        One does if it has failed before and never passed, while most texts do pass. A text that is added
        to a finished run is in all of the new calls, so it would otherwise look like a broken model.
        """
        unproven = {text for text in texts if text not in self._passed}
        has_failed_before = not unproven.isdisjoint(self._blamed)
        self._blamed |= unproven
        return has_failed_before and len(self._blamed) <= _FEW_TEXTS * len(self._passed)

    def note(self, number: int, error: str | None) -> None:
        """Count the success, or the failure, of the call that was sent as `number`.

        Errors come sooner than replies, so calls are judged in the order in which they were sent.
        """
        insort(self._recent, (number, error is not None))
        if len(self._recent) > _MOST:
            self._earlier += 1
            self._earlier_failures += self._recent.pop(0)[1]
        if error is None and not self._has_errors:
            return
        needed = self._needed()
        failures = sum(failed for _, failed in self._recent[-needed:])
        self._has_errors = failures >= _NEARLY_ALL * needed
        if error is not None:
            self._summary = (
                f"{failures} of its last {needed} conversations. The last error: {_as_sentence(error)}"
            )

    def stop(self) -> RunStopped:
        if not self._has_errors:
            return RunStopped(
                f"Stopped, since {self._model} refused its last {self._refusals} calls. The last refusal: "
                f"{_as_sentence(self._last_refusal)} Choose another model, or lift its filter and run again "
                "with --retry-refused."
            )
        return RunStopped(f"Stopped, since {self._model} failed in {self._summary} Mend that, and run again.")

    def _needed(self) -> int:
        """The number of failures in a row that the earlier share of failures would hardly ever give."""
        usual = self._earlier_failures / (self._earlier + _FEWEST)
        return min(max(_unlikely_streak(usual), _FEWEST), _MOST)


def _as_sentence(message: str) -> str:
    """The start of a message, with a full stop if it lacks one, so that advice can follow it."""
    text = excerpt(message, 400)
    return text if text.endswith((".", "!", "?", "…")) else f"{text}."


def _unlikely_streak(chance: float) -> int:
    """How many times in a row something with this chance hardly ever happens."""
    return math.ceil(math.log(_FALSE_ALARM, chance)) if chance else 0
