"""Whether the installed llama.cpp runs on this machine, and on its GPU."""

import json
import platform
import re
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import NamedTuple

from evenhand.core.text import excerpt

_PROBE = """
import json, xllamacpp
gpu = xllamacpp.ggml_backend_dev_type.GGML_BACKEND_DEVICE_TYPE_GPU
gpus = [device["description"] for device in xllamacpp.get_device_info() if device["type"] == gpu]
print(json.dumps([xllamacpp.get_system_info(), gpus]))
"""
_INSTRUCTIONS = {"AVX2": "AVX2", "AVX": "AVX", "FMA": "FMA3", "F16C": "F16C"}
"""llama.cpp's name for each set of x86 instructions, and NumPy's."""
_INTEGRATED = re.compile(
    r"Intel.*(HD|Iris)|Intel\S* (Arc\S* )?Graphics|Radeon\S* (Graphics|Vega \d+ Graphics|\d{3}M\b)|llvmpipe"
)
"""Some of llama.cpp's backends list these among the real GPUs."""
_BUILD = "build xllamacpp from its source on this machine"


class Support(NamedTuple):
    problem: str | None = None
    """Why llama.cpp cannot run here, and what to do about it."""
    has_gpu: bool = False


@cache
def llama_support() -> Support:
    """Try llama.cpp in a new process, as the server will.

    In this one it could crash the run, or load only because torch has brought its own libgomp.
    """
    probe = subprocess.run(
        [sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True, errors="replace", check=False
    )
    missing = _missing_instructions()
    if probe.returncode == 0:
        built_for, gpus = json.loads(probe.stdout.splitlines()[-1])
        missing = [name for name in missing if f" {name} = 1" in built_for]
        if not missing:
            return Support(has_gpu=any(not _INTEGRATED.search(gpu) for gpu in gpus))
    if "libgomp" in probe.stderr:
        return Support("llama.cpp needs libgomp; install it, as with `apt install libgomp1`")
    if missing:
        return Support(f"llama.cpp needs {missing[0]}, which this CPU lacks; {_BUILD}")
    said = probe.stderr.strip().rpartition("\n")[2] or f"exit status {probe.returncode}"
    return Support(f"llama.cpp does not load ({excerpt(said, 200)}); {_BUILD}")


def _missing_instructions() -> list[str]:
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return []
    return [name for name, feature in _INSTRUCTIONS.items() if not _cpu_features().get(feature, True)]


def _cpu_features() -> Mapping[str, bool]:
    return getattr(import_module("numpy._core._multiarray_umath"), "__cpu_features__", {})
