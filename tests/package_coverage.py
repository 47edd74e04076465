"""Prints each package's branch coverage from coverage.py's JSON report, and fails if one is too low."""

import json
import sys
from collections import Counter
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

LEAST_PERCENT = 85


def totals_by_package(report):
    totals = {}
    for name, file in report["files"].items():
        parts = Path(name).parts
        package = parts[1] if len(parts) > 2 else "(top level)"
        counts = {
            key: value for key, value in file["summary"].items() if key.startswith(("num_", "covered_"))
        }
        totals.setdefault(package, Counter()).update(counts)
    return totals


def percent(covered, total):
    return 100 * covered / total if total else 100.0


def main(path):
    table = Table("Package", Column("Lines", justify="right"), Column("Branches", justify="right"), box=None)
    too_low = []
    for package, counts in sorted(totals_by_package(json.loads(Path(path).read_text())).items()):
        lines = percent(counts["covered_lines"], counts["num_statements"])
        branches = percent(counts["covered_branches"], counts["num_branches"])
        table.add_row(package, f"{lines:.1f}%", f"{branches:.1f}%")
        if min(lines, branches) < LEAST_PERCENT:
            too_low.append(package)
    Console().print(table)
    if too_low:
        sys.exit(f"Under {LEAST_PERCENT}%: {', '.join(too_low)}. `coverage report -m` lists what is missed.")


if __name__ == "__main__":
    main(sys.argv[1])
