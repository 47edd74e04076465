"""Models behind an OpenAI-compatible server."""

from evenhand.models.endpoint.model import Endpoint

__all__ = ["Endpoint"]
