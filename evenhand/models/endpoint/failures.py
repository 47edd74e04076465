"""Sorting the ways in which providers fail by what can be done about them.

A passing failure gets a wait before another attempt, and a final one an error that tells the user.
"""

import json
import math
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from evenhand.core.errors import CallFailed, EvenhandError, RunStopped, TooLong, UsageError
from evenhand.models.endpoint import providers
from evenhand.models.endpoint.address import Address
from evenhand.models.endpoint.limits.pacing import duration
from evenhand.models.endpoint.providers import TRY_AGAIN
from evenhand.models.endpoint.response import NoResponse, Response, dig, parse_body

FIRST_WAIT = 0.5
LONGEST_WAIT = 30.0

# Its own generator, so that retries neither disturb nor follow a seed that the user has set.
_jitter = random.Random()
# A server that asks for a longer wait, in seconds, is out of an hourly or daily quota.
_LONGEST_PAUSE = 600


class Kind(Enum):
    PASSING = auto()
    """Worth another attempt."""
    THROTTLED = auto()
    """Over a rate limit: worth another attempt, more slowly."""
    UNREACHABLE = auto()
    """No connection. It may pass if the server has worked before."""
    REJECTED = auto()
    """This call will never be answered, though others may be."""
    TOO_LONG = auto()
    CROWDED = auto()
    """The server ran out of context, which the other calls in flight may have filled."""
    CUT_OFF = auto()
    """The reply ran into `max_tokens`, which some providers report as an error."""
    REFUSED = auto()
    BAD_KEY = auto()
    UNKNOWN_MODEL = auto()
    WRONG_PATH = auto()
    QUOTA_SPENT = auto()
    DAILY_QUOTA = auto()


@dataclass(frozen=True, slots=True)
class Failure:
    kind: Kind
    detail: str
    """In the server's own words, so not yet safe to show."""


class QueueFull(UsageError):
    """The provider turned a batch down because its queue has no room for that many tokens."""


# A daily quota that frees up within this many seconds is waited for like any other limit.
_SHORT_WAIT = 90


def classify(outcome: Response | NoResponse, *, has_worked: bool) -> Failure:
    """Why an attempt brought no reply. `has_worked` is whether the server has ever given one."""
    if isinstance(outcome, NoResponse):
        return Failure(Kind.PASSING if outcome.connected else Kind.UNREACHABLE, outcome.reason)

    error = outer = _error_in(outcome.body)
    # OpenRouter passes on another provider's error inside its own, mostly as a string.
    if raw := dig(outer, "metadata", "raw"):
        error = _error_in(parse_body(raw.encode(errors="replace")) if isinstance(raw, str) else raw)
    message = dig(error, "message") or _field_errors(error) or error
    words = message if isinstance(message, str) else json.dumps(message, ensure_ascii=False)
    detail = f"HTTP {outcome.status}: {words}" if words else f"HTTP {outcome.status}"

    status, code = outcome.status, dig(outer, "code")
    if status == 200 and isinstance(code, int) and 400 <= code < 600:
        status = code
    if status == 200 and not has_worked and words.lstrip().startswith("<"):
        return Failure(Kind.WRONG_PATH, "it sent a web page")
    # Other fields can quote the prompt or the model's output, whose words must not sway the verdict.
    labels = [
        dig(error, "code"),
        dig(error, "type"),
        dig(error, "details", 0, "reason"),
        dig(error, "details", "error_code"),
        *_quota_names(error),
    ]
    signs = " ".join(sign for sign in (*labels, dig(error, "message") or error) if isinstance(sign, str))
    if providers.CUT_OFF.search(signs.lower()) or providers.CUT_OFF.match(
        str(dig(error, "failed_generation"))
    ):
        return Failure(Kind.CUT_OFF, detail)
    return Failure(_kind(status, signs.lower(), outcome.headers), detail)


def _error_in(body: Any) -> Any:
    """The error in a body. Gemini puts it in a list, OpenRouter in the choice, and FastAPI in `detail`."""
    places: list[tuple[str | int, ...]] = [("error",), (0, "error"), ("choices", 0, "error"), ("detail",)]
    return next(filter(None, (dig(body, *place) for place in places)), body)


def _field_errors(error: Any) -> str:
    """FastAPI's list of bad fields, without the input that it quotes."""
    if not isinstance(error, list):
        return ""
    return "; ".join(f"{dig(each, 'loc', -1)}: {each['msg']}" for each in error if dig(each, "msg"))


def _quota_names(error: Any) -> list[Any]:
    """The names of the quotas in a Gemini error, which alone say whether one is for the minute or the day."""
    violations = (each for detail in _listed(error, "details") for each in _listed(detail, "violations"))
    return [dig(each, "quotaId") for each in violations]


def _listed(value: Any, field: str) -> list[Any]:
    return found if isinstance(found := dig(value, field), list) else []


