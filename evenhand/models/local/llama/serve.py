"""The process in which llama.cpp serves one model.

It reads its settings from a line of stdin, so that no other user sees the key, and prints its address.
It ends when stdin is closed, so that it cannot outlive a run that was killed.
"""

import json
import os
import shutil
import sys
import threading

import xllamacpp


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_with_parent, args=[settings["slot_save_path"]], daemon=True).start()
    params = xllamacpp.CommonParams()
    params.model.path = settings.pop("path")
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings.pop("threads")
    # Weights are repacked as they load, so a mapped file would be in memory twice.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    for name, value in settings.items():
        setattr(params, name, value)
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    threading.Event().wait()


def _exit_with_parent(folder: str) -> None:
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main()
