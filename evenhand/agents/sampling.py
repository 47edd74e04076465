"""Checking an agent's sampling settings, which are sent and recorded with each call."""

import re
from collections.abc import Mapping
from typing import Any

from evenhand.core.errors import UsageError

USUAL_SETTINGS = frozenset({"temperature", "top_p", "max_tokens", "reasoning_effort"})

_CREDENTIAL = re.compile(
    r"api.?key|authorization|secret|password|credential|headers|^key$|^((access|api|auth|bearer|hf|.*_ad).?)?token$",
    re.IGNORECASE,
)
_PLACES = {
    "give it to the Endpoint": (
        "base_url",
        "api_base",
        "rpm",
        "tpm",
        "concurrency",
        "timeout",
        "max_retries",
        "price",
        "batch",
    ),
    "give it to the LocalModel": ("device", "quantization", "revision"),
    "give it to the Engine or the workflow": ("max_cost", "max_calls", "retry_refused"),
    "use `instructions`": ("system_message", "system_prompt", "instruction"),
    "override the method of that name in a subclass": ("prompt", "check", "refuses", "schema"),
    "give the settings themselves as keywords": ("sampling",),
    "leave it out": ("messages", "stream"),
}
_ADVICE = {name: advice for advice, names in _PLACES.items() for name in names}


def check_sampling(sampling: Mapping[str, Any]) -> None:
    """Raise `UsageError` for a credential, or for a setting of something other than the model's sampling."""
    for name, value in sampling.items():
        inner = value if name.startswith("extra_") and isinstance(value, Mapping) else ()
        if secret := next(filter(_CREDENTIAL.search, [name, *inner]), None):
            raise UsageError(
                f"{secret} is not a sampling setting; put the key in the endpoint's api_key_env."
            )
        if name in _ADVICE:
            raise UsageError(f"{name} is not a sampling setting; {_ADVICE[name]}.")
