"""Choosing the hardware."""

import gc
from typing import TYPE_CHECKING

from evenhand.core.errors import UsageError

if TYPE_CHECKING:
    import torch


def choose_device(name: str | None = None) -> "torch.device":
    """The device named, or else the best there is: CUDA, Apple's MPS, the CPU."""
    import torch

    if name is None:
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:  # Which one depends on how torch was built.
        raise UsageError(
            f"The device {name!r} is not available here. Use 'cpu', or leave it out to get the best there is."
        ) from error


def free_memory() -> None:
    """Hand back the memory of models that are no longer referred to."""
    import torch

    gc.collect()
    torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
