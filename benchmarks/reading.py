"""Local reading through the engine, beside a plain `transformers` loop over one text at a time."""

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
    writes = transformers.AutoConfig.from_pretrained(name).model_type == "t5"
    kind = transformers.AutoModelForSeq2SeqLM if writes else transformers.AutoModelForSequenceClassification
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(name),
        kind.from_pretrained(name, dtype=torch.float32),
    )

    @torch.inference_mode()
    def read(passage: Passage) -> float:
        total = 0.0
        for wording in reader.wordings:
            call = wording.call(passage)
            prompt = call.messages[0]["content"]
            if writes:
                start = torch.zeros(1, 1, dtype=torch.long)
                logits = model(**tokenizer(prompt, return_tensors="pt"), decoder_input_ids=start).logits[0, 0]
                yes, no = (tokenizer(answer).input_ids[0] for answer in call.answers)
            else:
                logits = model(**tokenizer(prompt, call.answers[0], return_tensors="pt")).logits[0]
                labels = model.config.label2id
                yes, no = labels["entailment"], labels.get("contradiction", labels.get("not_entailment"))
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
    parser.add_argument("--preset", default="quick")
    options = parser.parse_args()

    # By length, so that the plain loop's share is as long as the whole, on average.
    sample = Random(0).sample(list(babe(options.data, "train").items()), options.texts)
    labelled = dict(sorted(sample, key=lambda pair: len(pair[0])))
    share = slice(options.every // 2, None, options.every)
    passages, labels = (
        [Passage(bias="political", text=text) for text in labelled],
        np.array([*labelled.values()]),
    )
    ranks, seconds = {}, {}
    for referee in local_panel("political", options.preset).readers:
        plain, plain_time = plain_loop(referee.reader, passages[share])
        ours, our_time = asyncio.run(through_engine(referee.reader, passages))
        ranks[referee.name] = np.array([percentiles(np.array(scores)) for scores in (plain, ours[share])])
        seconds[referee.name] = np.array([plain_time / len(plain), our_time / len(ours)])
    ranks["panel"], seconds["panel"] = sum(ranks.values()), sum(seconds.values())

    rows: list[list[Cell]] = [
        [
            name,
            *(round(1000 * s) for s in taken),
            f"{taken[0] / taken[1]:.2f}x",
            *(auc(labels[share], r) for r in ranks[name]),
        ]
        for name, taken in seconds.items()
    ]
    columns = ["Reader", "Plain, ms a text", "Evenhand, ms", "Speed-up", "Plain AUC", "Evenhand AUC"]
    print(Results(f"{len(labels)} BABE training sentences", columns, rows))


if __name__ == "__main__":
    main()
