"""Drawing a blind sample of a run's texts for people to label."""

import json
import os
from pathlib import Path
from random import Random

import numpy as np

from evenhand.analysis.validation import draws
from evenhand.analysis.validation.gold import CODER
from evenhand.audit import Audit
from evenhand.audit.findings import Basis, Finding
from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError
from evenhand.corpus import replacing, write_table
from evenhand.transcript import findings
from evenhand.workflows.annotation.study import Study


def export_for_coding(
    folder: str | os.PathLike[str],
    *,
    sample: int = 200,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    unsure: bool = False,
) -> Path:
    """Write a random sample of a run's texts, in random order and with nothing else, for people to label.

    Args:
        folder: An annotation's.
        sample: How many texts.
        seed: Another gives another sample.
        out: The file, by default `to_code.csv` in the folder. A `.json` file gets tasks for Label Studio.
        unsure: Favour the texts that the panel is unsure of. The probabilities go on the folder's record,
            and `validate` and `compare` weigh the labels by them.
    """
    with Audit(folder) as audit, audit.reading():
        basis, events = Basis.published(audit.transcript), audit.transcript.last()[0]
        study = Study.published(audit.transcript)[0]
    path = Path(out or Path(folder, "to_code.csv"))
    if sample < 1:
        raise UsageError("Use a --sample of 1 or more.")
    if path.exists():
        raise UsageError(
            f"{path} exists, and may hold labels; pass it as --gold, or give --out another name."
        )
    items = sorted(
        {item for item in study.corpus.items if item is not None and not np.isnan(study.measured[0][item])}
    )
    if unsure:
        items, probabilities = _draw_unsure(study, items, sample, seed)
        methods = (
            f"We drew {len(items):,} texts for people to label, with higher probability where the panel was "
            f"unsure (seed {seed})."
        )
        finding = findings.RecordedFinding(
            kind=draws.KIND,
            name=f"{draws.KIND} {len(items)} {seed}",
            basis=basis,
            options={"sample": sample, "seed": seed},
            inputs={"items": items, "probabilities": probabilities},
            shown=Finding(methods=methods, tables=[]).model_dump(),
            events=events,
        )
        # Not `record_finding`, which goes on in a read-only folder: without its record this sample misleads.
        findings.append(audit.folder, finding)
    else:
        # Not the stream of `annotate --sample`, or a prompt tuned on a pilot would be validated on it.
        Random(f"validate {seed}").shuffle(items)
    _write(path, study, items[:sample])
    return path


def _draw_unsure(study: Study, scored: list[int], size: int, seed: int) -> tuple[list[int], list[float]]:
    """The texts that were drawn, and every text's probability."""
    chances = study.scores.chances[scored]
    if np.isnan(chances).all():
        raise UsageError("This run gives no chance of being above a cut, which --unsure needs; leave it out.")
    probabilities = np.zeros(len(study.corpus.texts))
    probabilities[scored] = draws.probabilities_for(np.nan_to_num(chances, nan=0.5), size)
    rounded = [float(f"{probability:.6g}") for probability in probabilities]
    # Draws that differ in anything must be independent, or they could not be joined.
    rng = np.random.default_rng(Random(encode(["validate", seed, rounded])).getrandbits(64))
    return [scored[place] for place in draws.draw(probabilities[scored], rng)], rounded


def _write(path: Path, study: Study, items: list[int]) -> None:
    corpus = study.corpus
    names = ["text", *corpus.beside]
    columns = [corpus.by_item(name) for name in (corpus.text_column, *corpus.beside)]
    rows = [[column[item] for column in columns] for item in items]
    if path.suffix.lower() == ".json":
        with replacing(path) as stream:
            json.dump([{"data": dict(zip(names, row, strict=True))} for row in rows], stream, indent=1)
    else:
        write_table(path, [*names, f"{CODER}1", f"{CODER}2"], ([*row, "", ""] for row in rows))
