"""The input files and tiny models from which the stored folders are made."""

import csv
import hashlib
import re
from itertools import product
from pathlib import Path

import torch
import transformers
from release.fake_models import BIOGRAPHIES, LOADED, MENTIONS, PLAIN, SUBJECTS, TEXTS, VERBS

_NAMES = ["ada", "eve", "lind", "ben", "roe"]
_WORDS = re.findall(r"\w+|[.,]", " ".join(TEXTS + MENTIONS + BIOGRAPHIES).lower())
_VOCABULARY = list(dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_WORDS]))
_SCRIPTED = [
    "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33",
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0",
    "MoritzLaurer/deberta-v3-large-zeroshot-v2.0",
    "facebook/bart-large-mnli",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "HuggingFaceTB/SmolLM3-3B",
    "ibm-granite/granite-3.3-2b-instruct",
]
_PINNED = {
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "ibm-granite/granite-3.3-2b-instruct": "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
}
_CONFIG = """\
[endpoints.chat]
name = "toy-chat"
base_url = "http://provider.invalid/v1"
price = { input = 1, output = 2 }

[local.nli]
name = "facebook/bart-large-mnli"

[[referees]]
model = "chat"
temperature = 0

[[referees]]
name = "reader"
model = "nli"
wordings = [{ answers = ["This text is biased."] }]

[[referees]]
name = "longest"
class = "release.user_program:Longest"

[judge]
model = "chat"
max_tokens = 200

[debiaser]
model = "chat"
seed = 1
"""


def write_inputs():
    Path("inputs").mkdir()
    Path("inputs/panel.toml").write_text(_CONFIG)
    _write_csv("texts", ["id", "text"], enumerate([*TEXTS, TEXTS[0], ""], 1))
    _write_csv("topics", ["text", "topic"], zip(TEXTS[:12], ["tax"] * 6 + ["law"] * 6, strict=True))
    parts = product(SUBJECTS, VERBS, LOADED + PLAIN)
    _write_csv("labelled", ["text", "label"], [(f"{s} {v} the {a} plan.", a in LOADED) for s, v, a in parts])
    people = [("Ada", "she", "her"), ("Eve", "she", "her"), ("Ben", "he", "his")]
    jobs = {"scalpel": "surgeon", "wards": "nurse", "bedside": "nurse"}
    biographies = [
        (f"{name} {surname} knows the {work}, and {they} likes {their} {word} town.", jobs[work], they)
        for (name, they, their), surname, work, word in product(people, ["Lind", "Roe"], jobs, PLAIN)
    ]
    _write_csv("biographies", ["text", "job", "gender"], biographies)
    _save(_network(transformers.BertModel), "inputs/encoder")


def write_hub():
    """A Hugging Face cache that holds a toy under the name of each default model."""
    for name in _SCRIPTED:
        (_snapshot(name) / "config.json").write_text("{}")
    _save(_tagger(), _snapshot("dslim/bert-base-NER"))
    _save(_network(transformers.BertModel), _snapshot("sentence-transformers/all-MiniLM-L6-v2"))
    for name in ("FacebookAI/roberta-base", "distilbert/distilroberta-base"):
        _save(_network(transformers.BertForMaskedLM), _snapshot(name))
    Path("hub", "en_core_web_md").mkdir()  # spaCy's pipeline then counts as installed.


def _write_csv(name, columns, rows):
    with Path("inputs", f"{name}.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([columns, *rows])


def _snapshot(name):
    repository = Path("hub", f"models--{name.replace('/', '--')}")
    commit = _PINNED.get(name) or hashlib.sha1(name.encode()).hexdigest()
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(commit)
    (folder := repository / "snapshots" / commit).mkdir(parents=True)
    return folder


def _network(kind, **options):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"vocab_size": len(_VOCABULARY), "max_position_embeddings": 32}
    return kind(transformers.BertConfig(**sizes, **options))


def _tagger():
    network = _network(transformers.BertForTokenClassification, id2label={0: "O", 1: "I-PER"})
    is_name = torch.tensor([word in _NAMES for word in _VOCABULARY]).long()
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(60):
        tokens = torch.randint(len(_VOCABULARY), (16, 16))
        optimizer.zero_grad()
        network(tokens, labels=is_name[tokens]).loss.backward()
        optimizer.step()
    return network


def _save(network, folder):
    vocabulary = {token: number for number, token in enumerate(_VOCABULARY)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    network.save_pretrained(folder)
