import re

import pytest

from evenhand import Agent, Text, augment_sync
from evenhand.agents.rewriting.tagger import Entities
from evenhand.agents.swapping.extractor import KeywordExtractor
from evenhand.agents.swapping.taxonomy import Taxonomy
from evenhand.explainers.words import Entity

NAMES = {
    "PER": r"Mary Jones|Jones|Mary|(?:Donald |Melania )?Trump|Zorblat Quux|Christian Bale",
    "ORG": r"Black People United|Republican National Committee",
}


class Roll(Agent[Text, Entities]):
    async def respond(self, request, context):
        found = [(kind, m) for kind, names in NAMES.items() for m in re.finditer(names, request.text)]
        return Entities(
            entities=[Entity(text=m[0], start=m.start(), end=m.end(), kind=kind) for kind, m in found]
        )


@pytest.fixture
def run(tmp_path):
    def run(source, **options):
        extractor = KeywordExtractor(Taxonomy.load(options.get("taxonomy")), tagger=Roll("tagger"))
        return augment_sync(
            source, **{"extractor": extractor, "out": tmp_path / "out", "progress": False} | options
        )

    return run
