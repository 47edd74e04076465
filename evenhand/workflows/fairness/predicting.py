"""`evenhand fair predict`: a whole file, with the user's rules."""

import math
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from evenhand.core.errors import UsageError
from evenhand.core.frames import to_frame
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt
from evenhand.corpus import Corpus, Source, write_table
from evenhand.protocols.correcting import Ruled, apply_rules
from evenhand.runs.dry_run import simulate_stages
from evenhand.runs.estimate import Estimate
from evenhand.runs.layouts import Layout, Sources, beside_input
from evenhand.runs.options import Unused, takes_keywords
from evenhand.runs.recorded import RunRecord
from evenhand.runs.run import Run, closing_lines
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import Workflow
from evenhand.transcript.turns import Turns
from evenhand.workflows.estimating import TypicalReplies
from evenhand.workflows.fairness.measures import tpr_gap
from evenhand.workflows.fairness.rules import Rule, RuleBook
from evenhand.workflows.fairness.setup import Setup
from evenhand.workflows.options import FAIR_FOLDER, PredictOptions

_PREDICTIONS = "predictions.csv"
_MEASURES = ("Accuracy", "Gap in true-positive rate between groups")
_COLUMNS = ("prediction", "probability", "rationale", "prediction_before_rules", "rules_fired")


class Performance(NamedTuple):
    accuracy: float
    gap: float
    """In true-positive rate between groups. NaN if the file has no groups."""


@dataclass(frozen=True)
class Predictions:
    """Predictions, and what the rules did to them."""

    results: Mapping[str, Ruled] = field(repr=False)
    """By text."""
    fired: dict[Rule, int]
    """In how many texts each rule found a word."""
    before: Performance | None
    """Without the rules, if the file has labels."""
    after: Performance | None
    problem: str | None
    """Why it is incomplete."""
    files: list[Path]

    @property
    def complete(self) -> bool:
        return self.problem is None

    def to_pandas(self) -> Any:
        """A row for each distinct text: its label with the rules, and without."""
        rows = ((text, each.label, each.before) for text, each in self.results.items())
        return to_frame(rows, ["text", "label", "before"])

    def __str__(self) -> str:
        changed = sum(each.label != each.before for each in self.results.values())
        lines = [f"Predicted {len(self.results):,} distinct texts."]
        if self.fired:
            lines.append(f"The rules changed {changed:,} predictions.")
            lines += [f"  Rule {rule.id} ({rule}) fired on {count:,}" for rule, count in self.fired.items()]
        for name, before, after in zip(_MEASURES, self.before or (), self.after or (), strict=False):
            if not math.isnan(after):
                lines.append(f"{name}: {after:.3f}" + f" ({before:.3f} before the rules)" * bool(self.fired))
        return "\n".join([*lines, *closing_lines((), self.problem, self.files)])


def _write(record: RunRecord, sources: Sources, folder: Path) -> None:
    corpus, outcomes = record.corpus, record.transcript.outcomes(sources["outcomes"])
    results = {each.item: Ruled.model_validate(each.result) for each in outcomes}
    rules = list(map(Rule.model_validate, record.run.settings["rules"]))

    def cells(text: str) -> list[object]:
        found = results.get(text)
        if not found:
            return [None] * len(_COLUMNS)
        fired = " ".join(str(rule.id) for rule in rules if rule.instruction in found.fired)
        return [found.label, found.probability, " ".join(found.rationale), found.before, fired]

    write_table(folder / _PREDICTIONS, *beside_input(corpus, _COLUMNS, map(cells, corpus.row_texts)))


