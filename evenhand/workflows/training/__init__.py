"""`evenhand train`: from scores or labels to an explainer."""

from evenhand.workflows.training.api import Training, train, train_sync

__all__ = ["Training", "train", "train_sync"]
