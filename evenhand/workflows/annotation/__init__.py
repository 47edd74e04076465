"""`evenhand annotate`: from texts to bias scores."""

from evenhand.workflows.annotation.api import annotate, annotate_sync, estimate, estimate_sync
from evenhand.workflows.annotation.summary import Annotation, TextScore

__all__ = ["Annotation", "TextScore", "annotate", "annotate_sync", "estimate", "estimate_sync"]
