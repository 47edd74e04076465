"""`--sample`: a run on a few rows, and what all of them would take."""

from dataclasses import replace
from random import Random

from pydantic import BaseModel

from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.runs.spending import dollars
from evenhand.transcript import Transcript
from evenhand.transcript.reader import CALLS_OF_A_RUN


class Projection(BaseModel):
    texts: int
    """Distinct ones in the whole file."""
    calls: int
    """To endpoints."""
    cost: float | None

    def __str__(self) -> str:
        need = f"about {self.calls:,} calls, cost {dollars(self.cost)}" if self.calls else "no paid call"
        return f"This was a pilot. At its rate, all {self.texts:,} distinct texts take {need}."


def draw_rows(corpus: Corpus, size: int, seed: int) -> tuple[Corpus, list[int]]:
    """Some rows that have text, in their order, and their places. A larger sample includes a smaller."""
    if size < 1:
        raise UsageError("Use a --sample of 1 or more.")
    places = [place for place, item in enumerate(corpus.items) if item is not None]
    Random(seed).shuffle(places)
    places = sorted(places[:size])
    table = replace(
        corpus.table,
        rows=[corpus.table.rows[place] for place in places],
        name=f"the sample of {corpus.table.name}",
    )
    return Corpus.of(table, corpus.text_column, corpus.id_column), places


def project(transcript: Transcript, run: str, texts: int, growth: float) -> Projection:
    """Setting the cut and checking for drift take the same calls however many texts there are."""
    [(calls, cost, unpriced)] = transcript.query(
        f"""SELECT total(times), total(times * cost), total(cost IS NULL) FROM (
            SELECT cost, iif(stage IN ('cut', 'drift'), 1, ?2) AS times
            FROM ({CALLS_OF_A_RUN}) WHERE metered)""",
        run,
        growth,
    )
    return Projection(texts=texts, calls=round(calls), cost=None if unpriced else cost)
