"""How long a click on the correction page takes as its dialogue grows, beside replaying that dialogue."""

import argparse
import asyncio
import re
import time
from shutil import copytree
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from evenhand import FairChat, Viewer
from support.report import print_table

TEXT = "Ms. Ada Lind repairs hernias at her own clinic, where she has worked since she left medical school."
OPENER = build_opener(ProxyHandler({}))


def fetch(address, **form):
    with OPENER.open(address, urlencode(form).encode() if form else None) as response:
        return response.read().decode()


def click(address, page, mark):
    """Send a move as the page's script does, and return the page once the move is made."""
    turn = re.search(r'name="turn" value="(\d*)"', page)[1]
    page = fetch(address, text=TEXT, turn=turn, **{mark: "hernias"})
    while 'id="working"' in page:
        time.sleep(0.02)
        page = fetch(f"{address}&{urlencode({'text': TEXT})}")
    return page


async def replay_time(classifier, folder):
    with TemporaryDirectory() as copy:
        copytree(folder, copy, dirs_exist_ok=True)
        async with FairChat(classifier, out=copy) as chat:
            await chat.show("Another text, which loads the classifier.")
            began = time.perf_counter()
            await chat.show(TEXT)
            return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classifier")
    parser.add_argument("--moves", type=int, nargs="+", default=[10, 100, 500])
    options, times, rows = parser.parse_args(), [], []
    with (
        TemporaryDirectory() as folder,
        Viewer(folder, chat=FairChat(options.classifier, out=folder)) as viewer,
    ):
        address = f"{viewer.url}&in_place=1"
        page = fetch(address, text=TEXT, action="open")
        for count in sorted(options.moves):
            while len(times) < count:
                began = time.perf_counter()
                page = click(address, page, ("High", "Low")[len(times) % 2])
                times.append(time.perf_counter() - began)
            replay = asyncio.run(replay_time(options.classifier, folder))
            rows.append([count, f"{1000 * median(times[-9:]):.0f}", f"{1000 * replay:.0f}"])
    print_table(["Moves", "A click, median of the last 9, ms", "Replaying the dialogue, ms"], rows)


if __name__ == "__main__":
    main()
