"""`evenhand audit`: reading a run that someone else made."""

from evenhand.workflows.auditing.api import Audit, Hit

__all__ = ["Audit", "Hit"]
