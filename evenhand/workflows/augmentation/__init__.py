"""`evenhand augment`: variants of each text that differ only in who is mentioned."""

from evenhand.workflows.augmentation.api import augment, augment_sync
from evenhand.workflows.augmentation.composing import Swap, Variant
from evenhand.workflows.augmentation.outputs import Augmentation

__all__ = ["Augmentation", "Swap", "Variant", "augment", "augment_sync"]