@dataclass
class Predict(Workflow[Predictions]):
    name = "predict"
    layout = Layout(name, _write, [_PREDICTIONS], tables=[_PREDICTIONS])
    version, keeps_html = 2, False
    changes: ClassVar = {2: "It reads HTML as text."}
    source: Source
    classifier: str | os.PathLike[str]
    options: PredictOptions

    @cached_property
    def setup(self) -> Setup:
        return Setup(self.classifier, self.options)

    @cached_property
    def rules(self) -> list[Rule]:
        other = self.options.rules
        rules = list(RuleBook(other or self.folder))
        if other and not rules:
            raise UsageError(f"There are no rules in {other}; give the folder in which you kept them.")
        if not rules and self.folder.resolve() != FAIR_FOLDER.resolve():
            elsewhere = FAIR_FOLDER if RuleBook(FAIR_FOLDER).path.exists() else "DIR"
            get_logger().warning(
                f"{self.folder} has no rules; to apply another folder's, add --rules {elsewhere}."
            )
        return rules

    def unused_options(self) -> Unused:
        unused = dict.fromkeys(("shots", "parser"), "on predictions, which read no feedback")
        if self.options.rationales == "lstm":
            unused |= dict.fromkeys(("model", "config", "max_cost", "max_calls"), "without --rationales llm")
        return unused

    async def run(self) -> Predictions:
        _ = self.corpus, self.setup, self.rules  # Any mistake in these is reported without a wait.
        async with Turns(self.folder).take():  # A chat in the same folder may be making moves.
            return await super().run()

    async def settings(self) -> dict[str, Any]:
        return await self.setup.settings() | {"rules": self.rules, "manner": self.setup.manner}

    async def stages(self, run: Run) -> Predictions:
        corpus, setup, instructions = run.corpus, self.setup, [rule.instruction for rule in self.rules]
        labels = _cells(corpus, self.options.label_column, setup.design.label_column)
        groups = _cells(corpus, self.options.protected_column, setup.design.attribute)
        if unknown := [label for label in labels if label and label not in setup.design.labels]:
            get_logger().warning(
                f"Rows with a label that training did not have, such as {excerpt(unknown[0])!r}, "
                f"count as wrong: {len(unknown):,}."
            )
        protocol = partial(apply_rules, agents=setup.agents, rules=instructions, manner=setup.manner)
        stage = await run.stage("predict", protocol, corpus.texts)
        written, results = run.publish({"outcomes": stage.seqs}), stage.results
        counts = Counter(each for result in results.values() for each in result.fired)
        before, after = (
            _performance([getattr(results.get(text), which, "") for text in corpus.row_texts], labels, groups)
            for which in ("before", "label")
        )
        fired = {rule: counts[rule.instruction] for rule in self.rules}
        return Predictions(results, fired, before, after, written.problem, written.files)

    async def simulate(self) -> Estimate:
        simulation = TypicalReplies([self.setup.agents.marker])
        await simulate_stages(self.stages, self.corpus, simulation)
        return Estimate.of(simulation.load(self.options.max_cost))


@takes_keywords(PredictOptions)
async def predict_fair(source: Source, classifier: str | os.PathLike[str], **options: Any) -> Predictions:
    """Predict every text, with the rules kept in `out` or `rules`. Calling it again resumes it."""
    return await Predict(source, classifier, PredictOptions(**options)).checked().run()


def _cells(corpus: Corpus, given: str | None, usual: str) -> list[str]:
    """A column, or blanks if none was asked for and the usual one is absent."""
    with suppress(*([] if given else [UsageError])):
        return [cell.strip() for cell in corpus.table.column(given or usual)]
    return [""] * len(corpus.items)


def _performance(said: list[str], labels: list[str], groups: list[str]) -> Performance | None:
    cells = zip(said, labels, groups, strict=True)
    rows = [(guess == label, label, group) for guess, label, group in cells if guess and label]
    grouped = [row for row in rows if row[2]]
    gap = tpr_gap(*zip(*grouped, strict=True)) if grouped else math.nan
    return Performance(sum(right for right, *_ in rows) / len(rows), gap) if rows else None


predict_fair_sync = sync_twin(predict_fair)
