"""`evenhand compare`: groups of texts against each other, corrected by people's labels."""

from evenhand.analysis.comparison.api import compare, labels_needed
from evenhand.analysis.comparison.results import Comparison
from evenhand.analysis.comparison.robustness import Robustness
from evenhand.analysis.comparison.variants import compare_runs

__all__ = ["Comparison", "Robustness", "compare", "compare_runs", "labels_needed"]
