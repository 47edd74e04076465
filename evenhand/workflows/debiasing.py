"""`evenhand debias`: from biased texts to neutral ones."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from evenhand.agents.base import Agent, capabilities
from evenhand.agents.explainer import AnyExplainer, Text
from evenhand.agents.kinds import is_english, read_kind
from evenhand.agents.panel.briefing import briefed
from evenhand.agents.panel.passage import Passage
from evenhand.agents.rewriting.debiaser import Brief, Debiaser, Editor, Rewrite
from evenhand.agents.rewriting.refiller import Refiller
from evenhand.config.presets import local_checker, local_debiaser
from evenhand.config.schema import Config
from evenhand.core.context import Context
from evenhand.core.errors import UsageError
from evenhand.core.frames import to_frame
from evenhand.core.logs import get_logger
from evenhand.core.text import counted
from evenhand.corpus import Source, write_table
from evenhand.explainers.words import Explanation, Word, word_spans
from evenhand.protocols.rewriting import (
    Debiased,
    RewriteAgents,
    Status,
    TrackedChange,
    rewrite,
    rewrite_unaided,
)
from evenhand.runs.dry_run import simulate_stages
from evenhand.runs.estimate import Estimate
from evenhand.runs.layouts import Layout, Sources, beside_input
from evenhand.runs.options import NO_BUDGET, Unused, takes_keywords
from evenhand.runs.recorded import RunRecord
from evenhand.runs.run import Run, closing_lines
from evenhand.runs.seats import describe_seat, model_of
from evenhand.runs.stages import AnyProtocol
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import Workflow
from evenhand.transcript import Spending
from evenhand.workflows.estimating import SHARE_BIASED, TypicalReplies
from evenhand.workflows.explanation import choose_explainer, explainer_note
from evenhand.workflows.options import DebiasOptions

_UNUSED = {
    "checked": (),
    "single": ("tries", "checker"),
    "bare": ("tries", "checker", "words", "explainer"),
    "refill": ("tries", "model", "config", "debiaser", "language", "retry_refused"),
}
_DEBIASED = "debiased.csv"
_COLUMNS = ("debiased_text", "status", "changes", "rejected_draft", "loaded_words")
_COLUMNS_BY_VERSION = {0: _COLUMNS[:2], 1: _COLUMNS[:4]}
_PASSING = 0.5
"""The share of drafts that a dry run expects to pass the checks."""


class TextRewrite(NamedTuple):
    """One input row's result."""

    text: str
    debiased_text: str
    status: Status


@dataclass(frozen=True)
class Debiasing:
    """Rewrites, and how the run went."""

    rows: list[TextRewrite] = field(repr=False)
    """One for each input row, in order."""
    spending: list[Spending] = field(repr=False)
    problem: str | None
    """Why it is incomplete."""
    stopped: str | None
    """Why the run ended early."""
    files: list[Path]
    details: list[Debiased] = field(default_factory=list, repr=False)
    """For each input row, its `changes` with reasons, and any `rejected` draft and `loaded` words."""
    explainer: str | None = None
    """Which explainer found the bias."""

    @property
    def complete(self) -> bool:
        """False when some texts failed or were not reached. Running it again does the rest."""
        return all(row.status != "failed" for row in self.rows)

    def to_pandas(self) -> Any:
        """A row for each input row: its text, its rewrite and its status."""
        return to_frame(self.rows, TextRewrite._fields)

    def __str__(self) -> str:
        counts = Counter(row.status for row in self.rows)
        tally = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
        lines = [f"Of {counted(len(self.rows), 'row')}: {tally}."]
        if self.explainer:
            lines.append(self.explainer)
        if counts["quoted"]:
            lines.append("A text that is quoted has its bias inside quotation marks, and stays as it was.")
        if counts["still biased"]:
            lines.append("A text that is still biased has only its safe edits, and may have none.")
        if counts["biased claim"]:
            lines.append("A biased claim stays as it was, since no wording would make it neutral.")
        if counts["refused"]:
            lines.append("Refusals stand unless you pass --retry-refused.")
        return "\n".join([*lines, *closing_lines(self.spending, self.problem, self.files)])


