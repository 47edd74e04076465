"""Scripted models and a fake provider, for our tests and for yours."""

from evenhand.testing import habits
from evenhand.testing.provider import FakeProvider, Fault, Limits
from evenhand.testing.scripted import PlantedOrder, ScriptedModel

__all__ = ["FakeProvider", "Fault", "Limits", "PlantedOrder", "ScriptedModel", "habits"]
