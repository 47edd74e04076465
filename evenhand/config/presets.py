"""The local models that are used when none is named: the panels of readers, and the chat model."""

import tomllib
from importlib import resources
from typing import Any, NamedTuple

from evenhand.agents.panel.reader import Reader, ReadingReferee, Wording
from evenhand.config.schema import AnyConfig, Config
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.core.versions import versioned
from evenhand.models import LocalModel
from evenhand.protocols.annotation.panel import Panel

# A low cap on tokens lets more of a local model's replies share a batch.
_DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct", {"max_tokens": 128}


def local_panel(bias: str, preset: str = "quick") -> Panel:
    file = resources.files("evenhand") / "data" / versioned("presets", "file", "presets.toml")
    data = tomllib.loads(file.read_text("utf-8"))
    kind = data["kinds"].get(bias, data["other"])
    presets = kind.get("presets", data["presets"])
    if preset not in presets:
        raise UsageError(f"There is no preset {preset!r}; use {' or '.join(presets)}.")
    readers = (
        Reader(name, LocalModel(data["models"][name]), [Wording(**wording) for wording in kind[name]])
        for name in presets[preset]
    )
    return Panel([ReadingReferee(reader) for reader in readers])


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
