"""`evenhand debias`: from biased texts to neutral ones."""

from evenhand.workflows.debiasing.api import debias, debias_sync
from evenhand.workflows.debiasing.outputs import Debiasing, TextRewrite

__all__ = ["Debiasing", "TextRewrite", "debias", "debias_sync"]
