"""`evenhand audit publish`: a copy of a run's record that can be deposited in a data repository."""

from evenhand.audit.publishing.api import publish
from evenhand.audit.publishing.readme import Archive

__all__ = ["Archive", "publish"]
