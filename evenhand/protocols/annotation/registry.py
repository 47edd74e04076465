"""The built-in annotation protocols, by name."""

from collections.abc import Callable
from typing import Any

from evenhand.protocols.annotation.all_vote import all_vote
from evenhand.protocols.annotation.debate import debate
from evenhand.protocols.annotation.defaults import ProtocolDefaults, defaults_of, name_of
from evenhand.protocols.annotation.direct import direct
from evenhand.protocols.annotation.quorum import quorum
from evenhand.protocols.annotation.umad import umad
from evenhand.protocols.discussion import discussion

PROTOCOLS: dict[str, Callable[..., Any]] = {
    name_of(each): each for each in (quorum, umad, debate, discussion, direct)
}
"""The protocols that `--protocol` can name."""


def recorded_defaults(name: str) -> ProtocolDefaults:
    """The defaults of the protocol that a run recorded, as far as they are known without the user's code."""
    return defaults_of(all_vote if name == name_of(all_vote) else PROTOCOLS.get(name))
