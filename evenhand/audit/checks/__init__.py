"""The checks of `evenhand audit scan`, none of which calls a model."""

from evenhand.audit.checks.builtin import CHECKS, observe
from evenhand.audit.checks.observations import Observation, OwnCheck

__all__ = ["CHECKS", "Observation", "OwnCheck", "observe"]
