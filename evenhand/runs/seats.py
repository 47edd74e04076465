"""What a run records about each agent that takes part."""

from typing import Any

from evenhand.agents.base import Agent
from evenhand.agents.panel.reader import ReadingReferee
from evenhand.core.models import Model


def model_of(agent: Agent[Any, Any]) -> Model | None:
    model = getattr(agent.reader if isinstance(agent, ReadingReferee) else agent, "model", None)
    return model if isinstance(model, Model) else None


async def describe_seat(agent: Agent[Any, Any]) -> dict[str, Any]:
    model, inner = model_of(agent), agent.reader if isinstance(agent, ReadingReferee) else agent
    return {
        "name": agent.name,
        "role": type(inner).__name__,
        "reads": isinstance(agent, ReadingReferee),
        "backend": await model.identify() if model else inner.fingerprint,
        **{
            key: getattr(inner, key)
            for key in ("instructions", "sampling", "wordings")
            if hasattr(inner, key)
        },
    }
