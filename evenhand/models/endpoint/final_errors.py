"""What to tell the user when an endpoint's failure is final."""

from evenhand.core.errors import CallFailed, EvenhandError, RunStopped, TooLong, UsageError
from evenhand.models.endpoint.address import Address
from evenhand.models.endpoint.failures import Kind
from evenhand.models.endpoint.limits.headers import duration
from evenhand.models.endpoint.providers import TRY_AGAIN

# A server that asks for a longer wait, in seconds, is out of an hourly or daily quota.
_LONGEST_PAUSE = 600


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
