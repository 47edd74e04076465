"""A real Ray cluster of one-CPU nodes, on loopback only."""

import os
import secrets
import subprocess
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any, Self

from evenhand.compute.cluster.pool import RAY_SETTINGS, import_ray


class LoopbackCluster:
    """A Ray cluster in a subprocess, since Ray reads its settings once. Join it with `env` and `address`."""

    address: str

    def __init__(self, nodes: int = 2) -> None:
        self._count = nodes
        self.env = os.environ | RAY_SETTINGS | {"RAY_AUTH_TOKEN": secrets.token_hex(16)}
        self.env["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Or Ray swaps loopback for an outside address.
        self.env.pop("OMP_NUM_THREADS", None)  # Ray sets it to each actor's CPUs.

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # Short, since the paths of sockets go under it.
            self.env["RAY_TMPDIR"] = stack.enter_context(
                TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)
            )
            command, pipe = [sys.executable, "-m", __name__, str(self._count)], subprocess.PIPE
            self._process = stack.enter_context(
                subprocess.Popen(command, env=self.env, stdin=pipe, stdout=pipe, text=True)
            )
            self.address = self._read_line()
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def kill_node(self) -> None:
        """Kill the node that started last, without warning."""
        print(file=self._process.stdin, flush=True)
        self._read_line()

    def _read_line(self) -> str:
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line:
            raise RuntimeError("The Ray cluster has stopped; its error is above.")
        return line.strip()


def _run_nodes(count: int) -> None:
    """Run a cluster, killing one node for each line of input and the rest when the input ends."""
    import_ray()
    from ray.cluster_utils import Cluster

    cluster: Any = Cluster()
    options = {"num_cpus": 1, "object_store_memory": 2**29, "include_dashboard": False}
    try:
        nodes = [cluster.add_node(**options) for _ in range(count)]
        print(cluster.address, flush=True)
        for _ in sys.stdin:
            cluster.remove_node(nodes.pop(), allow_graceful=False)
            print("Killed.", flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    _run_nodes(int(sys.argv[1]))
