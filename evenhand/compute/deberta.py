"""Speeding up DeBERTa on short texts, with no change to its results."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def only_distances_within(network: Any, length: int) -> Iterator[None]:
    """Hide the relative positions that no two of `length` tokens can be at. Other models are left alone.

    DeBERTa projects all 512 positions in every layer, and attends to all of them from every token, though
    a sentence uses a fifth of them.
    """
    encoder = network.base_model.encoder if network.config.model_type == "deberta-v2" else None
    layers = [layer.attention.self for layer in encoder.layer] if encoder else []
    span = getattr(layers[0], "pos_ebd_size", 0) if layers else 0
    if encoder is None or length >= span:
        yield
        return
    nearby = encoder.get_rel_embedding()[span - length : span + length]
    encoder.get_rel_embedding = lambda: nearby
    for layer in layers:
        layer.pos_ebd_size = length
    try:
        yield
    finally:
        del encoder.get_rel_embedding
        for layer in layers:
            layer.pos_ebd_size = span
