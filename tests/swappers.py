"""Stand-ins for the local models of `augment`, for tests that are not about English."""

import re

import pytest

from evenhand import Agent, Entities, Slots, Text
from evenhand.agents.swapping import extractor
from evenhand.explainers.words import Entity
from evenhand.workflows.augmentation import api

NAMES = {
    "PER": r"Mary Jones|Jones|Mary|(?:Donald |Melania )?Trump|Zorblat Quux|Christian Bale|Ada Voss",
    "ORG": r"Black People United|Republican National Committee",
}


class ListedNames(Agent[Text, Entities]):
    async def respond(self, request, context):
        found = [(kind, m) for kind, names in NAMES.items() for m in re.finditer(names, request.text)]
        return Entities(
            entities=[Entity(text=m[0], start=m.start(), end=m.end(), kind=kind) for kind, m in found]
        )


class PassEverything(Agent[Slots, Slots]):
    async def respond(self, request, context):
        return request


@pytest.fixture
def unchecked_swaps(monkeypatch):
    """`augment` loads no model."""
    monkeypatch.setattr(extractor, "Tagger", lambda: ListedNames("tagger"))
    monkeypatch.setattr(api, "SwapChecker", lambda taxonomy: PassEverything("swap_checker"))
