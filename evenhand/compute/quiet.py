"""Silencing Hugging Face's logs and progress bars, which would garble ours."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt


@contextmanager
def quiet(library: str) -> Iterator[None]:
    """Let only errors through from a library that is already imported (importing sets its level)."""
    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    from transformers.utils import logging as bars

    had_bars = bars.is_progress_bar_enabled()
    bars.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        with quiet("transformers"):
            yield
    finally:
        if had_bars:
            bars.enable_progress_bar()  # type: ignore[no-untyped-call]


@contextmanager
def loading(name: str, suggestion: str) -> Iterator[None]:
    """Silence transformers while it loads a model, and put its failures in one sentence."""
    from safetensors import SafetensorError
    from torch import OutOfMemoryError

    try:
        with quiet_transformers():
            yield
    except OutOfMemoryError as error:
        raise UsageError(f"{name} does not fit on the device. Use a smaller model, or the CPU.") from error
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        raise UsageError(f"Could not load {name}: {excerpt(str(error), 200)} {suggestion}") from error
