"""Local reading through the engine, beside a plain `transformers` loop."""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np
import torch
import transformers

from evenhand import Conversation, Engine, Passage, Reader, Reading
from evenhand.analysis.metrics import auc
from evenhand.analysis.tables import Cell, Results
from evenhand.config.presets import local_panel
from evenhand.evaluation.datasets import babe
from evenhand.scaling.ranks import percentiles

WARM_UP = Passage(bias="political", text="This loads the weights, which is not timed.")


def plain_loop(reader: Reader, passages: list[Passage]) -> tuple[list[float], float]:
    name = reader.model.name
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)

    @torch.inference_mode()
    def read(passage: Passage) -> float:
        total = 0.0
        for wording in reader.wordings:
            logits = model(**tokenizer(passage.text, wording.answers[0], return_tensors="pt")).logits[0]
            yes, no = (model.config.label2id[label] for label in ("entailment", "not_entailment"))
            total += float(logits[yes] - logits[no]) * (-1 if wording.reverse else 1)
        return total

    read(WARM_UP)
    began = time.perf_counter()
    return list(map(read, passages)), time.perf_counter() - began


async def through_engine(reader: Reader, passages: list[Passage]) -> tuple[list[float], float]:
    async def read(talk: Conversation, passage: Passage) -> Reading:
        return await talk.ask(reader, passage)

    with tempfile.TemporaryDirectory() as folder:
        async with Engine(folder) as engine:
            [_ async for _ in engine.map(read, [WARM_UP])]
            began = time.perf_counter()
            shuffled = Random(0).sample(passages, len(passages))  # A user's file is not sorted.
            scores = {outcome.item: outcome.result.score async for outcome in engine.map(read, shuffled)}
            return [scores[passage] for passage in passages], time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds babe/train.csv")
    parser.add_argument("--texts", type=int, default=300)
    parser.add_argument(
        "--every", type=int, default=4, help="the plain loop reads only one text in this many"
    )
    options = parser.parse_args()

    # By length, so that the plain loop's share is as long as the whole, on average.
    sample = Random(0).sample(list(babe(options.data, "train").items()), options.texts)
    labelled = dict(sorted(sample, key=lambda pair: len(pair[0])))
    share = slice(options.every // 2, None, options.every)
    passages, labels = (
        [Passage(bias="political", text=text) for text in labelled],
        np.array([*labelled.values()]),
    )
    readers = [referee.reader for referee in local_panel("political").readers]

    def row(name: str, readings: list[tuple[list[float], float]], truth: np.ndarray) -> list[Cell]:
        seconds = sum(taken for _, taken in readings)
        ranks = sum(percentiles(np.array(scores)) for scores, _ in readings)
        return [name, len(truth), round(1000 * seconds / len(truth)), auc(truth, ranks)]

    rows = [
        row("quick", [asyncio.run(through_engine(r, passages)) for r in readers], labels),
        row("quick in a plain loop", [plain_loop(r, passages[share]) for r in readers], labels[share]),
    ]
    print(Results("BABE training sentences", ["Panel", "Texts", "ms a text", "AUC"], rows))


if __name__ == "__main__":
    main()
