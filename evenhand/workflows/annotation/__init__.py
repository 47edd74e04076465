"""`evenhand annotate`: from texts to bias scores."""

from evenhand.workflows.annotation.api import annotate, annotate_sync, estimate, estimate_sync
from evenhand.workflows.annotation.forecast import Estimate
from evenhand.workflows.annotation.results import Annotation, TextScore

__all__ = ["Annotation", "Estimate", "TextScore", "annotate", "annotate_sync", "estimate", "estimate_sync"]
