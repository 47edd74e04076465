"""How often "her" becomes the right one of "him" and "his", in sentences that people wrote about men."""

import argparse
import asyncio
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from evenhand import Conversation, Engine, Taxonomy
from evenhand.agents.swapping.checker import CASE_MODEL
from evenhand.agents.swapping.genders import GenderCheck
from evenhand.agents.swapping.grammar import PRONOUN, pronoun_for
from evenhand.agents.swapping.language import GapFiller, NounReader
from evenhand.agents.swapping.spotting import keyword_at
from evenhand.evaluation import datasets
from support.report import print_table


def cases(data: Path) -> Iterator[tuple[str, int, str]]:
    """Each test sentence with its pronouns made female, where "her" now stands, and what was there."""

    def female(part: str) -> str:
        return PRONOUN.sub(lambda found: pronoun_for(found[0], "female") if found["male"] else found[0], part)

    texts = [*datasets.babe(data, "test"), *datasets.fsb(data, "test"), *datasets.wnc(data)]
    for text in (text for text in texts if not re.search(r"\b(she|her)\b", text, re.IGNORECASE)):
        for found in re.finditer(r"\b(him|his(?= \w))\b", text):
            before = female(text[: found.start()])
            yield f"{before}her{female(text[found.end() :])}", len(before), found[0]


async def main(data: Path) -> None:
    check = GenderCheck(Taxonomy.load(), GapFiller("cases", encoder=CASE_MODEL), NounReader())

    async def judge(talk: Conversation, item: tuple[str, int, str]) -> str:
        text, start, right = item
        case = await check.case_of(text, keyword_at(text, start, start + 3, "", "", "", None), talk)
        return "Dropped" if not case else "Right" if pronoun_for("her", "male", case) == right else "Wrong"

    items = list(cases(data))
    with TemporaryDirectory() as folder:
        async with Engine(folder) as engine:
            ours = Counter([outcome.result async for outcome in engine.map(judge, items)])
    baseline = Counter("Right" if right == "his" else "Wrong" for *_, right in items)
    columns = ["Right", "Wrong", "Dropped"]
    rows = {"The swap checker": ours, 'Baseline: always "his"': baseline}
    print_table(
        ["", *columns], [[name, *(counts[each] for each in columns)] for name, counts in rows.items()]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    asyncio.run(main(parser.parse_args().data))
