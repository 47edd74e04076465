"""Hugging Face models, run in this process. Nothing here imports torch until a model is first called."""

from evenhand.models.local.model import LocalModel

__all__ = ["LocalModel"]
