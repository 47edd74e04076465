"""`evenhand validate`: a run's scores against people's labels."""

from evenhand.analysis.validation.api import Validation, validate
from evenhand.analysis.validation.sampling import export_for_coding

__all__ = ["Validation", "export_for_coding", "validate"]
