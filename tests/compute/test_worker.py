import signal
import subprocess
import sys

import pytest

ENDLESS_BATCH = """
import asyncio, signal, sys, time, torch
from evenhand.compute import WORKER

def multiply():
    time.sleep(1)  # An event loop misses a signal that comes just as it begins to wait.
    print("busy", flush=True)
    while True:
        torch.ones(300, 300) @ torch.ones(300, 300)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    asyncio.run(WORKER.run(multiply))
except KeyboardInterrupt:
    sys.exit(3)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.slow
def test_ctrl_c_in_the_middle_of_a_batch_exits_cleanly():
    command = [sys.executable, "-c", ENDLESS_BATCH]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "busy\n"
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, errors) == (3, "")


SLOW_FINALIZER = """
import threading, time
from evenhand.compute import WORKER

class Weights:
    def __del__(self):
        freeing.set()
        while True:
            time.sleep(0.01)

freeing = threading.Event()
WORKER.submit(lambda: Weights() and None)
freeing.wait()
"""


def test_exiting_while_weights_are_freed_prints_nothing():
    process = subprocess.run(
        [sys.executable, "-c", SLOW_FINALIZER], capture_output=True, text=True, check=True
    )
    assert process.stderr == ""
