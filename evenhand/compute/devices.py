"""Choosing the hardware."""

import ctypes
import gc
import platform
import sys
from contextlib import AbstractContextManager, nullcontext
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


def supports_bfloat16(device: "torch.device") -> bool:
    """Whether to compute in bfloat16. It is slow on CPUs, and float16 overflows in T5 and DeBERTa."""
    import torch

    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def mixed_precision(device: "torch.device") -> AbstractContextManager[object]:
    import torch

    return torch.autocast(device.type, torch.bfloat16) if supports_bfloat16(device) else nullcontext()


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether an error is a lack of memory, judged by its message: only CUDA has an exception for it."""
    return error is not None and ("out of memory" in str(error) or is_out_of_memory(error.__cause__))


def free_memory() -> None:
    """Free the memory of models that are no longer referred to."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # It keeps what was freed, which a model's own process may need.
        ctypes.CDLL(None).malloc_trim(0)
    torch = sys.modules.get("torch")
    if torch is None:
        return
    torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
