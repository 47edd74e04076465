"""`evenhand explain`: which words make each text biased."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evenhand.agents.explainer import AnyExplainer, Text, as_explainer
from evenhand.compute.cluster import current_cluster
from evenhand.corpus import Corpus, Source, replacing, write_table
from evenhand.explainers.words import Explanation, top_words
from evenhand.protocols.engine import Conversation, Engine
from evenhand.runs.folders import OUTPUTS, make_way_for, run_folder
from evenhand.runs.inputs import corpus_settings, note_corpus
from evenhand.runs.stages import run_stage
from evenhand.runs.sync import sync_twin

_TEXTS_A_WORKER = 128


@dataclass(frozen=True)
class Explained:
    """Explanations, and the words that are most to blame overall."""

    rows: Sequence[tuple[str, Explanation | None]] = field(repr=False)
    """Each input row's text and its explanation, which is None for a row without text."""
    top_words: list[tuple[str, float, int]] = field(repr=False)
    """Each word, its total saliency in the texts judged biased, and how often it occurs there."""
    files: list[Path]

    def __str__(self) -> str:
        found = {text: explanation for text, explanation in self.rows if explanation}
        biased = sum(each.is_biased for each in found.values())
        lines = [f"{biased:,} of {len(found):,} distinct texts look biased."]
        if self.top_words:
            lines.append(f"Top bias words: {', '.join(word for word, *_ in self.top_words[:30])}")
        return "\n".join([*lines, f"Wrote {', '.join(map(str, self.files))}"])


async def explain(
    source: Source,
    explainer: AnyExplainer,
    *,
    out: str | os.PathLike[str] | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    progress: bool = True,
) -> Explained:
    """Explain every text, with an `Explainer` or the folder of one. Calling it again resumes it."""
    corpus = Corpus.load(source, text_column=text_column, id_column=id_column)
    agent = as_explainer(explainer)
    folder = run_folder(source, out)
    settings = {"workflow": "explain", **corpus_settings(corpus), "explainer": agent.fingerprint}

    async def ask(talk: Conversation, text: str) -> Explanation:
        return await talk.ask(agent, Text(text=text))

    at_once = _TEXTS_A_WORKER * cluster.size if (cluster := current_cluster()) else None
    async with Engine(folder, settings=settings, concurrency=at_once) as engine:
        await note_corpus(engine, corpus)
        held = await run_stage(
            engine, ask, corpus.texts, stage="explain", label="Explaining", progress=progress
        )
        explanations = held.whole()
        make_way_for(engine, "explain")
        explained = write_explanations(folder, corpus, explanations)
        engine.conclude("explain", {"outcomes": held.seqs})
    return explained


def write_explanations(folder: Path, corpus: Corpus, explanations: Sequence[Explanation]) -> Explained:
    rows = [("", None) if item is None else (corpus.texts[item], explanations[item]) for item in corpus.items]
    explained = Explained(rows, top_words(explanations), [folder / name for name in OUTPUTS["explain"]])
    ids = [None if item is None else corpus.ids[item] for item in corpus.items]
    with replacing(explained.files[0]) as stream:
        for id, (text, explanation) in zip(ids, rows, strict=True):
            found = explanation.model_dump() if explanation else {"probability": None, "words": []}
            stream.write(json.dumps({"id": id, "text": text, **found}) + "\n")
    write_table(explained.files[1], ["word", "total_saliency", "count"], explained.top_words)
    return explained


explain_sync = sync_twin(explain)
