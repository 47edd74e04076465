"""What an archive says about itself."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel


class Omissions(BaseModel):
    """What was left out. It is the body of the archive's last event."""

    source_digest: str
    source_events: int
    texts: int
    withheld: int
    """Distinct texts, including the next two counts."""
    near_duplicates: int
    only_in_earlier_runs: int
    conversations: int
    """Those that lost their free text."""
    columns_kept: list[str]
    columns_dropped: int
    reviewers: int
    findings_left_out: int

    def sentences(self) -> list[str]:
        lines = [f"Texts withheld: {self.withheld:,} of {self.texts:,}."]
        if self.near_duplicates:
            lines.append(f"Of those, withheld as near-duplicates of a listed text: {self.near_duplicates:,}.")
        if self.only_in_earlier_runs:
            lines.append(f"Of those, held only by an earlier run: {self.only_in_earlier_runs:,}.")
        if self.conversations:
            lines.append(
                f"Conversations that keep their picks and numbers, but no prompt, reason, raw reply or "
                f"error: {self.conversations:,}."
            )
        lines.append(f"Input columns left out: {self.columns_dropped:,}.")
        if self.reviewers:
            lines.append(f"Reviewers whose names are pseudonyms: {self.reviewers:,}.")
        if self.findings_left_out:
            lines.append(f"Comparisons, validations and scans left out: {self.findings_left_out:,}.")
        return lines


@dataclass(frozen=True)
class Archive:
    """A published copy of a run's record."""

    folder: Path
    digest: str
    """Of the archive's own transcript. This is the one to cite."""
    omissions: Omissions
    files: list[str]

    def __str__(self) -> str:
        wrote = f"Wrote {', '.join(self.files)} in {self.folder}."
        return "\n".join([*self.omissions.sentences(), wrote, f"Digest: {self.digest}"])


def readme(digest: str, omissions: Omissions, files: list[str]) -> str:
    listed = "\n".join(f"- `{name}`" for name in files)
    left_out = "\n".join(f"- {line}" for line in omissions.sentences())
    return f"""# The record of an Evenhand run

`transcript.sqlite` holds the run's settings and conversations. The results beside it were rebuilt from it.

{listed}

## Checking it

With Evenhand installed, run these in this folder. They need no model and no network.

```sh
evenhand audit verify . --expect {digest}
evenhand audit replay .
```

`evenhand audit list .` and `evenhand serve .` show the conversations. The run cannot be resumed from here.

## What was left out

{left_out}
- Local paths and private addresses are replaced, ids are new, and times are cut to the second.

This transcript is a copy with a hash chain of its own. The authors' original has {omissions.source_events:,}
events and the digest `{omissions.source_digest}`.
Only someone who holds the original can check the copy against it.
"""
