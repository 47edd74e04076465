"""`evenhand audit`: reading a run that someone else made."""

from evenhand.audit.api import Audit, Hit

__all__ = ["Audit", "Hit"]
