"""Recording which fields of each agent's replies are picks."""

from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel

from evenhand.core.context import Responder
from evenhand.core.encoding import encode
from evenhand.core.picks import declared_picks
from evenhand.protocols.engine.state import RunState
from evenhand.transcript import SHARED, Kind


def declare_reply(run: RunState, stage: str, agent: Responder[Any, Any], reply: object, name: str) -> None:
    """Record the type of a reply, unless the run has it for this agent and stage. It is part of no key."""
    kind = type(reply) if isinstance(reply, BaseModel) or is_dataclass(reply) else agent.reply_type
    place = stage, agent.name, name
    last_kind, last_body = run.reply_types.get(place, (None, None))
    if last_kind is kind:
        return
    body = encode({"agent": agent.name, "type": name, **declared_picks(kind)._asdict()})
    run.reply_types[place] = kind, body
    if body == last_body:
        return
    past = run.transcript.reader.reply_types().get((run.id, *place))
    if last_body is None and past and past.body == body:
        run.note_found(past.seq)
    else:
        run.transcript.append(run.id, stage, SHARED, 1, Kind.REPLY_TYPE, Kind.REPLY_TYPE, body)
