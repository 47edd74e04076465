"""The base class of every workflow, built in or a user's own."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, Self

from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, Source
from evenhand.corpus.loading import load_corpus
from evenhand.corpus.reading import name_of
from evenhand.protocols.engine import Engine
from evenhand.protocols.engine.outcome import ResultT
from evenhand.runs.dry_run import Simulation, simulate_stages
from evenhand.runs.estimate import Estimate
from evenhand.runs.layouts import Layout, row_layout
from evenhand.runs.options import ColumnOptions, RunOptions, Unused, takes_keywords
from evenhand.runs.progress import announce
from evenhand.runs.recorded import corpus_settings, note_input_rows
from evenhand.runs.run import Run
from evenhand.runs.sync import sync_twin

LAYOUTS: dict[str, Layout] = {}
"""The layout of each workflow that has been defined, by name."""
_BUILT_IN = ("annotate", "augment", "debias", "explain", "predict")


class Workflow(ABC, Generic[ResultT]):
    """A method that goes through a corpus. A subclass gives its `name` and its `stages`.

    It then has a folder with a transcript, a budget, resuming, a dry run, replay and the viewer.
    """

    name: ClassVar[str]
    layout: ClassVar[Layout]
    """By default one table, `<name>.csv`, with the last stage's results beside the input's rows."""
    version: ClassVar[int] = 1
    """Each run records it. Raise it when a change would pay again for work that older folders hold."""
    changes: ClassVar[Mapping[int, str]] = {}
    """For each version, a sentence on what it changed, which is shown before a folder pays again."""
    keeps_html: ClassVar[bool] = True
    """If False, a text in HTML is given as a reader sees it, and its source moves to `<column>_html`."""
    seed = 0
    concurrency: int | None = None

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            is_taken = cls.name in _BUILT_IN and not cls.__module__.startswith("evenhand.")
            if is_taken or not cls.name.isidentifier():
                raise UsageError(f"A workflow cannot be named {cls.name!r}; use a word that no command has.")
            cls.layout = LAYOUTS[cls.name] = vars(cls).get("layout") or row_layout(cls.name)

    @takes_keywords(RunOptions)
    def __init__(self, source: Source, **options: Any) -> None:
        self.source, self.options = source, RunOptions(**options)

    @abstractmethod
    async def stages(self, run: Run) -> ResultT:
        """Do the work with `run.stage`, and end with `run.publish`."""

    async def settings(self) -> dict[str, Any]:
        """What shapes the results, beyond the corpus. Runs that differ in it keep their files apart."""
        return {}

    def unused_options(self) -> Unused:
        """The options that can have no effect on this run.

        :meta private:
        """
        return {}

    def checked(self) -> Self:
        """This workflow, unless it was given an option that can have no effect.

        :meta private:
        """
        self.options.refuse_unused(self.unused_options())
        return self

    @cached_property
    def corpus(self) -> Corpus:
        return read_corpus(self.source, self.options, keeps_html=self.keeps_html)

    @cached_property
    def folder(self) -> Path:
        return run_folder(self.source, self.options.out)

    async def run(self) -> ResultT:
        """Run the workflow, or resume it."""
        options = self.options
        source = Path(self.source).resolve() if isinstance(self.source, str | os.PathLike) else None
        copies = [Path(name).with_suffix(f".{options.format}").name for name in self.layout.tables]
        if any((self.folder / name).resolve() == source for name in (*self.layout.files, *copies)):
            raise UsageError(f"This run would replace {self.source}; move it away, or choose another folder.")
        self._announce()
        async with Engine(
            self.folder,
            concurrency=self.concurrency,
            seed=self.seed,
            version=self.version,
            changes=self.changes,
            pay_again=options.pay_again,
            settings={"workflow": self.name, **corpus_settings(self.corpus), **await self.settings()},
            max_cost=options.max_cost,
            max_calls=options.max_calls,
            retry_refused=options.retry_refused,
        ) as engine:
            await engine.note("columns", self.corpus.table.columns)
            await note_input_rows(engine, self.corpus.table.rows)
            return await self.stages(
                Run(self.corpus, engine, self.layout, options.format, options.progress, source)
            )

    async def estimate(self) -> Estimate:
        """The calls, tokens, cost and time of a whole run. It calls no endpoint, and writes nothing."""
        self._announce()
        return await self.simulate()

    async def simulate(self) -> Estimate:
        """The work of `estimate`. By default, the stages run on a sample with made-up replies."""
        simulation = Simulation(self.seed)
        await simulate_stages(self.stages, self.corpus, simulation)
        return Estimate.of(simulation.load(self.options.max_cost))

    def _announce(self) -> None:
        is_file = isinstance(self.source, str | os.PathLike)
        announce(self.corpus, shown=self.options.progress and is_file)

    def run_sync(self) -> ResultT:
        return sync_twin(self.run)()

    def estimate_sync(self) -> Estimate:
        return sync_twin(self.estimate)()


def read_corpus(source: Source, options: ColumnOptions, *, keeps_html: bool = False) -> Corpus:
    return load_corpus(
        source, options.text_column, options.id_column, as_is=options.as_is, keeps_html=keeps_html
    )


def run_folder(source: Source, out: str | os.PathLike[str] | None) -> Path:
    """`out`, or else a folder under `runs` that is named after the input file."""
    return Path(out or Path("runs", Path(name_of(source).removesuffix(".gz")).stem))
