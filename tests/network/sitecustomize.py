"""Guards a test's Python subprocesses, which import this at start-up since its folder is on `PYTHONPATH`."""

from network_guard import NetworkGuard

NetworkGuard().install()