def _write(record: RunRecord, sources: Sources, folder: Path) -> list[Debiased]:
    """Write `debiased.csv`. A text that got no result stays as it was."""
    corpus, results = record.corpus, {}
    for _, status, item, result, _ in record.transcript.outcomes(sources["outcomes"]):
        unchanged = {"text": item["text"], "status": "refused" if status == "refused" else "failed"}
        results[item["text"]] = Debiased.model_validate(result or unchanged)
    rows = [
        results.get(text) or Debiased(text=text, status="failed" if text.strip() else "unchanged")
        for text in corpus.row_texts
    ]
    columns = _COLUMNS_BY_VERSION.get(record.run.workflow_version, _COLUMNS)
    cells = (
        [row.text, row.status, _as_json(row.changes), row.rejected, ", ".join(row.loaded)][: len(columns)]
        for row in rows
    )
    write_table(folder / _DEBIASED, *beside_input(corpus, columns, cells))
    return rows


def _as_json(changes: Sequence[TrackedChange]) -> str:
    return json.dumps([change.model_dump() for change in changes], ensure_ascii=False) if changes else ""


@dataclass
class Debias(Workflow[Debiasing]):
    name = "debias"
    layout = Layout(name, _write, [_DEBIASED], tables=[_DEBIASED])
    version = 2
    changes: ClassVar = {
        1: "It keeps quotations, and has a new prompt and new default models.",
        2: "It has a new prompt, keeps only the edits that are needed, and attributes nothing to the author.",
    }
    source: Source
    bias: str
    options: DebiasOptions

    def __post_init__(self) -> None:
        self.bias = read_kind(self.bias)

    @cached_property
    def debiaser(self) -> Agent[Brief, Rewrite]:
        return _choose_debiaser(self.options)

    def unused_options(self) -> Unused:
        options = self.options
        unused = dict.fromkeys(_UNUSED[options.rewriting], f"under --rewriting {options.rewriting}")
        model = model_of(self.debiaser)
        writes_locally = options.rewriting == "refill" or (model is not None and not model.metered)
        has_own_agents = options.checker is not None or isinstance(options.explainer, Agent)
        return unused | (NO_BUDGET if writes_locally and not has_own_agents else {})

    @cached_property
    def method(self) -> tuple[AnyProtocol[Passage, Debiased], list[Agent[Any, Any]]]:
        """The protocol, and the agents that take part in it."""
        options, debiaser = self.options, self.debiaser
        rewriting, tries = options.rewriting, options.tries
        if rewriting == "refill" and not options.words:
            raise UsageError("--rewriting refill replaces ranked words; use --words of 1 or more.")
        if rewriting == "bare":
            role = capabilities(debiaser).chat_role
            if role is None:
                raise UsageError("--rewriting bare needs a debiaser with a chat model; give --model.")
            editor = Editor("editor", role.model, **role.sampling).with_system_notes(*role.system_notes)
            return partial(rewrite_unaided, editor=editor), [editor]
        explainer = choose_explainer(options.explainer, self.bias)
        checker = None if rewriting == "single" else options.checker or local_checker(explainer)
        if rewriting == "refill":
            debiaser, tries = Refiller(explainer), 1  # It would only make the same choices again.
        agents = RewriteAgents(explainer, debiaser, checker, options.words, tries)
        return partial(rewrite, agents=agents), [explainer, debiaser, *([checker] if checker else [])]

    async def settings(self) -> dict[str, Any]:
        agents = [await describe_seat(agent) for agent in self.method[1]]
        language = self.options.language
        if self.options.rewriting != "bare" and not is_english(language):
            get_logger().warning(
                f"The local explainer and checker are made for English, and are unreliable in {language}."
            )
        return {"bias": self.bias, **self.options.pick(["rewriting", "words", "tries"]), "agents": agents}

    async def stages(self, run: Run) -> Debiasing:
        passages = [Passage(bias=self.bias, text=text) for text in run.corpus.texts]
        stage = await run.stage("rewrite", self.method[0], passages)
        result, stopped = run.publish(), str(stage.stop) if stage.stop else None
        pairs = zip(run.corpus.row_texts, result.rows, strict=True)
        rows = [TextRewrite(text, row.text, row.status) for text, row in pairs]
        note = None if self.options.rewriting == "bare" else explainer_note(self.options.explainer)
        return Debiasing(rows, result.spending, result.problem, stopped, result.files, result.rows, note)

    async def simulate(self) -> Estimate:
        """The explainer reads a sample, and each sentence that it flags gets a typical number of drafts."""
        rewriting, tries = self.options.rewriting, self.options.tries
        _ = self.method  # It checks the options.
        if rewriting == "refill":
            return Estimate.total([])
        if self.options.explainer is None and rewriting != "bare":
            return await estimate_untrained(self.source, self.bias, None, self.options)
        first = (
            self if rewriting == "bare" else replace(self, options=self.options.replace(rewriting="single"))
        )
        simulation = TypicalReplies()
        await simulate_stages(first.stages, self.corpus, simulation)
        once = Estimate.of(simulation.load(self.options.max_cost))
        if rewriting != "checked" or tries == 1:
            return once
        drafts = sum((1 - _PASSING) ** failed for failed in range(tries))
        note = (
            f"This assumes {drafts:.3g} drafts of each flagged sentence; a model can take from 1 to {tries}."
        )
        return Estimate.total([once], note, times=drafts)


