"""Fixtures: a tiny encoder, and an explainer trained from it."""

import itertools

import pytest

from evenhand import train_sync

SUBJECTS = ["the council", "the mayor", "a senator", "the court", "the union", "our governor"]
VERBS = ["passed", "opposed", "delayed", "praised", "reviewed"]
LOADED, PLAIN = ["vile", "absurd", "reckless"], ["new", "annual", "local"]


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Sentences in which one adjective alone decides the label."""
    path = tmp_path_factory.mktemp("labelled") / "labelled.csv"
    parts = itertools.product(SUBJECTS, VERBS, LOADED + PLAIN)
    path.write_text("text,label\n" + "".join(f"{s} {v} the {a} plan.,{a in LOADED}\n" for s, v, a in parts))
    return path


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """An untrained encoder with a window of 32 tokens. It splits "deregulated" in three."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = " ".join([*SUBJECTS, *VERBS, *LOADED, *PLAIN, "plan . der ##egul ##ated [ ] sep"]).split()
    vocabulary = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    folder = tmp_path_factory.mktemp("tiny")
    BertTokenizer(vocab={token: number for number, token in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(vocabulary), max_position_embeddings=32, **sizes)).save_pretrained(
        folder
    )
    return str(folder)


@pytest.fixture(scope="session")
def trained(labelled, tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train_sync(labelled, out=folder, encoder=tiny_bert, epochs=24, learning_rate=3e-3, progress=False)
    return folder
