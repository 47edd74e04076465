"""Changing requests to suit a server that rejects part of them."""

import re
from dataclasses import dataclass, replace

from evenhand.core.calls import CAP_SETTINGS, Call
from evenhand.models.endpoint import providers

_FORMATS = ("json_schema", "json_object", None)
_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


@dataclass(frozen=True, slots=True)
class Dialect:
    """The form of request that a server takes, as far as is known."""

    cap_field: str
    cap_swapped: bool = False
    reply_format: str | None = _FORMATS[0]
    dropped: frozenset[str] = frozenset()
    system_role: bool = True
    reasons_with_tools: bool = True

    def adapted(self, call: Call, complaint: str) -> "tuple[Dialect, str] | None":
        """A dialect that avoids the server's complaint, and a description of the change; or None."""
        complaint = complaint.lower()
        if self.system_role and providers.NO_SYSTEM_ROLE.search(complaint):
            return replace(self, system_role=False), "putting the instructions in the first user turn"
        if call.tools and providers.TOOLS_WITH_REASONING.search(complaint):
            # Leaving the setting out would not help, since the model reasons by default.
            change = "setting reasoning_effort to none in calls with tools"
            return (replace(self, reasons_with_tools=False), change) if self.reasons_with_tools else None
        if providers.UNWANTED.search(complaint):
            if not self.cap_swapped and self.cap_field in complaint:
                other = _OTHER_CAP[self.cap_field]
                change = f"sending {other} instead of {self.cap_field}"
                return replace(self, cap_field=other, cap_swapped=True), change
            if setting := self._setting_named(call, complaint):
                return replace(self, dropped=self.dropped | {setting}), f"leaving out {setting}"
        if call.schema is not None and self.reply_format and providers.ABOUT_FORMAT.search(complaint):
            simpler = _FORMATS[_FORMATS.index(self.reply_format) + 1]
            change = f"asking for {simpler or 'plain text'} instead of {self.reply_format}"
            return replace(self, reply_format=simpler), change
        return None

    def _setting_named(self, call: Call, complaint: str) -> str | None:
        """The first setting that the complaint names, since it may go on to mention others."""
        names = call.sampling.keys() - self.dropped - set(CAP_SETTINGS)
        words = re.findall(r"\w+", complaint)
        aliases = map(providers.SETTING_ALIASES.get, words)
        return next((word for word in (*words, *aliases) if word in names), None)
