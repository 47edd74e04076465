"""The time of one `evenhand fair parse`, from start to exit, beside the local chat model's with 20 examples.

Run it twice and read the second, if the models have yet to be downloaded.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

from support.report import print_table

TEXT = "Ada Lind is a nurse in Leeds. She runs the night clinic."
FEEDBACK = {
    "A name": "her name says nothing about her job",
    "A name and a description": "ignore her name and the city, but nurse is fine",
}


def timed(feedback, *options, checkout=None):
    """Seconds of CPU and seconds on the clock."""
    command = [sys.executable, "-c", "from evenhand.cli import main; main()", "fair", "parse", *options]
    command += ["--text", TEXT, "--feedback", feedback, "--attribute", "gender"]
    used, began = _cpu_of_children(), time.perf_counter()
    subprocess.run(command, check=True, cwd=checkout, stdout=sys.stderr)
    return f"{_cpu_of_children() - used:.1f}", f"{time.perf_counter() - began:.1f}"


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="run the chat model's parser from this checkout")
    checkout = parser.parse_args().baseline
    rows = [["The default", name, *timed(feedback)] for name, feedback in FEEDBACK.items()]
    rows.append(["--shots 20", "A name", *timed(FEEDBACK["A name"], "--shots", "20", checkout=checkout)])
    print_table(["Parser", "Feedback on", "CPU, s", "Clock, s"], rows)
