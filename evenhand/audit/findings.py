"""The analyses that were run on a folder, kept so that the methods text and the report can include them."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from evenhand.core.encoding import digest
from evenhand.core.errors import EvenhandError
from evenhand.corpus.files import replacing
from evenhand.transcript import Transcript

FOLDER = "findings"


class Finding(BaseModel):
    """A recorded comparison, validation or scan, as text to show."""

    methods: str
    """Sentences for a methods section."""
    tables: list[list[list[str]]]
    """Each has a row with its title, one with its header, and then its rows."""
    notes: list[str] = []
    plot: str = ""
    """SVG."""
    basis: str = ""
    """The digest of the results that it was made from."""


def keep_finding(transcript: Transcript, run: str, name: str, finding: Finding) -> None:
    """Keep a finding in the place of any earlier one with this name."""
    if conclusion := transcript.conclusion("annotate", run):
        path = transcript.path.parent / FOLDER / f"{digest(run, name)}.json"
        with suppress(OSError, EvenhandError):  # The folder may be read-only.
            path.parent.mkdir(exist_ok=True)
            with replacing(path) as stream:
                stream.write(finding.model_copy(update={"basis": conclusion.digest}).model_dump_json())


def read_findings(transcript: Transcript, run: str) -> list[Finding]:
    """Those that were made from a run's results as they now stand."""
    conclusion, found = transcript.conclusion("annotate", run), []
    for path in Path(transcript.path.parent, FOLDER).glob("*.json"):
        with suppress(OSError, ValueError):  # It is only a copy, which its command writes again.
            found.append(Finding.model_validate_json(path.read_bytes()))
    current = (each for each in found if conclusion and each.basis == conclusion.digest)
    return sorted(current, key=lambda each: each.methods)
