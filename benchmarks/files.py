"""How long files at and over the limits take to read or refuse, with the process's memory capped."""

import argparse
import gzip
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from evenhand import UsageError
from evenhand.corpus import limits
from evenhand.corpus.loading import load_corpus
from support.processes import in_fresh_process, peak_mb
from support.report import print_table

_ROW = b"7,The council met on Tuesday to discuss the budget for the coming year and its new library.\n"


def capped(cap: int, path: Path | None) -> tuple[str, float, float] | int:
    """What came of a file, the seconds and the peak megabytes. With no file, the limit on size."""
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    if path is None:
        return limits.max_file_bytes()
    began = time.perf_counter()
    try:
        outcome = f"read {len(load_corpus(path, None, as_is=True).items):,} rows"
    except UsageError as error:
        outcome = "ran out of memory" if "does not fit" in str(error) else "refused"
    return outcome, time.perf_counter() - began, peak_mb()


def write_files(folder: Path, most: int) -> dict[str, Path]:
    import pyarrow
    import xlsxwriter
    from pyarrow import parquet

    files = {
        "Parquet that unpacks to 4 GB": folder / "a.parquet",
        "A stray cell at Z1048576": folder / "a.xlsx",
    }
    repeated = pyarrow.DictionaryArray.from_arrays([0] * 4000, ["a" * 1_000_000])
    parquet.write_table(pyarrow.table({"text": repeated}), folder / "a.parquet", compression="zstd")
    with xlsxwriter.Workbook(folder / "a.xlsx") as book:
        (sheet := book.add_worksheet()).write_column("A1", ["text", "One.", "Two."])
        sheet.write("Z1048576", " ")
    contents = {"gzip that unpacks to 4 GB.txt.gz": gzip.compress(b"a" * 1_000_000) * 4000}
    for side, share in (("below", 0.98), ("above", 1.02)):
        table = b"n,text\n" + _ROW * int(share * most / len(_ROW))
        depth = limits.MAX_DEPTH + (1 if side == "above" else -1)
        contents |= {
            f"CSV just {side} the size limit.csv": table,
            f"gzip just {side} it.csv.gz": gzip.compress(table, 1),
            f"A text just {side} its limit.txt": b"a" * int(share * limits.MAX_CHARACTERS),
            f"Nesting just {side} its limit.jsonl": b'{"text": "a", "x": %s}' % (b"[" * depth + b"]" * depth),
        }
    for name, content in contents.items():
        (path := folder / name).write_bytes(content)
        files[name.partition(".")[0]] = path
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=int, default=1_000_000_000, help="bytes of address space")
    cap = parser.parse_args().cap
    most, rows = in_fresh_process(capped, cap, None), []
    with TemporaryDirectory() as folder:
        for name, path in write_files(Path(folder), most).items():
            outcome, seconds, peak = in_fresh_process(capped, cap, path)
            rows.append([name, outcome, f"{seconds:.1f}", f"{peak:.0f}"])
    print(f"Under a cap of {cap:,} bytes, the limit on size is {most:,}.\n")
    print_table(["File", "Outcome", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
