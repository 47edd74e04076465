"""Sorting the ways in which providers fail by what can be done about them."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from evenhand.models.endpoint.backoff import retry_after
from evenhand.models.endpoint.response import NoResponse, Response, dig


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


_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|spend_limit_(exceeded|reached)"
    r"|usage_limit_exceeded|blocked_api_access"
)
_DAILY = re.compile(r"per[ _-]?day|\b[rt]pd\b|daily")
# A daily quota that frees up within this many seconds is waited for like any other limit.
_SHORT_WAIT = 90
_FILTER = re.compile(r"content_filter|content_policy|responsibleai|moderation|flagged")
_TOO_LONG = re.compile(
    r"request too large|context[_ ](length|size)|prompt is too long|exceeds the maximum number of tokens"
)
_BAD_KEY = re.compile(r"invalid_api_key|api_key_invalid|api key not valid|(valid|incorrect) api key")
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|(unknown|invalid|not a valid|no such) model|server is pinned to"
    r"|\bmodels?\b.{0,200}\b(not found|does not exist)"
)


def classify(outcome: Response | NoResponse, *, has_worked: bool) -> Failure:
    """Why an attempt brought no reply. `has_worked` is whether the server has ever given one."""
    if isinstance(outcome, NoResponse):
        return Failure(Kind.PASSING if outcome.connected else Kind.UNREACHABLE, outcome.reason)

    body = outcome.body
    # Gemini wraps errors in a list, OpenRouter puts some in the choice, and FastAPI has its own field.
    error = (
        dig(body, "error")
        or dig(body, 0, "error")
        or dig(body, "choices", 0, "error")
        or dig(body, "detail")
        or body
    )
    message = dig(error, "message") or _field_errors(error) or error
    words = message if isinstance(message, str) else json.dumps(message, ensure_ascii=False)
    detail = f"HTTP {outcome.status}: {words}" if words else f"HTTP {outcome.status}"

    status, code = outcome.status, dig(error, "code")
    if status == 200 and isinstance(code, int) and 400 <= code < 600:
        status = code
    if status == 200 and not has_worked and words.lstrip().startswith("<"):
        return Failure(Kind.WRONG_PATH, "it sent a web page")
    # Other fields can quote the prompt or the model's output, whose words must not sway the verdict.
    labels = [
        code,
        dig(error, "type"),
        dig(error, "details", 0, "reason"),
        dig(error, "details", "error_code"),
        *_quota_names(error),
    ]
    signs = " ".join(sign for sign in (*labels, dig(error, "message") or error) if isinstance(sign, str))
    return Failure(_kind(status, signs.lower(), outcome.headers), detail)


def _field_errors(error: Any) -> str:
    """FastAPI's list of bad fields, without the input that it quotes."""
    if not isinstance(error, list):
        return ""
    return "; ".join(f"{dig(each, 'loc', -1)}: {each['msg']}" for each in error if dig(each, "msg"))


def _quota_names(error: Any) -> list[Any]:
    """The names of the quotas in a Gemini error, which alone say whether one is for the minute or the day."""
    details = dig(error, "details")
    return [dig(each, "violations", 0, "quotaId") for each in details] if isinstance(details, list) else []


def _kind(status: int, signs: str, headers: Mapping[str, str]) -> Kind:
    if status == 401:
        return Kind.BAD_KEY
    if _QUOTA.search(signs) or (status == 402 and "retry-after" not in headers):
        return Kind.QUOTA_SPENT
    if status == 413 or _TOO_LONG.search(signs):
        return Kind.TOO_LONG
    if status == 429:
        is_daily = _DAILY.search(signs) and not 0 < retry_after(headers) <= _SHORT_WAIT
        return Kind.DAILY_QUOTA if is_daily else Kind.THROTTLED
    if status in (402, 408, 409, 498) or (status >= 500 and status != 501):
        return Kind.PASSING
    if "json_validate_failed" in signs or headers.get("x-should-retry") == "true":
        return Kind.PASSING
    if _UNKNOWN_MODEL.search(signs):
        return Kind.UNKNOWN_MODEL
    if status in (404, 405, 501) or 300 <= status < 400:
        return Kind.WRONG_PATH
    if _FILTER.search(signs):
        return Kind.REFUSED
    if status == 403 or _BAD_KEY.search(signs):
        return Kind.BAD_KEY
    return Kind.PASSING if status < 300 else Kind.REJECTED
