"""The gaps by outlet leaning on BABE under each of 13 models' published verdicts (Horych et al. 2025)."""

import argparse
import tempfile
from pathlib import Path

from evenhand import (
    Conversation,
    LLMAgent,
    Message,
    Run,
    RunResult,
    Text,
    Workflow,
    compare_runs,
    export_for_coding,
)
from evenhand.corpus import read_table, write_table
from evenhand.testing import ScriptedModel


class Verdict(Message):
    biased: bool


class Rater(LLMAgent[Text, Verdict]):
    instructions = "Decide whether the sentence is biased."

    def prompt(self, request: Text) -> str:
        return request.text


def replay(source, name, verdicts, out):
    rater = Rater("rater", ScriptedModel(lambda call: verdicts[call.messages[-1]["content"]], name=name))

    async def rate(talk: Conversation, text: str) -> Verdict:
        return await talk.ask(rater, Text(text=text))

    class Replay(Workflow[RunResult]):
        name = "verdicts"

        async def stages(self, run: Run) -> RunResult:
            await run.stage("rate", rate, run.corpus.texts)
            return run.publish()

    result = Replay(source, out=out, progress=False).run_sync()
    assert result.complete, result.problem
    return out


def main(data, folder):
    published, babe = read_table(data / "verdicts_test.csv"), read_table(data / "test.csv")
    leanings = dict(zip(babe.column("text"), babe.column("type"), strict=True))
    texts = published.column("text")
    labels = dict(zip(texts, published.column("label_bias"), strict=True))
    rows = [[text, leanings[text]] for text in texts if leanings[text].strip()]
    write_table(folder / "in.csv", ["text", "type"], rows)
    runs = []
    for name in published.columns[2:]:
        verdicts = (Verdict(biased=cell == "1") for cell in published.column(name))
        runs.append(replay(folder / "in.csv", name, dict(zip(texts, verdicts, strict=True)), folder / name))

    def compared(labelled):
        write_table(folder / "gold.csv", ["text", "label"], ([text, labels[text]] for text in labelled))
        return compare_runs(runs, "type", gold=folder / "gold.csv")

    found = compared(read_table(export_for_coding(runs[0], sample=200)).column("text"))
    gaps = [" less ".join(gap) for gap in found.gaps()]

    def row(name, lines, *methods):
        figures = [line.figures[method] for method in methods for line in lines]
        cells = [f"{f.value:.2f} ({f.low:.2f} to {f.high:.2f})" for f in figures]
        print("|", " | ".join([name, *cells, *[""] * (2 * len(gaps) - len(cells))]), "|")

    print(f"{len(rows)} sentences have a leaning.\n")
    print("| Model |", " | ".join([*(f"Alone: {g}" for g in gaps), *(f"Corrected: {g}" for g in gaps)]), "|")
    print("|---" * (2 * len(gaps) + 1) + "|")
    for variant in found.variants:
        row(variant.name, variant.differences, "panel", "corrected")
    row("The 200 labels alone", found.variants[0].differences, "labels")
    row("All the experts' labels", compared(text for text, _ in rows).variants[0].differences, "labels")
    print("", found.verdict("panel"), found.verdict("corrected"), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with BABE's test.csv and verdicts_test.csv.")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().data, Path(scratch))
