"""`evenhand validate`: a run's scores against people's labels."""

from evenhand.analysis.validation.api import Validation, export_for_coding, validate

__all__ = ["Validation", "export_for_coding", "validate"]
