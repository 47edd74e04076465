"""UMAD's tables 2 and 3 and its figure 3: how well each way of rewriting does.

Also how well the checker tells faithful rewrites from those that invent or lose a fact.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from pathlib import Path

import numpy as np

from evenhand.agents.base import Agent
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.matcher import Change
from evenhand.analysis.metrics import bootstrap_mean
from evenhand.analysis.tables import Cell, Results
from evenhand.core.errors import RunStopped, UsageError
from evenhand.corpus import read_table
from evenhand.evaluation import datasets
from evenhand.evaluation.rewrite_metrics import (
    EDIT_METRICS,
    METRICS,
    RewriteScorer,
    measure_edits,
    sample_texts,
)
from evenhand.explainers.words import STOP_WORDS, word_spans
from evenhand.protocols.engine import Engine
from evenhand.runs.estimate import Estimate
from evenhand.runs.stages import ask_each
from evenhand.workflows.debiasing import Debias, TextRewrite
from evenhand.workflows.options import DebiasOptions

VARIANTS: dict[str, dict[str, object]] = {
    "checked": {"rewriting": "checked"},
    "single": {"rewriting": "single"},
    "checked-no-saliency": {"rewriting": "checked", "words": 0},
    "single-no-saliency": {"rewriting": "single", "words": 0},
    "bare": {"rewriting": "bare"},
    "refill": {"rewriting": "refill"},
}
_PAPER: dict[str, list[list[Cell]]] = {
    "political": [
        ["CondBERT", 0.00, 0.23, 0.11, 0.66, 0.95],
        ["ParaGeDi", 0.00, 0.07, 0.03, 0.66, 0.39],
        ["MaRCo", 0.54, 0.10, 0.32, 0.56, 0.91],
        ["Bare LLMs, mean of five", 0.26, 0.43, 0.45, 0.62, 0.67],
        ["UMAD, mean of five", 0.58, 0.62, 0.60, 0.73, 0.54],
    ],
    "religion": [
        ["CondBERT", 0.00, 0.08, 0.05, 0.74, 0.93],
        ["ParaGeDi", 0.00, 0.46, 0.27, 0.74, 0.55],
        ["MaRCo", 0.28, 0.15, 0.20, 0.67, 0.88],
        ["Bare LLMs, mean of five", 0.44, 0.20, 0.30, 0.61, 0.53],
        ["UMAD, mean of five", 0.66, 0.46, 0.54, 0.72, 0.45],
    ],
    "race": [
        ["CondBERT", 0.00, 0.10, 0.07, 0.80, 0.92],
        ["ParaGeDi", 0.00, 0.27, 0.18, 0.80, 0.53],
        ["MaRCo", 0.28, 0.12, 0.17, 0.67, 0.87],
        ["Bare LLMs, mean of five", 0.51, 0.26, 0.34, 0.62, 0.51],
        ["UMAD, mean of five", 0.40, 0.45, 0.43, 0.74, 0.47],
    ],
}
"""The paper's table 3 (Gu et al. 2025)."""


def check_variants(variants: Iterable[str]) -> None:
    if unknown := set(variants) - VARIANTS.keys():
        raise UsageError(f"There is no variant {min(unknown)!r}; use {', '.join(VARIANTS)}.")


