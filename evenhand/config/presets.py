"""The local models that are used when none is named: the panels of readers, and the chat model."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.panel.brief import BriefReferee, TieBreaker
from evenhand.agents.panel.reader import Reader, ReadingReferee, Wording
from evenhand.agents.panel.referee import Referee
from evenhand.agents.rewriting.checker import LOGICIAN, Checker
from evenhand.agents.rewriting.debiaser import Debiaser
from evenhand.agents.zero_shot import ZeroShotExplainer
from evenhand.config.schema import AnyConfig, Config
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.corpus import read_table
from evenhand.explainers.words import Explanation
from evenhand.models import LocalModel
from evenhand.models.local.llama.support import llama_support
from evenhand.protocols.annotation.panel import Panel, ReaderCut
from evenhand.scaling.cuts import ErrorRates

GRANITE, SMOLLM = "ibm-granite/granite-3.3-2b-instruct", "HuggingFaceTB/SmolLM3-3B"
_SMOLLM2 = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_CAP = 128
"""A low cap on tokens lets more of a local model's replies share a batch."""


def local_panel(bias: str, preset: str = "quick") -> Panel:
    referees = [ReadingReferee(reader) for reader in _readers(bias, preset).values()]
    if preset == "chat":
        return chat_panel(referees)
    return Panel(referees, cut=_quick_cut(bias) if preset == "quick" else None)


def reader_models(bias: str, preset: str) -> list[str]:
    """The names on the hub of a preset's readers."""
    kind = _kind(bias)
    return [kind["models"][name] for name in kind["presets"][preset]]


def _quick_cut(bias: str) -> ReaderCut:
    kind = _kind(bias)
    return ReaderCut(kind.get("cut", 0.0), [ErrorRates(**rates) for rates in kind.get("error_rates", ())])


def references(bias: str) -> dict[str, bool]:
    """Model-written sentences of a built-in kind, and whether each was written to be biased."""
    with resources.as_file(resources.files("evenhand") / "data" / "references.csv") as path:
        table = read_table(path)
    rows = zip(*map(table.column, ("kind", "biased", "text")), strict=True)
    return {text: biased == "1" for kind, biased, text in rows if kind == bias}


def zero_shot_explainer(bias: str, *, is_small: bool = False) -> ZeroShotExplainer:
    """An explainer on the readers of `quick`, whose readings it shares with `annotate`.

    A small one does without the largest reader, which saves 2 GB of memory.
    """
    readers = _readers(bias, "quick")
    if is_small:
        del readers["deberta_large"]
    return ZeroShotExplainer(bias, list(readers.values()), readers["deberta"], _quick_cut(bias).value)


def _readers(bias: str, preset: str) -> dict[str, Reader]:
    kind = _kind(bias)
    if preset not in kind["presets"]:
        raise UsageError(f"There is no preset {preset!r}; use {' or '.join(kind['presets'])}.")
    open_model = cache(LocalModel)  # Seats on one model share its weights.
    return {
        name: Reader(name, open_model(kind["models"][name]), [Wording(**wording) for wording in kind[name]])
        for name in kind["presets"][preset]
    }


def _kind(bias: str) -> dict[str, Any]:
    """The models, presets and wordings for a kind of bias."""
    file = resources.files("evenhand") / "data" / "presets.toml"
    data = tomllib.loads(file.read_text("utf-8"))
    kind: dict[str, Any] = data["other"] | data["kinds"].get(bias, {})
    return kind | {"models": data["models"], "presets": data["presets"] | kind.get("presets", {})}


def chat_panel(readers: Sequence[Referee] = ()) -> Panel:
    """Two chat models of different families, any readers, and a judge on the first model."""
    granite, smollm = LocalModel(GRANITE), LocalModel(SMOLLM)
    referees = (
        BriefReferee("granite", granite, max_tokens=_CAP),
        BriefReferee("smollm", smollm, max_tokens=_CAP),
    )
    return Panel([*referees, *readers], TieBreaker("judge", granite, max_tokens=_CAP))


class Chat(NamedTuple):
    model: Model
    sampling: dict[str, Any]
    is_chosen: bool = True
    """The user named it, so it is not the default."""


def choose_chat(model: Model | None, config: AnyConfig | None, local: Model | None = None) -> Chat:
    """The model given, that of the config's first chat referee, or else `local` or the usual local one."""
    if model and config:
        raise UsageError("Give only one of a model and a config.")
    if seat := Config.load(config).chat_seat() if config else None:
        return Chat(seat.model, seat.sampling)
    if model:
        return Chat(model, {})
    local = local or LocalModel(GRANITE)
    return Chat(local, {"max_tokens": _CAP}, is_chosen=False)


def local_parser_model() -> Model:
    """SmolLM2, which reads feedback better than the larger local models do."""
    return LocalModel(_SMOLLM2, quantization=None if llama_support().problem else "q8_0")


def local_debiaser() -> Debiaser:
    """A debiaser on SmolLM3, whose drafts can be taken apart, where Granite recasts the whole sentence."""
    return Debiaser("debiaser", LocalModel(SMOLLM), max_tokens=_CAP)


def local_checker(explainer: Agent[Text, Explanation]) -> Checker:
    """The default checker. It shares its NLI model's weights with an explainer that has the same model."""
    models = explainer.models if isinstance(explainer, ZeroShotExplainer) else []
    return Checker(logician=next((model for model in models if model.name == LOGICIAN), None))
