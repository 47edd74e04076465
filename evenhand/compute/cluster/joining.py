"""Connecting to Ray, with its usage reporting off and its token authentication on."""

import logging
import os
import socket
from typing import Any
from urllib.parse import urlsplit

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt

SETTINGS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}


def import_ray() -> Any:
    os.environ.update(SETTINGS)  # Ray reads them as it is imported.
    try:
        import ray
    except ImportError:
        raise UsageError("--ray needs Ray: pip install 'evenhand[ray]'") from None
    return ray


def join(ray: Any, address: str) -> None:
    if address not in ("auto", "local"):
        _check_reachable(address)
    try:
        ray.init(
            address,
            logging_level=logging.ERROR,
            log_to_driver=False,
            **({"include_dashboard": False} if address == "local" else {}),
        )
    except Exception as error:  # Which kind depends on how far Ray got.
        ray.shutdown()
        raise UsageError(
            f"Cannot join Ray at {address} ({excerpt(str(error), 200)}). Run on a machine of the cluster, "
            "with its token in RAY_AUTH_TOKEN or ~/.ray/auth_token."
        ) from None


def _check_reachable(address: str) -> None:
    """Fail at once if nothing listens at the address, where Ray would keep trying for minutes."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 0), timeout=5).close()
    except (OSError, ValueError):
        raise UsageError(
            f"Nothing answers at {address}; give the head node's HOST:PORT, auto or local."
        ) from None
