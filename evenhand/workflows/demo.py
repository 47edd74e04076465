"""`evenhand demo`: a debate, and then each step of `evenhand run`, on a packaged sample."""

import os
from functools import partial
from importlib import resources
from pathlib import Path

from evenhand.config.presets import chat_panel
from evenhand.corpus import read_table
from evenhand.protocols.annotation.debate import debate
from evenhand.protocols.annotation.tuples import Group, Subject, run_tuple
from evenhand.protocols.engine import Conversation, Engine
from evenhand.protocols.engine.conversation import Exchange
from evenhand.runs.progress import progress_bar
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import run_folder
from evenhand.workflows.annotation import annotate
from evenhand.workflows.annotation.outputs import SCORES
from evenhand.workflows.debiasing import debias
from evenhand.workflows.explanation import explain
from evenhand.workflows.options import Rewriting
from evenhand.workflows.pipeline import EXPLAINER, Pipeline
from evenhand.workflows.training import train

DEBATE = "debate"
_SAMPLE = resources.files("evenhand") / "data" / "demo.csv"
_DEBATED = (15, 17, 41, 55)
"""Rows that are all short and all biased, so that referees are likely to differ."""
_REWRITTEN = 3
"""A chat model on a CPU takes several seconds a sentence."""


async def demo(*, out: str | os.PathLike[str] | None = None, rewriting: Rewriting = "checked") -> Pipeline:
    """Debate and score a packaged, model-written sample, train an explainer, and rewrite a few sentences."""
    folder = run_folder("demo", out)
    explainer = folder / EXPLAINER
    with resources.as_file(_SAMPLE) as sample:
        # Without a chat model there is no debate.
        exchanges = [] if rewriting == "refill" else await _debate(sample, folder)
        annotation = await annotate(sample, "political", out=folder)
        if not annotation.complete:
            return Pipeline(annotation)
        training = await train(folder / SCORES, out=explainer, text_column="text")
        explained = await explain(sample, explainer, out=folder)
    flagged = [text for text, explanation in explained.rows if explanation and explanation.is_biased]
    debiasing = await debias(flagged[:_REWRITTEN], "political", explainer, out=folder, rewriting=rewriting)
    return Pipeline(annotation, training, explained, debiasing, exchanges)


async def _debate(sample: Path, folder: Path) -> list[Exchange]:
    texts, panel = read_table(sample).column("text"), chat_panel()

    async def argue(talk: Conversation, group: Group) -> object:
        exchanges.append(talk.exchanges)
        return await run_tuple(partial(debate, rounds=1), panel, Subject("political"), talk, group)

    exchanges: list[list[Exchange]] = []
    group = Group(round=0, texts=tuple(texts[row] for row in _DEBATED))
    with progress_bar("Debating", 1, shown=True) as bar:
        async with Engine(folder) as engine:
            async for outcome in engine.map(argue, [group], stage=DEBATE):
                bar.count(failed=outcome.status != "done")
    return exchanges[0]


demo_sync = sync_twin(demo)
