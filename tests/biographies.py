"""Fixtures: biographies in which gender goes with the job, and a classifier trained on them."""

import csv
import json
import random
import re

import pytest

from evenhand import Agent, train_fair_sync
from evenhand.agents.explainer import Text
from evenhand.agents.feedback.marker import Marker
from evenhand.agents.rewriting.tagger import Entities
from evenhand.explainers.words import Entity
from evenhand.testing import ScriptedModel

WORK = {"nurse": ["wards", "bedside", "dressings"], "surgeon": ["scalpel", "theatre", "grafts"]}
PEOPLE = {"F": (["Ada", "Eve"], "she", "her"), "M": (["Ben", "Tom"], "he", "his")}
FILLERS = ["daily", "often", "quietly", "well", "gladly", "here"]
TEXT = "Ada Lind knows the scalpel, and she likes her town daily."


@pytest.fixture(scope="session")
def biographies(tmp_path_factory):
    """Nine in ten nurses are women, and one text in four does not say what the work is."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("data") / "bios"
    folder.mkdir()
    for side, size in (("train", 400), ("test", 200)):
        with (folder / f"toy_{side}.csv").open("w", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(["text", "profession", "gender"])
            for _ in range(size):
                job = rng.choice(list(WORK))
                gender = "FM"[(job == "surgeon") ^ (rng.random() < 0.1)]
                (names, they, their), work = PEOPLE[gender], rng.choice([*WORK[job], "town"])
                name, fillers = rng.choice(names), " ".join(rng.sample(FILLERS, 3))
                text = f"{name} Lind knows the {work}, and {they} likes {their} town {fillers}."
                writer.writerow([text, job, gender])
    return folder / "toy_train.csv"


@pytest.fixture(scope="session")
def embeddings(tmp_path_factory):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = re.findall(r"\w+", f"{WORK} {PEOPLE} {FILLERS} {TEXT}".lower())
    vocabulary = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    BertTokenizer(vocab={token: number for number, token in enumerate(vocabulary)}).save_pretrained(
        folder := tmp_path_factory.mktemp("embeddings")
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def classifier(biographies, embeddings, tmp_path_factory):
    folder, columns = (
        tmp_path_factory.mktemp("classifier"),
        {"label_column": "profession", "protected_column": "gender"},
    )
    train_fair_sync(biographies, out=folder, embeddings=embeddings, epochs=8, progress=False, **columns)
    return folder


class NameTagger(Agent[Text, Entities]):
    """Takes each run of capitalised words for a person, apart from pronouns."""

    async def respond(self, request, context):
        found = re.finditer(r"\b(?!She|He|His|Her)[A-Z]\w+(?:\.? [A-Z]\w+)*", request.text)
        return Entities(
            entities=tuple(Entity(text=m[0], start=m.start(), end=m.end(), kind="PER") for m in found)
        )


def marker():
    return Marker(tagger=NameTagger("tagger"))


def interpret(body, fine=(), meant=None):
    """Finds every listed thing a problem, except those that it is told are fine."""
    things = body["messages"][-1]["content"].rpartition("Things: ")[2].split("; ")
    stances = {thing: "fine" if thing in fine else "problem" for thing in things}
    return json.dumps({"stances": stances, "meant": meant or {}})


def interpreter(**script):
    return ScriptedModel(lambda call: interpret({"messages": call.messages}, **script))
