"""`evenhand compare`: groups of texts against each other, corrected by people's labels."""

from evenhand.analysis.comparison.api import compare, labels_needed
from evenhand.analysis.comparison.results import Comparison

__all__ = ["Comparison", "compare", "labels_needed"]
