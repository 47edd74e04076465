"""The chat model for a role that the config does not list."""

from typing import Any, NamedTuple

from evenhand.config.schema import AnyConfig, Config
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.core.versions import versioned
from evenhand.models import LocalModel

# A low cap on tokens lets more of a local model's replies share a batch.
_DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct", {"max_tokens": 128}


class Chat(NamedTuple):
    model: Model
    sampling: dict[str, Any]
    is_chosen: bool = True
    """The user named it, so it is not the default."""


def choose_chat(model: Model | None, config: AnyConfig | None) -> Chat:
    """The model given, that of the config's first chat referee, or a local one."""
    if model and config:
        raise UsageError("Give only one of a model and a config.")
    if seat := Config.load(config).chat_seat() if config else None:
        return Chat(seat.model, seat.sampling)
    name, sampling = versioned("chat model", "default", _DEFAULT)
    return Chat(model, {}) if model else Chat(LocalModel(name), dict(sampling), is_chosen=False)
