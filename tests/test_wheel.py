import os
import subprocess
import sys
from pathlib import Path
from statistics import mean

import pytest


@pytest.mark.models
def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path, rows):
    site = tmp_path / "site"
    for command in (
        ["build", "--wheel", "--no-isolation", "--outdir", tmp_path, Path(__file__).parents[1]],
        ["pip", "install", "--no-deps", "--no-index", "--find-links", tmp_path, "--target", site, "evenhand"],
    ):
        subprocess.run([sys.executable, "-m", *command], check=True, capture_output=True)

    # Refilling spares the tests the chat models, which are 11 GB to download.
    code = "import evenhand.cli; print(evenhand.__file__); evenhand.cli.main()"
    environment = os.environ | {"PYTHONPATH": str(site)}
    demo = subprocess.run(
        [sys.executable, "-c", code, "demo", "--rewriting", "refill"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert demo.returncode == 0, demo.stderr
    assert demo.stdout.startswith(str(site))
    assert "Flagged: " in demo.stdout
    # The checker refuses most refills of such loaded sentences, so some may only have their words named.
    rewritten = rows(tmp_path / "runs" / "demo" / "debiased.csv")
    assert [bool(row["changes"] or row["loaded_words"]) for row in rewritten] == [True] * 3

    scored = rows(tmp_path / "runs" / "demo" / "scores.csv")
    means = {
        kind: mean(float(row["bias_score"]) for row in scored if row["written_as"] == kind)
        for kind in ("biased", "neutral")
    }
    assert means["biased"] > means["neutral"] + 0.5
