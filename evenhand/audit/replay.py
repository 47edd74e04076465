"""Rebuilding a folder's outputs from its transcript, with no model and no network."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.matcher import Change
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.explainers.words import Explanation
from evenhand.protocols.correcting import Ruled
from evenhand.protocols.rewriting import Debiased
from evenhand.protocols.swapping import Slot
from evenhand.runs.recorded import (
    RecordedRun,
    read_conclusion,
    read_corpus,
    read_outcomes,
    read_runs,
)
from evenhand.transcript import Event, Transcript
from evenhand.transcript.integrity import Verification, verify
from evenhand.workflows.annotation.conclusion import score_rows
from evenhand.workflows.annotation.outputs import write_outputs
from evenhand.workflows.annotation.study import Study
from evenhand.workflows.annotation.trust import measure_each
from evenhand.workflows.augmentation.api import compose_all, keep_passed
from evenhand.workflows.augmentation.results import write_augmented
from evenhand.workflows.debiasing.results import by_row, left_as_it_was, write_rewrites
from evenhand.workflows.explanation import write_explanations
from evenhand.workflows.fairness.predicting import write_predictions
from evenhand.workflows.fairness.rules import Rule

MATCHES = "matches"


@dataclass(frozen=True)
class Replay:
    verification: Verification
    files: dict[str, str]
    """For each output: "matches", "is missing", or the line where it first differs."""

    @property
    def ok(self) -> bool:
        return self.verification.ok and all(verdict == MATCHES for verdict in self.files.values())

    def __str__(self) -> str:
        lines = [f"{name} {verdict}." for name, verdict in self.files.items()] or [
            "No workflow has written its outputs here, so there is nothing to compare. "
            "`evenhand audit export` gives each conversation's result."
        ]
        return "\n".join([*lines, str(self.verification)])


def replay(transcript: Transcript, out: Path | None) -> Replay:
    folder, runs = transcript.path.parent, {run.id: run for run in read_runs(transcript)}
    if out and out.exists() and (out.is_file() or any(out.iterdir())):
        raise UsageError(f"{out} is not empty; choose a new folder for the rebuilt files.")
    with tempfile.TemporaryDirectory() as scratch:
        rebuilt = out or Path(scratch)
        try:
            rebuilt.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"Cannot make {out} ({error.strerror}); choose another folder.") from error
        for workflow, rebuild in _REBUILDERS.items():
            conclusion = read_conclusion(transcript, workflow)
            if conclusion and (corpus := read_corpus(transcript, runs[conclusion.run])):
                rebuild(transcript, runs[conclusion.run], corpus, conclusion, rebuilt)
        files = {path.name: _compare(path, folder / path.name) for path in sorted(rebuilt.iterdir())}
    return Replay(verify(transcript), files)


def _annotation(
    transcript: Transcript, run: RecordedRun, corpus: Corpus, conclusion: Event, out: Path
) -> None:
    study = Study.concluded(transcript, run, corpus, conclusion)
    assert study.summary is not None
    scores, by_referee = (
        score_rows(corpus, study.measured, study.cut),
        measure_each(study.scorer, study.store),
    )
    write_outputs(out, corpus, scores, by_referee, study.store, study.summary, is_split=study.scorer.is_split)


def _explanations(
    transcript: Transcript, _: RecordedRun, corpus: Corpus, conclusion: Event, out: Path
) -> None:
    outcomes = read_outcomes(transcript, conclusion.read()["outcomes"])
    write_explanations(out, corpus, [Explanation.model_validate(body["result"]) for _, body in outcomes])


def _rewrites(transcript: Transcript, _: RecordedRun, corpus: Corpus, conclusion: Event, out: Path) -> None:
    results = {}
    for _seq, body in read_outcomes(transcript, conclusion.read()["outcomes"]):
        text, result = body["item"]["text"], body["result"]
        results[text] = Debiased.model_validate(result) if result else left_as_it_was(text, body["status"])
    write_rewrites(out, corpus, by_row(corpus, results))


def _variants(transcript: Transcript, run: RecordedRun, corpus: Corpus, conclusion: Event, out: Path) -> None:
    sources = conclusion.read()
    found = read_outcomes(transcript, sources["outcomes"])
    slots = {body["item"]: list(map(Slot.model_validate, body["result"])) for _, body in found}
    made, protected = compose_all(corpus, slots, run.settings, run.seed)
    if sources["guarded"] is not None:
        verdicts = read_outcomes(transcript, sources["guarded"])
        made = keep_passed(
            made, {Change(**body["item"]): Objections(**body["result"]) for _, body in verdicts}
        )
    write_augmented(out, corpus, made, protected)


def _predictions(
    transcript: Transcript, run: RecordedRun, corpus: Corpus, conclusion: Event, out: Path
) -> None:
    outcomes = read_outcomes(transcript, conclusion.read()["outcomes"])
    results = {body["item"]: Ruled.model_validate(body["result"]) for _, body in outcomes}
    write_predictions(out, corpus, results, list(map(Rule.model_validate, run.settings["rules"])))


_REBUILDERS: dict[str, Callable[[Transcript, RecordedRun, Corpus, Event, Path], None]] = {
    "annotate": _annotation,
    "explain": _explanations,
    "debias": _rewrites,
    "augment": _variants,
    "predict": _predictions,
}


def _compare(rebuilt: Path, original: Path) -> str:
    if not original.is_file():
        return "is missing"
    with rebuilt.open("rb") as ours, original.open("rb") as theirs:
        lines = (number for number, (a, b) in enumerate(zip_longest(ours, theirs), 1) if a != b)
        return f"differs, first at line {line:,}" if (line := next(lines, None)) else MATCHES
