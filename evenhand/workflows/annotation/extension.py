"""`--extend`: what a new run takes from an earlier one, whose folder is only read."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.transcript import Transcript
from evenhand.transcript.events import ARCHIVE
from evenhand.workflows.annotation.scorer import Anchor
from evenhand.workflows.annotation.study import Study

_FEWEST_ANCHORS = 100
_NEW_TEXTS_AN_ANCHOR = 4


@dataclass(frozen=True, eq=False)
class Extension:
    """An earlier run, and the anchors that tie new texts to its scale."""

    folder: Path
    study: Study
    digest: str
    """Of the earlier transcript, up to its conclusion."""
    versions: set[tuple[str, str]]
    anchors: list[Anchor]
    """Texts at even steps along the earlier scale, and any of the earlier texts that the new corpus holds."""
    spread: float

    @classmethod
    def of(cls, folder: str | os.PathLike[str], corpus: Corpus) -> Self:
        with Transcript(folder) as transcript:
            if transcript.shared(ARCHIVE):
                raise UsageError(f"{folder} is a published archive; extend the run's own folder.")
            study, conclusion = Study.published(transcript)
            versions = model_versions(transcript, study.run.id)
        if study.scorer.scale:
            raise UsageError(
                f"{folder} is itself an extension; extend the first run, with all the new texts."
            )
        if study.scorer.is_direct:
            raise UsageError(
                f"{folder} was rated directly, so its scale is fixed; just annotate the new texts."
            )
        if not (study.summary and study.summary.complete):
            raise UsageError(f"The run in {folder} is not complete; finish it first.")
        fit, old = study.scorer.fit(study.pool), study.corpus
        values, wanted = np.transpose([*study.measured, fit.strengths, fit.errors]), set(corpus.texts)
        order = np.argsort(fit.strengths, kind="stable")
        ranked = order[~np.isnan(fit.strengths[order])].tolist()
        again = {item for item in ranked if old.texts[item] in wanted}
        count = max(_FEWEST_ANCHORS, (len(wanted) - len(again)) // _NEW_TEXTS_AN_ANCHOR)
        steps = {ranked[step] for step in np.linspace(0, len(ranked) - 1, count).round().astype(int)}
        anchors = [
            Anchor(old.texts[item], old.ids[item], *values[item].tolist()) for item in sorted(again | steps)
        ]
        return cls(Path(folder), study, conclusion.digest, versions, anchors, fit.spread)

    @property
    def settings(self) -> dict[str, Any]:
        return {"run": self.study.run.id, "digest": self.digest, "spread": self.spread}

    def check(self, bias: str, tuple_size: int) -> None:
        for name, now in (("bias", bias), ("tuple_size", tuple_size)):
            then = self.study.run.settings[name]
            if then != now:
                flag = name.replace("_", "-")
                raise UsageError(
                    f"The run in {self.folder} had --{flag} {then!r}; use the same to stay on its scale."
                )


def model_versions(transcript: Transcript, run: str) -> set[tuple[str, str]]:
    """Each agent of a run, with each version that its provider named for its model."""
    return {(use.agent, use.version) for use in transcript.usage(run) if use.version}