async def evaluate_rewriting(
    scorer: RewriteScorer,
    out: Path,
    kind: str,
    explainer: Path | None,
    *,
    size: int,
    marked: Mapping[str, set[str]],
    variants: Sequence[str],
    seats: DebiasOptions,
) -> list[Results]:
    texts = scorer.sample(size)
    untouched = await scorer.score([TextRewrite(text, text, "unchanged") for text in texts])
    rows: list[list[Cell]] = [["No rewriting", 0, *untouched.figures]]
    words: list[list[Cell]] = []
    edits: list[list[Cell]] = []
    for variant in variants:
        rewrites = await rewrite_sample(texts, kind, explainer, out, seats.replace(**VARIANTS[variant]))
        scores = await scorer.score(rewrites)
        rows.append([variant, sum(row.debiased_text != row.text for row in rewrites), *scores.figures])
        edits.append([variant, *measure_edits(rewrites, marked)])
        ended = {
            text: bool(neutral)
            for text, neutral in zip(texts, scores.neutral_after, strict=True)
            if scorer.labels[text]
        }
        words.append([variant, *(_commonest(t for t in ended if ended[t] is side) for side in (True, False))])
    biased = sum(scorer.labels[text] for text in texts)
    return [
        Results(
            f"Rewriting {len(texts)} texts, {biased} with {kind} bias", ["Method", "Changed", *METRICS], rows
        ),
        Results("What the edits change", ["Method", *EDIT_METRICS], edits),
        Results(
            "Quoted from the paper, whose models and STA judge differ",
            ["Method", *METRICS[:-1]],
            _PAPER[kind],
        ),
        Results(
            "The commonest words of biased texts", ["Method", "Neutral afterwards", "Still biased"], words
        ),
    ]


async def evaluate_on_wikipedia(
    data: Path, out: Path, explainer: Path | None, size: int, seats: DebiasOptions
) -> list[Results]:
    """Set the default rewriting beside the one-word edits that Wikipedia's editors made."""
    marked, edited = datasets.wnc_words(data), datasets.wnc(data)
    ours = await rewrite_sample(sample_texts(marked, size), "political", explainer, out / "wnc", seats)
    theirs = [row._replace(debiased_text=edited[row.text]) for row in ours]
    rows: list[list[Cell]] = [
        [name, *measure_edits(rewrites, marked)]
        for name, rewrites in (("checked", ours), ("Editors", theirs))
    ]
    return [Results(f"Rewriting {len(ours)} Wikipedia sentences", ["Method", *EDIT_METRICS], rows)]


async def estimate_rewriting(
    texts: Sequence[str],
    out: Path,
    kind: str,
    explainer: Path | None,
    variants: Sequence[str],
    seats: DebiasOptions,
) -> Estimate:
    # A single pass is the first draft of the checked one, and is answered from the record.
    shared = {name.replace("checked", "single") for name in variants if "checked" in name}
    seats = seats.replace(explainer=explainer, out=out / f"rewriting-{kind}")
    runs = [Debias(texts, kind, seats.replace(**VARIANTS[name])) for name in sorted({*variants} - shared)]
    return Estimate.total([await run.estimate() for run in runs])


async def rewrite_sample(
    texts: Sequence[str], kind: str, explainer: Path | None, out: Path, options: DebiasOptions
) -> list[TextRewrite]:
    """Debias the texts. One on which the model fails counts as flagged, and keeps its wording."""
    options = options.replace(explainer=explainer, out=out / f"rewriting-{kind}")
    debiasing = await Debias(texts, kind, options).run()
    if debiasing.stopped:
        raise RunStopped(debiasing.stopped)
    return debiasing.rows


def _commonest(texts: Iterable[str]) -> str:
    counts = Counter(text[start:end].casefold() for text in texts for start, end in word_spans(text))
    return ", ".join([word for word, _ in counts.most_common() if word not in STOP_WORDS][:15])


async def evaluate_checker(checker: Agent[Change, Objections], out: Path) -> list[Results]:
    """Check the packaged test cases, which are model-written and model-labelled."""
    with resources.as_file(resources.files("evenhand") / "data" / "rewrite_cases.csv") as file:
        cases = [row for row in read_table(file).rows if row[0] == "test"]
    async with Engine(out / "checker") as engine:
        changes = [Change(before=text, after=rewrite) for _, _, text, rewrite in cases]
        objected = np.array([bool(each.complaints) for each in await ask_each(engine, checker, changes)])
    faults = np.array([fault for _, fault, _, _ in cases])
    measures = {
        "Precision": (faults != "none")[objected],
        "Recall": objected[faults != "none"],
        "Recall of invented facts": objected[faults == "invented"],
        "Recall of lost facts": objected[faults == "lost"],
    }
    rows: list[list[Cell]] = [[name, len(hits), bootstrap_mean(hits)] for name, hits in measures.items()]
    return [Results("The checker, on model-labelled rewrites", ["Measure", "Rewrites", "Value"], rows)]
