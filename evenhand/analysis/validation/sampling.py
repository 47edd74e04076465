"""Drawing a blind sample of a run's texts for people to label."""

import json
import os
from pathlib import Path
from random import Random

import numpy as np

from evenhand.analysis.scores import Scores
from evenhand.analysis.validation import draws
from evenhand.audit import Audit
from evenhand.audit.findings import Basis, Finding
from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError
from evenhand.corpus import replacing, write_table
from evenhand.corpus.coders import CODER
from evenhand.corpus.label_studio import labelling_config
from evenhand.transcript import findings


def export_for_coding(
    folder: str | os.PathLike[str],
    *,
    sample: int = 200,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    unsure: bool = False,
    column: str | None = None,
) -> Path:
    """Write a random sample of a run's texts, in random order and with nothing else, for people to label.

    Args:
        folder: A run's.
        sample: How many texts.
        seed: Another gives another sample.
        out: The file, by default `to_code.csv` in the folder. A `.json` file gets tasks for Label Studio.
        unsure: Favour the texts that the panel is unsure of. The probabilities go on the folder's record,
            and `validate` and `compare` weigh the labels by them.
        column: Draw from the texts that have a value in this column of any workflow's results.
    """
    with Audit(folder) as audit, audit.reading():
        basis, events = Basis.published(audit.transcript), audit.transcript.last()[0]
        study = Scores.read(audit, column)
    path = Path(out or Path(folder, "to_code.csv"))
    if sample < 1:
        raise UsageError("Use a --sample of 1 or more.")
    if path.exists():
        raise UsageError(
            f"{path} exists, and may hold labels; pass it as --gold, or give --out another name."
        )
    items = sorted(
        {item for item in study.corpus.items if item is not None and not np.isnan(study.values[item])}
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


def how_to_label(path: Path) -> str:
    """What to do with a sample's file."""
    if path.suffix.lower() != ".json":
        return "Have each coder fill a column with yes or no, or the text's class, then pass it as --gold."
    fields = next((list(task["data"]) for task in json.loads(path.read_text("utf-8"))), [])
    return (
        "Import it into a Label Studio project with this labelling interface, then pass the project's export "
        f"as --gold.\n{labelling_config(fields[1:])}"
    )


def _draw_unsure(study: Scores, scored: list[int], size: int, seed: int) -> tuple[list[int], list[float]]:
    """The texts that were drawn, and every text's probability."""
    chances = np.full(len(scored), np.nan) if study.chances is None else study.chances[scored]
    if np.isnan(chances).all():
        raise UsageError("This run gives no chance of being above a cut, which --unsure needs; leave it out.")
    probabilities = np.zeros(len(study.corpus.texts))
    probabilities[scored] = draws.probabilities_for(np.nan_to_num(chances, nan=0.5), size)
    rounded = [float(f"{probability:.6g}") for probability in probabilities]
    # Draws that differ in anything must be independent, or they could not be joined.
    rng = np.random.default_rng(Random(encode(["validate", seed, rounded])).getrandbits(64))
    return [scored[place] for place in draws.draw(probabilities[scored], rng)], rounded


def _write(path: Path, study: Scores, items: list[int]) -> None:
    corpus = study.corpus
    names = ["text", *corpus.beside]
    columns = [corpus.by_item(name) for name in (corpus.text_column, *corpus.beside)]
    rows = [[column[item] for column in columns] for item in items]
    if path.suffix.lower() == ".json":
        with replacing(path) as stream:
            json.dump([{"data": dict(zip(names, row, strict=True))} for row in rows], stream, indent=1)
    else:
        write_table(path, [*names, f"{CODER}1", f"{CODER}2"], ([*row, "", ""] for row in rows))
