"""`evenhand run`: from an unlabelled file to neutral text."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from evenhand.compute import WORKER
from evenhand.compute.sources import find_source
from evenhand.corpus import Corpus, Format, Source
from evenhand.runs.folders import run_folder
from evenhand.runs.sync import sync_twin
from evenhand.workflows.annotation import Annotation, annotate
from evenhand.workflows.annotation.options import Options
from evenhand.workflows.annotation.outputs import SCORES
from evenhand.workflows.debiasing import Debiasing, debias
from evenhand.workflows.debiasing.options import Rewriting, check_rewriting, seat_debiaser
from evenhand.workflows.explanation import Explained, explain
from evenhand.workflows.training import Training, train
from evenhand.workflows.training.api import ENCODER
from evenhand.workflows.training.targets import check_size

EXPLAINER = "explainer"


@dataclass(frozen=True)
class Pipeline:
    """Each step's result. The later ones are None if the annotation is not complete."""

    annotation: Annotation
    training: Training | None = None
    explained: Explained | None = None
    debiasing: Debiasing | None = None

    @property
    def complete(self) -> bool:
        return self.debiasing is not None and self.debiasing.complete

    def __str__(self) -> str:
        return "\n\n".join(
            str(step) for step in (self.annotation, self.training, self.explained, self.debiasing) if step
        )


async def run(
    source: Source,
    bias: str,
    *,
    out: str | os.PathLike[str] | None = None,
    encoder: str = ENCODER,
    rewriting: Rewriting = "checked",
    max_cost: float | None = None,
    max_calls: int | None = None,
    retry_refused: bool = False,
    format: Format = "csv",
    progress: bool = True,
    **options: Unpack[Options],
) -> Pipeline:
    """Annotate a file, train an explainer on its scores, and debias it. Calling it again resumes it.

    Args:
        source: A file, a list of texts, a data frame or a data set.
        bias: "political", "gender", "race", "religion", or a description in your own words.
        out: One folder for every step. The explainer is in its subfolder `explainer`.
        encoder: What the explainer starts from.
        rewriting: As for `debias`.
        max_cost: US dollars that the folder's calls may cost in all, earlier ones included.
        max_calls: Likewise, for the number of calls to endpoints.
        retry_refused: Ask again where a model refused.
        format: Also write the results as "jsonl", "xlsx" or "parquet".
        progress: Show progress bars on stderr.
        **options: As for `annotate`. A model or a config also seats the debiaser.
    """
    folder = run_folder(source, out)
    source = list(source) if isinstance(source, Iterator) else source  # Each step reads it.
    corpus = Corpus.load(source, text_column=options.get("text_column"), id_column=options.get("id_column"))
    columns: dict[str, Any] = {"text_column": corpus.text_column, "id_column": corpus.id_column}
    seats: Any = {"model": options.get("model"), "config": options.get("config")}
    caps: dict[str, Any] = {"max_cost": max_cost, "max_calls": max_calls, "retry_refused": retry_refused}
    # The later steps' mistakes are found before the first is paid for.
    check_size(len(corpus.texts))
    seat_debiaser(seats)
    check_rewriting(rewriting)
    await WORKER.run(lambda: find_source(encoder, None).config)

    annotation = await annotate(source, bias, out=folder, progress=progress, format=format, **caps, **options)
    if not annotation.complete:
        return Pipeline(annotation)
    training = await train_on_scores(folder, corpus.text_column, encoder, options.get("seed", 0), progress)
    explained = await explain(source, folder / EXPLAINER, out=folder, progress=progress, **columns)
    debiasing = await debias(
        source,
        bias,
        folder / EXPLAINER,
        out=folder,
        rewriting=rewriting,
        format=format,
        progress=progress,
        **columns,
        **caps,
        **seats,
    )
    return Pipeline(annotation, training, explained, debiasing)


async def train_on_scores(
    folder: Path, text_column: str, encoder: str, seed: int, progress: bool
) -> Training:
    return await train(
        folder / SCORES,
        out=folder / EXPLAINER,
        text_column=text_column,
        encoder=encoder,
        seed=seed,
        progress=progress,
    )


run_sync = sync_twin(run)
