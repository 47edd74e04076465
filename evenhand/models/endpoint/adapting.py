"""Changing requests to suit a server that rejects part of them."""

import re
from dataclasses import dataclass, replace

from evenhand.core.calls import Call

_FORMATS = ("json_schema", "json_object", None)
_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_ABOUT_FORMAT = re.compile(r"response_?format|json[_ ](schema|object|mode)|response_schema|structured output")
# A value out of range is not among these: that is the user's to mend.
_UNWANTED = re.compile(
    r"unsupported|not support|n't support|unknown (name|field|param|arg)|unrecogni[sz]ed|unexpected"
    r"|extra.(inputs|fields|forbidden)|not (permitted|allowed|enabled)|deprecated|only be|cannot both"
)


@dataclass(frozen=True, slots=True)
class Dialect:
    """The form of request that a server takes, as far as is known."""

    cap_field: str
    cap_swapped: bool = False
    reply_format: str | None = _FORMATS[0]
    dropped: frozenset[str] = frozenset()

    def adapted(self, call: Call, complaint: str) -> "tuple[Dialect, str] | None":
        """A dialect that avoids the server's complaint, and a description of the change; or None."""
        complaint = complaint.lower()
        if _UNWANTED.search(complaint):
            if not self.cap_swapped and self.cap_field in complaint:
                other = _OTHER_CAP[self.cap_field]
                change = f"sending {other} instead of {self.cap_field}"
                return replace(self, cap_field=other, cap_swapped=True), change
            if setting := self._setting_named(call, complaint):
                return replace(self, dropped=self.dropped | {setting}), f"leaving out {setting}"
        if call.schema is not None and self.reply_format and _ABOUT_FORMAT.search(complaint):
            simpler = _FORMATS[_FORMATS.index(self.reply_format) + 1]
            change = f"asking for {simpler or 'plain text'} instead of {self.reply_format}"
            return replace(self, reply_format=simpler), change
        return None

    def _setting_named(self, call: Call, complaint: str) -> str | None:
        """The first setting that the complaint names, since it may go on to mention others."""
        names = call.sampling.keys() - self.dropped - {"max_tokens"}
        return next((word for word in re.findall(r"\w+", complaint) if word in names), None)
