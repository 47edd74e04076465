"""How a request reaches a model."""

from evenhand.models.endpoint import Endpoint
from evenhand.models.local import LocalModel

__all__ = ["Endpoint", "LocalModel"]
