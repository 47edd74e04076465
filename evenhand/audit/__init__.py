"""`evenhand audit`: reading a run that someone else made."""

from evenhand.audit.api import Audit, Hit
from evenhand.audit.checks import Observation

__all__ = ["Audit", "Hit", "Observation"]
