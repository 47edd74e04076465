"""The chat model for a role that has no seat of its own."""

from typing import Any, NamedTuple

from evenhand.config.schema import AnyConfig, Config
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.models import LocalModel

CHAT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class Chat(NamedTuple):
    model: Model
    sampling: dict[str, Any]
    is_chosen: bool = True
    """By the user, and not for want of any other."""


def choose_chat(model: Model | None, config: AnyConfig | None) -> Chat:
    """The model given, that of the config's first chat referee, or a local one."""
    if model and config:
        raise UsageError("Give only one of a model and a config.")
    if seat := Config.load(config).chat_seat() if config else None:
        return Chat(seat.model, seat.sampling)
    # A low cap on tokens lets more of a local model's replies share a batch.
    return Chat(model, {}) if model else Chat(LocalModel(CHAT_MODEL), {"max_tokens": 128}, is_chosen=False)
