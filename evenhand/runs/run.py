"""An open run of a workflow: its stages, and the publishing of its files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, ClassVar, get_args

from evenhand.core.frames import to_frame
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus import Corpus, Format, convert
from evenhand.protocols.engine import Engine
from evenhand.protocols.engine.outcome import ItemT, ResultT
from evenhand.runs.layouts import RENAMES_STATUS, Layout, Sources
from evenhand.runs.outputs import drafting, file_digest, file_digests, move_in, set_aside, set_aside_findings
from evenhand.runs.recorded import RunRecord
from evenhand.runs.spending import spending_lines
from evenhand.runs.stages import AnyProtocol, StageResult, run_stage
from evenhand.transcript import Spending
from evenhand.transcript.findings import Basis
from evenhand.transcript.records import Outputs

_OLDER = "an earlier version"


@dataclass(frozen=True)
class RunResult:
    """What a run wrote, and how it went."""

    rows: Any = field(repr=False)
    """What the layout's `write` returned. By default, a dictionary for each input row."""
    spending: list[Spending] = field(repr=False)
    problem: str | None
    """Why it is incomplete."""
    files: list[Path]

    @property
    def complete(self) -> bool:
        return self.problem is None

    def to_pandas(self) -> Any:
        """`rows` as a data frame."""
        return to_frame(self.rows)

    def __str__(self) -> str:
        return "\n".join(closing_lines(self.spending, self.problem, self.files))


def closing_lines(spending: Sequence[Spending], problem: str | None, files: Sequence[Path]) -> list[str]:
    """The lines with which every workflow's summary ends."""
    again = [f"Run it again to retry what failed. {excerpt(problem, 400)}"] if problem else []
    return [*spending_lines(spending), *again, files_line(files)]


class KeptFiles(list[Path]):
    """The files of an earlier run that got further, which this run left as they were."""


def files_line(files: Sequence[Path]) -> str:
    verb = "Kept the earlier results in" if isinstance(files, KeptFiles) else "Wrote"
    return f"{verb} {', '.join(map(str, files))}"


@dataclass
class Run:
    """What `Workflow.stages` is given: the corpus, a way to run each stage, and a way to write the files."""

    corpus: Corpus
    engine: Engine
    layout: Layout
    format: Format = "csv"
    progress: bool = True
    source: Path | None = None
    """The input file, which is never moved."""
    stages: list[StageResult[Any, Any]] = field(default_factory=list)
    is_dry: ClassVar[bool] = False
    """A dry run has no engine, and so no transcript."""

    async def stage(
        self, name: str, protocol: AnyProtocol[ItemT, ResultT], items: Sequence[ItemT]
    ) -> StageResult[ItemT, ResultT]:
        """Hold one conversation for each item. If the budget or a provider stops it, the result says so."""
        self.stages.append(result := await run_stage(self.engine, name, protocol, items, self.progress))
        return result

    def publish(
        self,
        sources: Sources | None = None,
        write: Callable[[Path], Any] | None = None,
        stopped: bool = False,
    ) -> RunResult:
        """Write the workflow's files, and record what they were made from.

        Args:
            sources: What the layout needs to write them. By default, the outcomes of the last stage.
            write: Writes the same files as the layout would, for a workflow that has the results in memory.
            stopped: Results are missing for a reason that no `stage` reported.
        """
        engine, layout = self.engine, self.layout
        sources = sources or {"outcomes": [each.seq for each in self.stages[-1].outcomes]}
        if not layout.is_own:
            sources = {**sources, RENAMES_STATUS: True}
        problem = next(filter(None, (stage.problem for stage in reversed(self.stages))), None)
        [recorded] = (run for run in engine.transcript.runs() if run.id == engine.run_id)
        record = RunRecord(engine.transcript, recorded, self.corpus)
        with drafting(engine.folder) as draft:
            rows = write(draft) if write else layout.write(record, sources, draft)
            names = [name for name in layout.files if (draft / name).exists()]
            complete = not (problem or stopped)
            earlier = self._replaceable(draft, sources, complete)
            if earlier is not None:
                # Replay takes a layout's version from the conclusion, so new files need a new one.
                anew = self._follows_other_version() and not file_digests(draft).items() <= earlier.items()
                try:
                    tables = (draft / name for name in names if name in layout.tables)
                    names += [copy.name for copy in convert(tables, self.format)]
                finally:  # A table that does not fit in the format is still published as CSV.
                    outputs = Outputs(move_in(draft, engine.folder, earlier), complete, layout.is_own)
                    before = Basis.published(engine.transcript, layout.name)
                    if engine.conclude(layout.name, sources, outputs, anew=anew):
                        set_aside_findings(engine.transcript, replaced=before)
        files = [engine.folder / name for name in names]
        return RunResult(rows, engine.spending(), problem, KeptFiles(files) if earlier is None else files)

    def _replaceable(self, draft: Path, sources: Sources, complete: bool) -> Mapping[str, str] | None:
        """The digests of the files that may be replaced, or None if they are better than the new ones."""
        transcript, folder = self.engine.transcript, self.engine.folder
        last = transcript.conclusion(self.layout.name)
        if last is None:
            return {}
        recorded = transcript.outputs(self.layout.name)
        outputs = recorded or self._files_in_folder()
        files = {name: sha for name, sha in outputs.files.items() if (folder / name).resolve() != self.source}
        if last.run != self.engine.run_id and last.run.isalnum():
            whose = _OLDER if self._follows_other_version() else "a run with another corpus or settings"
            set_aside(folder, last.run, {*files, *self.layout.files}, whose)
            return {}
        fresh = file_digests(draft)
        is_same = fresh.items() <= files.items()
        if not (complete or is_same):
            then, now = transcript.succeeded(_places(last.sources)), transcript.succeeded(_places(sources))
            since = set(transcript.latest_outcomes(last.run, after=last.seq))  # Reused ones have older seqs.
            loses, gains = (
                then.keys() - now.keys(),
                any(seq > last.seq or seq in since for seq in now.values()),
            )
            if (loses or outputs.complete) and not gains and all((folder / name).exists() for name in files):
                get_logger().warning(
                    f"The results in {folder} were left as they were: this run got less far."
                )
                return None
            if loses:
                files = dict.fromkeys(files, "")
        if recorded is None or (self._follows_other_version() and not is_same):
            differing = [name for name in files if files[name] != fresh.get(name)]
            set_aside(folder, self.engine.run_id, differing, _OLDER)
        return files

    def _files_in_folder(self) -> Outputs:
        """The files with the layout's names, for a conclusion whose own were not recorded."""
        tables = product(self.layout.tables, get_args(Format))
        copies = (Path(name).with_suffix(f".{format}").name for name, format in tables)
        paths = (self.engine.folder / name for name in {*self.layout.files, *copies})
        return Outputs({path.name: file_digest(path) for path in paths if path.is_file()})

    def _follows_other_version(self) -> bool:
        """Whether the folder's files were written by another version of the workflow."""
        transcript = self.engine.transcript
        last = transcript.conclusion(self.layout.name)
        if last is None:
            return False
        [run] = (run for run in transcript.runs(last.seq) if run.id == last.run)
        return run.workflow_version != self.engine.version


def _places(sources: Sources) -> list[int]:
    return [seq for each in sources.values() if isinstance(each, list) for seq in each if type(seq) is int]
