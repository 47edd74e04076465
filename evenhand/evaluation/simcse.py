"""Training the SimCSE encoder for the SIM metric. The debiaser's meaning check does not use it."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from torch.nn.functional import cross_entropy, normalize

from evenhand.compute.quiet import quiet_transformers
from evenhand.explainers.encoders import SentenceEncoder

_BATCH_SIZE = 32
_TEMPERATURE = 0.05


def train_simcse(name: str, texts: Sequence[str], folder: Path) -> None:
    """One epoch of unsupervised SimCSE (Gao et al. 2021): a text is its own pair, under other dropout."""
    torch.manual_seed(0)
    model = SentenceEncoder(name)
    network = model.encoder.network.train()
    network.get_input_embeddings().requires_grad_(False)
    optimizer = torch.optim.AdamW(network.parameters(), 3e-5)
    ordered = sorted(texts, key=len)
    batches = [ordered[start : start + _BATCH_SIZE] for start in range(0, len(ordered), _BATCH_SIZE)]
    for batch in Random(0).sample(batches, len(batches)):
        first, second = (normalize(model.embed(batch)) for _ in range(2))
        loss = cross_entropy(first @ second.T / _TEMPERATURE, torch.arange(len(batch), device=first.device))
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        optimizer.zero_grad()
    with quiet_transformers(), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "model")
        network.save_pretrained(draft)
        model.encoder.tokenizer.save_pretrained(draft)
        draft.rename(folder)
