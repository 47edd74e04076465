"""`audit methods`: what a paper should say about an annotation, from its transcript and its findings."""

from evenhand.audit.methods.api import write_methods

__all__ = ["write_methods"]