class _FlagsAll(Agent[Text, Explanation]):
    """An explainer for dry runs, which finds every word biased."""

    async def respond(self, request: Text, context: Context) -> Explanation:
        text = request.text
        words = (Word(word=text[a:b], start=a, end=b, saliency=1) for a, b in word_spans(text))
        return Explanation(probability=1, words=tuple(words))


async def estimate_untrained(
    source: Source, bias: str, share: float | None, options: DebiasOptions
) -> Estimate:
    """The estimate for an explainer that is not trained yet, and will flag `share` of the sentences."""
    flagging_all = options.replace(explainer=_FlagsAll("explainer"), progress=False)
    every = await Debias(source, bias, flagging_all).estimate()
    if options.rewriting == "bare" or not every.calls:
        return every
    share = SHARE_BIASED if share is None else share
    note = (
        f"This assumes that {share:.0%} of sentences are flagged; rewriting all takes {every.calls:,} calls."
    )
    return Estimate.total([every], note, times=share)


@takes_keywords(DebiasOptions)
async def debias(
    source: Source, bias: str, explainer: AnyExplainer | None = None, **options: Any
) -> Debiasing:
    """Rewrite the biased sentences in neutral words, and keep the rest as it is. Calling it again resumes it.

    `explainer` is an `Explainer`, or the folder of one. With none, a zero-shot one is used.
    """
    options["explainer"] = explainer
    return await Debias(source, bias, DebiasOptions(**options)).checked().run()


def _choose_debiaser(options: DebiasOptions) -> Agent[Brief, Rewrite]:
    model, config, debiaser = options.model, options.config, options.debiaser
    if sum(choice is not None for choice in (model, config, debiaser)) > 1:
        raise UsageError("Give only one of a model, a config and a debiaser.")
    if config is not None:
        config = Config.load(config)
        if config.task:
            raise UsageError(
                "A config's [task] is for `annotate`, since rewriting removes bias; take it out."
            )
        debiaser = config.seat_debiaser()
    debiaser = debiaser or (Debiaser("debiaser", model) if model else local_debiaser())
    if not options.language:
        return debiaser
    told: Agent[Brief, Rewrite] | None = briefed(debiaser, [f"Write the rewrite in {options.language}."])
    if told is None:
        raise UsageError("This debiaser has no system prompt to hold a --language; make it an LLMAgent.")
    return told


debias_sync = sync_twin(debias)
