"""From the user's choices to a plan."""

import os
from collections.abc import Iterable
from typing import TypedDict

from evenhand.agents.kinds import KINDS
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.corpus import Corpus
from evenhand.protocols.panel import AnnotationProtocol, Panel
from evenhand.protocols.quorum import quorum
from evenhand.protocols.umad import umad
from evenhand.workflows import plugins
from evenhand.workflows.annotation.plan import Plan
from evenhand.workflows.config import Config
from evenhand.workflows.presets import local_panel

PROTOCOLS: dict[str, AnnotationProtocol] = {"quorum": quorum, "umad": umad}


class Options(TypedDict, total=False):
    """What shapes an annotation. Each has the flag of the same name, and None leaves it at its default."""

    text_column: str | None
    id_column: str | None
    model: Model | None
    """One chat model for every seat. With no model, config or panel, local readers sit."""
    config: str | os.PathLike[str] | None
    panel: Panel | None
    protocol: str | AnnotationProtocol
    tuples_per_item: float | None
    tuple_size: int
    seed: int


def make_plan(source: str | os.PathLike[str] | Iterable[str], bias: str, options: Options) -> Plan:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"There is no option {min(unknown)!r}; use {', '.join(Options.__annotations__)}")
    bias = bias.strip().lower() if bias.strip().lower() in KINDS else bias.strip()
    tuples_per_item = options.get("tuples_per_item")
    return Plan(
        corpus=Corpus.load(
            source, text_column=options.get("text_column"), id_column=options.get("id_column")
        ),
        bias=bias,
        panel=_seat_panel(bias, options),
        protocol=_find_protocol(options.get("protocol", "quorum")),
        tuples_per_item=2 if tuples_per_item is None else tuples_per_item,
        tuple_size=options.get("tuple_size", 4),
        seed=options.get("seed", 0),
    )


def _find_protocol(protocol: str | AnnotationProtocol) -> AnnotationProtocol:
    if not isinstance(protocol, str):
        return protocol
    if protocol not in PROTOCOLS and ":" not in protocol:
        raise UsageError(f"There is no protocol {protocol!r}; use {', '.join(PROTOCOLS)} or module:function.")
    return PROTOCOLS.get(protocol) or plugins.load(protocol)


def _seat_panel(bias: str, options: Options) -> Panel:
    panel, model, config = options.get("panel"), options.get("model"), options.get("config")
    if sum(choice is not None for choice in (panel, model, config)) > 1:
        raise UsageError("Give only one of a model, a config and a panel.")
    if config is not None:
        return Config.load(config).panel()
    return panel or (Panel.of(model) if model else local_panel(bias))
