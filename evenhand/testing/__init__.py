"""Scripted models and a fake provider, for our tests and for yours."""

from evenhand.testing import habits
from evenhand.testing.limits import Limits
from evenhand.testing.planted import PlantedOrder
from evenhand.testing.provider import FakeProvider, Fault
from evenhand.testing.scripted import ScriptedModel

__all__ = ["FakeProvider", "Fault", "Limits", "PlantedOrder", "ScriptedModel", "habits"]
