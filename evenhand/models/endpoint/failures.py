"""Sorting the ways in which providers fail by what can be done about them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.models.endpoint import providers
from evenhand.models.endpoint.backoff import retry_after
from evenhand.models.endpoint.response import NoResponse, Response, dig, parse_body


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
