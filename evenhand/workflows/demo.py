"""`evenhand demo`: each step of `evenhand run` on a packaged sample, with a screen and a debate."""

import os
from importlib import resources
from pathlib import Path

from evenhand.config.presets import chat_panel
from evenhand.corpus import read_table
from evenhand.protocols.annotation.tuples import Draw
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import run_folder
from evenhand.transcript import Transcript
from evenhand.transcript.dialogue import Turn, find_dialogue
from evenhand.workflows.annotation import annotate
from evenhand.workflows.annotation.outputs import SCORES
from evenhand.workflows.annotation.summary import Annotation
from evenhand.workflows.debiasing import debias
from evenhand.workflows.explanation import explain
from evenhand.workflows.options import Rewriting
from evenhand.workflows.pipeline import EXPLAINER, Pipeline
from evenhand.workflows.training import train

_SAMPLE = resources.files("evenhand") / "data" / "demo.csv"
_DEBATED = 2
"""A debate takes minutes on a CPU. One tuple checks the screen, and the other is the most telling."""
_REWRITTEN = 3
"""A chat model on a CPU takes several seconds a sentence."""


async def demo(*, out: str | os.PathLike[str] | None = None, rewriting: Rewriting = "checked") -> Pipeline:
    """Score a packaged, model-written sample, train an explainer, and rewrite a few sentences."""
    folder = run_folder("demo", out)
    explainer, has_chat = folder / EXPLAINER, rewriting != "refill"
    with resources.as_file(_SAMPLE) as sample:
        if has_chat:
            annotation = await _screen_and_debate(sample, folder)
        else:
            annotation = await annotate(sample, "political", out=folder)
        if not annotation.complete:
            return Pipeline(annotation)
        debate = _open_debate(folder, annotation.summary.run) if has_chat else []
        training = await train(folder / SCORES, out=explainer, text_column="text")
        explained = await explain(sample, explainer, out=folder)
    flagged = [text for text, explanation in explained.rows if explanation and explanation.is_biased]
    debiasing = await debias(flagged[:_REWRITTEN], "political", explainer, out=folder, rewriting=rewriting)
    return Pipeline(annotation, training, explained, debiasing, debate)


async def _screen_and_debate(sample: Path, folder: Path) -> Annotation:
    return await annotate(
        sample,
        "political",
        panel=chat_panel(),
        protocol="debate",
        debate_rounds=1,
        screen="quick",
        tuples_per_item=_DEBATED / len(read_table(sample).column("text")),
        out=folder,
    )


def _open_debate(folder: Path, run: str) -> list[Turn]:
    """What was said about the tuple that the screen left most open, as the run recorded it."""
    with Transcript(folder) as transcript:
        for outcome in transcript.outcomes(transcript.latest_outcomes(run, "compare")):
            is_open = outcome.status == "done" and outcome.item.get("draw") == Draw.CHOSEN
            dialogue = find_dialogue(transcript, str(outcome.seq), run) if is_open else None
            if dialogue:
                return [turn for turn in dialogue.turns if turn.attempt == dialogue.turns[-1].attempt]
    return []


demo_sync = sync_twin(demo)
