"""A preset's readings, made once and then replayed in as many runs as an experiment needs."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from evenhand.agents.base import Agent
from evenhand.agents.panel.passage import Passage, Reading
from evenhand.agents.panel.reader import ReadingReferee
from evenhand.config.presets import local_panel
from evenhand.core.context import Context
from evenhand.core.errors import RunStopped
from evenhand.protocols.annotation.direct import direct
from evenhand.protocols.annotation.panel import Panel, ReaderCut
from evenhand.protocols.engine import Engine

Readings = Mapping[str, Mapping[str, float]]
"""For each text, each reader's log-odds."""


async def read(texts: Iterable[str], kind: str, preset: str, out: Path) -> Readings:
    """The calls are kept in the kind's folder under `out`, so no experiment reads a text twice."""
    passages, readings = [Passage(bias=kind, text=text) for text in texts], {}
    protocol = partial(direct, panel=local_panel(kind, preset))
    async with Engine(out / kind, settings={"preset": preset}) as engine:
        async for outcome in engine.map(protocol, passages, stage="read"):
            if outcome.result is None or outcome.error:
                raise RunStopped(f"A text could not be read ({outcome.error}); run it again.")
            readings[outcome.item.text] = outcome.result
    return readings


class ReplayedReader(Agent[Passage, Reading]):
    shareable = True

    def __init__(self, name: str, readings: Readings) -> None:
        super().__init__(name)
        self._readings = readings

    async def respond(self, passage: Passage, context: Context) -> Reading:
        return Reading(score=self._readings[passage.text][self.name])


def replayed_readers(readings: Readings, cut: ReaderCut | None = None) -> Panel:
    names = next(iter(readings.values()))
    return Panel([ReadingReferee(ReplayedReader(name, readings)) for name in names], cut=cut)
