"""What a run's settings record about each seat, which is an agent with its role and its model."""

from typing import Any

from evenhand.agents.base import Agent, capabilities
from evenhand.agents.consulting import check_chain
from evenhand.agents.identity import role_name
from evenhand.core.models import Model


def model_of(agent: Agent[Any, Any]) -> Model | None:
    model = getattr(capabilities(agent).reader or agent, "model", None)
    return model if isinstance(model, Model) else None


async def describe_seat(agent: Agent[Any, Any]) -> dict[str, Any]:
    model, inner = model_of(agent), capabilities(agent).reader or agent
    keys = [key for key in ("instructions", "sampling", "wordings") if hasattr(inner, key)]
    role = capabilities(inner).chat_role or inner
    check_chain((), role)
    further = {
        "notes": getattr(role, "system_notes", ()),
        "tools": capabilities(role).tools,
        "consults": [await describe_seat(each) for each in capabilities(role).consulted],
    }
    return {
        "name": agent.name,
        "role": role_name(type(inner)),
        "reads": inner is not agent,
        "backend": await model.identify() if model else inner.fingerprint,
        **{key: getattr(inner, key) for key in keys},
        **{key: value for key, value in further.items() if value},
    }
