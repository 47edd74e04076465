"""`evenhand explain`: which words make each text biased."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from evenhand.agents.base import Agent
from evenhand.agents.explainer import AnyExplainer, Text, as_explainer
from evenhand.agents.kinds import read_kind
from evenhand.compute.cluster import current_cluster
from evenhand.config.presets import zero_shot_explainer
from evenhand.core.errors import UsageError
from evenhand.core.frames import to_frame
from evenhand.corpus import Source, replacing, write_table
from evenhand.explainers.words import Explanation, top_words
from evenhand.runs.layouts import Layout, Sources
from evenhand.runs.options import NO_BUDGET, Unused, takes_keywords
from evenhand.runs.recorded import RunRecord
from evenhand.runs.run import Run, files_line
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import Workflow
from evenhand.workflows.options import ExplainOptions

_EXPLANATIONS, _TOP_WORDS = "explanations.jsonl", "top_words.csv"
_TEXTS_A_WORKER = 128


@dataclass(frozen=True)
class Explained:
    """Explanations, and the words that are most to blame overall."""

    rows: Sequence[tuple[str, Explanation | None]] = field(repr=False)
    """Each input row's text and its explanation, which is None for a row without text."""
    top_words: list[tuple[str, float, int]] = field(repr=False)
    """Each word, its total saliency in the texts judged biased, and how often it occurs there."""
    files: list[Path]
    explainer: str | None = None
    """Which explainer was used."""

    def to_pandas(self) -> Any:
        """A row for each input row: its text, its probability of bias, and its words by saliency."""
        rows = (
            (text, found.probability, [word.word for word in found.ranked()]) if found else (text, None, [])
            for text, found in self.rows
        )
        return to_frame(rows, ["text", "probability", "words"])

    def __str__(self) -> str:
        found = {text: explanation for text, explanation in self.rows if explanation}
        biased = sum(each.is_biased for each in found.values())
        lines = [f"{biased:,} of {len(found):,} distinct texts look biased."]
        if self.explainer:
            lines.append(self.explainer)
        if self.top_words:
            lines.append(f"Top bias words: {', '.join(word for word, *_ in self.top_words[:30])}")
        return "\n".join([*lines, files_line(self.files)])


def _write(record: RunRecord, sources: Sources, folder: Path) -> Explained:
    corpus, outcomes = record.corpus, record.transcript.outcomes(sources["outcomes"])
    found = [Explanation.model_validate(outcome.result) for outcome in outcomes]
    rows = [("", None) if item is None else (corpus.texts[item], found[item]) for item in corpus.items]
    with replacing(folder / _EXPLANATIONS) as stream:
        for item, (text, explanation) in zip(corpus.items, rows, strict=True):
            fields = explanation.model_dump() if explanation else {"probability": None, "words": []}
            line = {"id": None if item is None else corpus.ids[item], "text": text, **fields}
            stream.write(json.dumps(line) + "\n")
    words = top_words(found)
    write_table(folder / _TOP_WORDS, ["word", "total_saliency", "count"], words)
    return Explained(rows, words, [])


@dataclass
class Explain(Workflow[Explained]):
    name = "explain"
    layout = Layout(name, _write, [_EXPLANATIONS, _TOP_WORDS], tables=[_TOP_WORDS])
    keeps_html = False
    source: Source
    bias: str | None
    options: ExplainOptions

    def __post_init__(self) -> None:
        if (self.options.explainer is None) == (self.bias is None):
            raise UsageError(
                "Give either --bias, for a zero-shot explainer, or --explainer, which `evenhand train` wrote."
            )
        if cluster := current_cluster():
            self.concurrency = _TEXTS_A_WORKER * cluster.size

    def unused_options(self) -> Unused:
        return {} if isinstance(self.options.explainer, Agent) else NO_BUDGET

    @cached_property
    def agent(self) -> Agent[Text, Explanation]:
        return choose_explainer(self.options.explainer, self.bias or "")

    async def settings(self) -> dict[str, Any]:
        return {"explainer": self.agent.fingerprint}

    async def stages(self, run: Run) -> Explained:
        texts = run.corpus.texts
        (await run.stage("explain", lambda talk, text: talk.ask(self.agent, Text(text=text)), texts)).whole()
        result = run.publish()
        return Explained(
            result.rows.rows, result.rows.top_words, result.files, explainer_note(self.options.explainer)
        )


@takes_keywords(ExplainOptions)
async def explain(
    source: Source,
    explainer: AnyExplainer | None = None,
    *,
    bias: str | None = None,
    **options: Any,
) -> Explained:
    """Explain every text. Calling it again resumes it.

    Give an `Explainer` or the folder of one, or else the kind of `bias` for a zero-shot explainer to find.
    """
    options["explainer"] = explainer
    return await Explain(source, bias, ExplainOptions(**options)).checked().run()


def choose_explainer(explainer: AnyExplainer | None, bias: str) -> Agent[Text, Explanation]:
    return zero_shot_explainer(read_kind(bias)) if explainer is None else as_explainer(explainer)


def explainer_note(explainer: AnyExplainer | None) -> str:
    """A sentence that says which explainer was used."""
    if explainer is None:
        return "The explainer was zero-shot. `evenhand train` makes one that fits your texts."
    return f"The explainer was {'the one given' if isinstance(explainer, Agent) else explainer}."


explain_sync = sync_twin(explain)
