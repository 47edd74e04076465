"""The panels of local readers that are used when no model is named."""

import tomllib
from importlib import resources

from evenhand.agents.panel.reader import Reader, ReadingReferee, Wording
from evenhand.core.errors import UsageError
from evenhand.core.versions import versioned
from evenhand.models import LocalModel
from evenhand.protocols.annotation.panel import Panel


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
