"""Fine-tuning an encoder into an explainer, and saving it with a note of its training."""

import math
import os
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy.special import xlogy

from evenhand.compute import WORKER
from evenhand.compute.sources import Folder, find_source
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import UsageError
from evenhand.corpus import Source
from evenhand.corpus.labels import LabelReading
from evenhand.corpus.loading import load_corpus
from evenhand.runs.options import takes_keywords
from evenhand.runs.outputs import check_replaceable, staging
from evenhand.runs.progress import announce, progress_bar
from evenhand.runs.sync import sync_twin
from evenhand.workflows.options import TrainOptions
from evenhand.workflows.training.targets import PANEL, Examples, read_groups, read_targets, split

if TYPE_CHECKING:
    from evenhand.explainers.training import Trainer

NOTE = "training.json"
_CAUTION = 0.4
"""In log-odds. A panel's cut flags more than people do, and a neutral text should not be rewritten."""
_CONSISTENCY = 2.0
_PAIRING_VERSION = 2
"""Raise it when variants are trained on in another way, so that a saved explainer is not taken as current."""
_FEWEST_SEEN = 2000
"""Texts that training should go through, counting repeats, for the new head to learn anything."""


class Epoch(BaseModel):
    """One epoch's loss and accuracy on the validation texts."""

    loss: float
    accuracy: float


class Training(BaseModel):
    """What an explainer was trained on. It is saved beside the weights."""

    format: int = 1
    version: str
    encoder: str
    file: str
    targets: str
    labels_read: LabelReading | None = None
    digest: str
    """Of the texts, their targets and the settings."""
    trained_on: int
    validated_on: int
    seed: int
    learning_rate: float
    consistency: float = 0.0
    epochs: list[Epoch]

    def __str__(self) -> str:
        number, best = min(enumerate(self.epochs, 1), key=lambda pair: pair[1].loss)
        labels = f"{self.labels_read}\n" if self.labels_read else ""
        return (
            f"{labels}Trained {self.encoder} on {self.trained_on:,} texts, from {self.targets}.\n"
            f"Kept epoch {number} of {len(self.epochs)}: "
            f"it agrees with {best.accuracy:.0%} of {self.validated_on:,} held-out texts."
        )


@takes_keywords(TrainOptions)
async def train(source: Source, *, out: str | os.PathLike[str], **keywords: Any) -> Training:
    """Fine-tune an encoder to tell biased from neutral, and save it in `out` as a Hugging Face model.

    Training stops once a third of the epochs in a row bring no better model.

    Args:
        source: The `scores.csv` of an annotation, or a file of texts and labels.
        out: A new folder, or an earlier explainer's, which is replaced unless it is this very one.
    """
    options, folder = TrainOptions(**keywords), Path(out)
    encoder, seed, learning_rate = options.encoder, options.seed, options.learning_rate
    check_replaceable(folder, NOTE, "an explainer")
    corpus = load_corpus(source, options.text_column, as_is=options.as_is)
    announce(corpus, shown=options.progress)
    examples, origin, labels_read = read_targets(corpus, options.label_column, options.band)
    groups = read_groups(corpus, options.group_column)
    training, validation = split(examples, groups, origin, seed)
    consistency = options.consistency
    if consistency is None:
        consistency = _CONSISTENCY if corpus.table.has("source_row", "is_original") else 0.0
    pairing: dict[str, Any] = {"sources": groups, "consistency": consistency} if consistency else {}
    epochs = options.epochs or min(max(2, round(_FEWEST_SEEN / len(training))), 10)
    source_files = await WORKER.run(lambda: find_source(encoder, None).fingerprint)
    inputs = [training, validation, source_files, epochs, learning_rate, seed, *pairing.values()]
    recipe = digest(encode([*inputs, _PAIRING_VERSION] if pairing else inputs))
    with suppress(OSError, ValidationError, UsageError):
        Folder(folder).fetch()
        earlier = Training.model_validate_json((folder / NOTE).read_bytes())
        if earlier.digest == recipe:
            return earlier.model_copy(update={"labels_read": labels_read})

    def start() -> "Trainer":
        from evenhand.explainers.training import Trainer

        return Trainer(encoder, training, epochs=epochs, learning_rate=learning_rate, seed=seed, **pairing)

    with staging(folder, NOTE) as draft:
        trainer = await WORKER.run(start)
        note = Training(
            version=version("evenhand"),
            encoder=encoder,
            file=Path(corpus.table.name).name,
            targets=origin,
            labels_read=labels_read,
            digest=recipe,
            trained_on=len(training),
            validated_on=len(validation),
            seed=seed,
            learning_rate=trainer.learning_rate,
            consistency=consistency,
            epochs=await _fit(trainer, validation, epochs, options.progress),
        )
        await WORKER.run(partial(trainer.save, draft, _CAUTION if origin == PANEL else 0.0))
        (draft / NOTE).write_text(note.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return note


async def _fit(trainer: "Trainer", validation: Examples, epochs: int, progress: bool) -> list[Epoch]:
    texts, targets = [text for text, _ in validation], np.array([target for _, target in validation])
    history: list[Epoch] = []
    for number in range(1, epochs + 1):
        batches = trainer.batches()
        with progress_bar(f"Epoch {number}", len(batches), shown=progress) as bar:
            for batch in batches:
                await WORKER.run(partial(trainer.step, batch))
                bar.count(failed=False)
        said = np.clip(await WORKER.run(partial(trainer.predict, texts)), 1e-6, 1 - 1e-6)
        loss = -np.mean(xlogy(targets, said) + xlogy(1 - targets, 1 - said))
        if math.isnan(loss):
            raise UsageError("Training diverged; use a lower --learning-rate.")
        history.append(Epoch(loss=loss, accuracy=np.mean((said > 0.5) == (targets > 0.5))))
        best = 1 + int(np.argmin([epoch.loss for epoch in history]))
        if best == number:
            await WORKER.run(trainer.keep)
        elif number - best >= max(epochs // 3, 1):
            break
    return history


train_sync = sync_twin(train)
