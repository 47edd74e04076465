"""A run's transcript as data frames. Run it as `python audit_with_pandas.py RUN_FOLDER`."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd

folder = Path(sys.argv[1]).resolve()
with closing(sqlite3.connect(f"{(folder / 'transcript.sqlite').as_uri()}?mode=ro", uri=True)) as transcript:
    calls = pd.read_sql("SELECT * FROM calls WHERE status = 'done'", transcript)
    votes = pd.read_sql(
        "SELECT conversation, sender, payload ->> 'most' AS most FROM messages WHERE type = 'Vote'",
        transcript,
    )

print(
    calls.groupby("agent").agg(
        calls=("seq", "size"), tokens=("input_tokens", "sum"), seconds=("latency", "median")
    )
)
print("\nWhich letter each referee picks as most biased:")
print(pd.crosstab(votes["sender"], votes["most"], normalize="index").round(2))
split = votes.groupby("conversation")["most"].nunique().gt(1)
print(f"\nThe referees differed in {split.sum()} of {len(split)} conversations.")
