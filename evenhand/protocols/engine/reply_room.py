"""Learning how many tokens a model needs for a reply. A reasoning model spends many before it writes."""

from dataclasses import replace

from evenhand.core.calls import Call

_GROWTH, _MOST_GROWTH = 4, 16
_TELLING_SHARE = 0.1
"""Where fewer replies than this are cut off, only those calls are given more room."""


class ReplyRoom:
    """Raises `max_tokens` on one model's structured calls, once their replies keep being cut off."""

    def __init__(self) -> None:
        self._tokens = self._accepted = 0
        self._most = 0
        """A multiple of the first call's cap, since a model that never ends would take any room."""
        self._replies = self._cut_off = 0

    def enlarged(self, call: Call) -> Call:
        if call.schema is None or self._tokens <= call.max_tokens:
            return call
        return replace(call, sampling={**call.sampling, "max_tokens": self._tokens})

    def note_reply(self, sent: Call, *, cut_off: bool) -> None:
        self._accepted = max(self._accepted, sent.max_tokens)
        if sent.schema is None or sent.max_tokens < self._tokens:  # It was sent before the last change.
            return
        self._replies += 1
        self._cut_off += cut_off
        self._most = self._most or _MOST_GROWTH * sent.max_tokens
        if cut_off and self._cut_off >= _TELLING_SHARE * self._replies:
            self._tokens, self._replies, self._cut_off = min(_GROWTH * sent.max_tokens, self._most), 0, 0

    def take_back(self, sent: Call) -> bool:
        """After an enlarged call failed: whether the room may be the cause, in which case it is given up."""
        if sent.max_tokens <= self._accepted:
            return False
        self._tokens = self._most = min(self._tokens, self._accepted)
        return True
