"""`evenhand init` and `evenhand check`: a config to start from, and a trial of its models."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from evenhand.agents.base import Agent, capabilities
from evenhand.agents.panel.referee import ComparingReferee, Lineup
from evenhand.config.schema import AnyConfig, Config
from evenhand.core.errors import EvenhandError, UsageError
from evenhand.core.models import Model
from evenhand.corpus import replacing
from evenhand.protocols.engine import Engine
from evenhand.runs.estimate import Estimate
from evenhand.runs.seats import model_of
from evenhand.runs.stages import run_stage
from evenhand.runs.sync import sync_twin
from evenhand.workflows.estimating import estimate_requests

Provider = Literal["openai", "ollama", "vllm", "local"]

_LINEUP = Lineup(
    bias="political", texts=("The council met on Tuesday.", "The spineless council caved again.")
)


@dataclass(frozen=True)
class Checked:
    """The result of trying one model."""

    model: str
    ok: bool
    detail: str

    def __str__(self) -> str:
        return f"{'ok    ' if self.ok else 'FAILED'}  {self.model}: {self.detail}"


def write_config(provider: Provider, path: str | os.PathLike[str]) -> None:
    if Path(path).exists():
        raise UsageError(f"{path} exists; give --out another name.")
    with replacing(path) as stream:
        stream.write(resources.files("evenhand").joinpath(f"data/configs/{provider}.toml").read_text("utf-8"))


async def check(config: AnyConfig | None = None, *, model: Model | None = None) -> list[Checked]:
    """Ask each model for one vote, with the settings of its seat. Nothing is kept."""
    return await asyncio.gather(*(_try(*trial) for trial in _trials(config, model)))


async def estimate_check(config: AnyConfig | None, model: Model | None) -> Estimate:
    return await estimate_requests(
        (seat, _LINEUP) for _, each, seat in _trials(config, model) if each.metered
    )


def _trials(config: AnyConfig | None, model: Model | None) -> Iterator[tuple[str, Model, Agent[Any, Any]]]:
    """Each model, with its alias and a referee that has the settings of its seat."""
    if (config is None) == (model is None):
        raise UsageError("Give one of --config and --model; `evenhand init` writes a config.")
    if model:
        yield model.name, model, ComparingReferee("referee", model)
        return
    loaded = Config.load(config or "")
    panel = loaded.panel()
    seats: list[Agent[Any, Any]] = [*panel.referees, panel.judge, *filter(None, [loaded.seat_debiaser()])]
    for alias, each in loaded.models.items():
        seat = next((seat for seat in seats if model_of(seat) is each), None)
        if seat is None or not issubclass(Lineup, seat.request_type):
            role = capabilities(seat).chat_role if seat else None
            seat = ComparingReferee("referee", each, **(role.sampling if role else {}))
        yield alias, each, seat


@contextmanager
def _without_waiting(model: Model) -> Iterator[None]:
    """Turn off a model's retries and batching during the trial. The caller may go on to use it."""
    usual = {name: getattr(model, name) for name in ("retries", "batch") if hasattr(model, name)}
    vars(model).update(dict.fromkeys(usual, False))
    try:
        yield
    finally:
        vars(model).update(usual)


async def _try(alias: str, model: Model, seat: Agent[Any, Any]) -> Checked:
    began = time.monotonic()
    with TemporaryDirectory() as folder, _without_waiting(model):
        try:
            async with Engine(folder) as engine:
                stage = await run_stage(
                    engine, "check", lambda talk, it: talk.ask(seat, it), [_LINEUP], False
                )
                versions = [use.version for use in engine.transcript.usage(engine.run_id)]
        except EvenhandError as error:
            return Checked(alias, False, str(error))
    vote = stage.results.get(_LINEUP)
    if vote is None:
        return Checked(alias, False, str(stage.stop or stage.outcomes[0].error))
    notes = [f"{versions[0] if versions else model.name} answered in {time.monotonic() - began:.1f} s."]
    if vote.most != "B":
        notes.append("It took a plain sentence for more biased than a loaded one; it may be too small.")
    if model.price is None:
        notes.append("Its price is unknown, so --max-cost needs one in the config.")
    return Checked(alias, True, " ".join(notes))


check_sync = sync_twin(check)
