"""Whether an explainer finds what people find, and whether its words really drive it."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from random import Random

import numpy as np

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Explainer, Text
from evenhand.analysis.metrics import auc, bootstrap, bootstrap_mean, f1
from evenhand.analysis.tables import Cell, Results
from evenhand.evaluation import datasets
from evenhand.explainers.service import Saliency
from evenhand.explainers.words import Explanation, Word
from evenhand.protocols.engine import Engine
from evenhand.runs.stages import ask_each
from evenhand.scaling import Floats
from evenhand.workflows.explanation import choose_explainer

METHODS: dict[str, tuple[Saliency, int | None]] = {
    "Grad-CAM, last layer (the paper)": ("gradcam", -1),
    "Grad-CAM, one layer earlier": ("gradcam", -2),
    "Integrated gradients": ("integrated", None),
    "Gradient norm": ("gradient", None),
}
_RATIONALE = 0.2
"""The share of a text's words that is removed, or kept alone, to test faithfulness."""


async def evaluate_explainer(
    data: Path, out: Path, folder: Path | None, methods: Collection[str], *, faithfulness: bool = True
) -> list[Results]:
    """Measure a trained explainer with each kind of saliency, or else the zero-shot one with its own."""
    labelled = datasets.babe(data, "test")
    marked = datasets.babe_words(data, "test")
    edited = datasets.wnc_words(data) if (data / "wnc").is_dir() else {}
    default = choose_explainer(folder, "political")
    explainers = {"Gradient norm, zero-shot": default}
    if folder:
        explainers = {
            name: Explainer(folder, saliency=saliency, layer=layer)
            for name, (saliency, layer) in METHODS.items()
            if saliency in methods
        }
    async with Engine(out / "explainer") as engine:

        async def explain(
            texts: Sequence[str], explainer: Agent[Text, Explanation] = default
        ) -> list[Explanation]:
            return await ask_each(engine, explainer, [Text(text=text) for text in texts])

        async def probabilities(texts: Sequence[str]) -> Floats:
            return np.array([explanation.probability for explanation in await explain(texts)])

        labels, said = np.array(list(labelled.values())), await probabilities(list(labelled))
        detection: list[Cell] = [
            len(labels),
            bootstrap(auc, labels, said),
            bootstrap(f1, labels, said > 0.5),
            bootstrap(np.mean, said[~labels] <= 0.5),
        ]

        rankings = {
            "Random": [
                Random(n).sample(e.ranked(), len(e.ranked()))
                for n, e in enumerate(await explain(list(marked)))
            ]
        }
        for name, explainer in explainers.items():
            rankings[name] = [explanation.ranked() for explanation in await explain(list(marked), explainer)]
        whole, rows = await probabilities(list(marked)), list[list[Cell]]()
        for name, ranked in rankings.items():
            without, alone = zip(*map(_split_by_saliency, marked, ranked), strict=True)
            drops = [
                bootstrap(np.mean, whole - await probabilities(texts)) if faithfulness else None
                for texts in (without, alone)
            ]
            rows.append([name, bootstrap(np.mean, _hits(ranked, marked)), *drops])
        hits = _hits([explanation.ranked() for explanation in await explain(list(edited))], edited)

    return [
        Results("Detection on BABE", ["Texts", "AUC", "F1", "UnBias"], [detection]),
        Results(
            f"Words in {len(marked)} biased BABE sentences",
            ["Saliency", "Top word marked by experts", "Comprehensiveness", "Sufficiency"],
            rows,
        ),
        Results(
            "Wikipedia's neutralising edits",
            ["Texts", "Top word is the one edited"],
            [[len(edited), bootstrap_mean(hits)]],
        ),
    ]


def _hits(rankings: Sequence[Sequence[Word]], gold: Mapping[str, set[str]]) -> list[bool]:
    return [
        bool(ranked) and ranked[0].plain in words
        for ranked, words in zip(rankings, gold.values(), strict=True)
    ]


def _split_by_saliency(text: str, ranked: Sequence[Word]) -> tuple[str, str]:
    """The text without its top words, and those words alone."""
    top = sorted(ranked[: max(round(_RATIONALE * len(text.split())), 1)], key=lambda word: word.start)
    for word in reversed(top):
        text = text[: word.start] + text[word.end :]
    return " ".join(text.split()), " ".join(word.word for word in top)
