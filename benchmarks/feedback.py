"""How long a correction takes once it is parsed, recorded and all, beside the first reading of the text."""

import argparse
import asyncio
import time
from tempfile import TemporaryDirectory

import numpy as np

from evenhand import FairChat, Instruction, Manner, Move
from evenhand.corpus import Corpus
from support.report import print_table


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classifier")
    parser.add_argument("file")
    parser.add_argument("--texts", type=int, default=100)
    options, times = parser.parse_args(), {}
    warm_up, *texts = Corpus.load(options.file).texts[: options.texts + 1]

    async def timed(name, work):
        began = time.perf_counter()
        result = await work
        times.setdefault(name, []).append(1000 * (time.perf_counter() - began))
        return result

    with TemporaryDirectory() as folder:
        async with FairChat(options.classifier, out=folder) as chat:
            await chat.show(warm_up)
            for text in texts:
                reasons = (await timed("First reading", chat.show(text))).reasons
                marks = tuple(Instruction(target=word, mark="High") for word in reasons.rationale[:3])
                for update in ("heuristic", "gradient"):
                    for constrained in (False, True):
                        move = Move(
                            action="mark",
                            instructions=marks,
                            manner=Manner(update=update, constrained=constrained),
                        )
                        await timed(update + ", constrained" * constrained, chat.play(text, move))
                        await chat.play(text, Move(action="undo"))
    rows = [[name, f"{np.median(each):.0f}", f"{max(each):.0f}"] for name, each in times.items()]
    print_table(["Step", "Median, ms", "Slowest, ms"], rows)


if __name__ == "__main__":
    asyncio.run(main())
