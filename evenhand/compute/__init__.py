"""Where torch work runs. Importing this package does not import torch."""

from evenhand.compute.batcher import Batcher
from evenhand.compute.devices import choose_device, free_memory
from evenhand.compute.worker import WORKER

__all__ = ["WORKER", "Batcher", "choose_device", "free_memory"]