def _kind(status: int, signs: str, headers: Mapping[str, str]) -> Kind:
    if status == 401:
        return Kind.BAD_KEY
    if providers.QUOTA_SPENT.search(signs) or (status == 402 and "retry-after" not in headers):
        return Kind.QUOTA_SPENT
    if status >= 500 and providers.OUT_OF_ROOM.search(signs):
        return Kind.CROWDED
    if status == 413 or providers.TOO_LONG.search(signs):
        return Kind.TOO_LONG
    if status == 429:
        is_daily = providers.DAILY.search(signs) and not 0 < retry_after(headers) <= _SHORT_WAIT
        return Kind.DAILY_QUOTA if is_daily else Kind.THROTTLED
    if providers.NO_SYSTEM_ROLE.search(signs):  # Some servers report a template's complaint as a 500.
        return Kind.REJECTED
    if status in (402, 408, 409, 498) or (status >= 500 and status != 501):
        return Kind.PASSING
    if providers.BAD_GENERATION.search(signs) or headers.get("x-should-retry") == "true":
        return Kind.PASSING
    if providers.UNKNOWN_MODEL.search(signs):
        return Kind.UNKNOWN_MODEL
    if status in (404, 405, 501) or 300 <= status < 400:
        return Kind.WRONG_PATH
    if providers.FILTERED.search(signs):
        return Kind.REFUSED
    if status == 403 or providers.BAD_KEY.search(signs):
        return Kind.BAD_KEY
    return Kind.PASSING if status < 300 else Kind.REJECTED


def backoff(retry: int, at_least: float = 0.0) -> float:
    """Seconds before retry number `retry`, from 0. Jitter keeps calls that failed together apart."""
    ceiling = min(FIRST_WAIT * 2.0 ** min(retry, 32), LONGEST_WAIT)
    return max(at_least, ceiling / 2) + _jitter.uniform(0, ceiling / 2)


def retry_after(headers: Mapping[str, str]) -> float:
    """Seconds that the server asks us to wait, or 0."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0.0)
    with suppress(KeyError, ValueError, OverflowError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0.0)
    return 0.0


class FinalErrors:
    """Decides which error a failure raises, given whether the endpoint has worked so far."""

    def __init__(self, name: str, address: Address) -> None:
        self.was_reached = False
        self.has_worked = False
        self._name = name
        self._address = address

    def final_error(self, kind: Kind, detail: str, wait: float) -> EvenhandError | None:
        """The error to raise for a failure that retrying cannot fix, or None if it may be retried."""
        url = self._address.url
        match kind:
            case Kind.TOO_LONG:
                return TooLong(f"{self._name} rejected the call ({detail}).")
            case Kind.REJECTED:
                return CallFailed(f"{self._name} rejected the call ({detail}).")
            case Kind.BAD_KEY:
                return UsageError(
                    f"{url} denied access ({detail}): put a valid key in {self._address.key_source}."
                )
            case Kind.UNKNOWN_MODEL:
                return UsageError(f"{url} has no model {self._name!r} ({detail}): check the model's name.")
            case Kind.WRONG_PATH:
                return UsageError(
                    f"{url} has no chat API ({detail}): check the base URL, which usually ends in /v1."
                )
            case Kind.UNREACHABLE if not self.was_reached:
                return UsageError(f"Cannot reach {url} ({detail}): start the server or correct the base URL.")
            case Kind.QUOTA_SPENT:
                return RunStopped(
                    f"The credit or quota at {url} is spent ({detail}): add credit or raise the spending"
                    " limit, then run again."
                )
            case Kind.DAILY_QUOTA:
                when = self._when_quota_returns(detail, wait)
                return RunStopped(f"The daily quota at {url} is spent ({detail}): run again {when}.")
            case _ if wait > _LONGEST_PAUSE:
                return RunStopped(f"{url} asks for a wait of {_minutes(wait)} ({detail}): run again then.")
            case _:
                return None

    def no_chat_tools(self, detail: str) -> UsageError:
        return UsageError(
            f"{self._name} takes tools only on the Responses API, which Evenhand does not use ({detail}):"
            " give this agent another model, or no tools."
        )

    def out_of_retries(self, kind: Kind, detail: str) -> EvenhandError:
        if kind is Kind.UNREACHABLE:
            url = self._address.url
            return RunStopped(f"{url} has stopped answering ({detail}): run again when it is back.")
        return CallFailed(f"{self._name} gave no reply, and its retries are used up ({detail}).")

    def _when_quota_returns(self, detail: str, wait: float) -> str:
        if known := self._address.provider.quota_returns:
            return known
        if not wait and (stated := TRY_AGAIN.search(detail)):
            wait = duration(stated[1])
        return f"in {_minutes(wait)}" if wait else "tomorrow"


def _minutes(seconds: float) -> str:
    return f"{max(seconds / 60, 2):.0f} minutes"
