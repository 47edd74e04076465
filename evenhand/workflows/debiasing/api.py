"""The debiasing workflow, from end to end."""

import os
from collections.abc import Iterable
from typing import Unpack

from evenhand.agents.explainer import AnyExplainer
from evenhand.agents.kinds import read_kind
from evenhand.agents.reader import Passage
from evenhand.core.errors import RunStopped
from evenhand.corpus import Corpus
from evenhand.protocols.engine import Engine
from evenhand.protocols.rewriting import Debiased
from evenhand.workflows.blocking import blocking
from evenhand.workflows.debiasing.options import Options, make_protocol
from evenhand.workflows.debiasing.results import DEBIASED, Debiasing, by_row, left_as_it_was, write_rewrites
from evenhand.workflows.folders import make_way_for, run_folder
from evenhand.workflows.inputs import corpus_settings, note_corpus
from evenhand.workflows.progress import meter
from evenhand.workflows.seats import describe_seat


async def debias(
    source: str | os.PathLike[str] | Iterable[str],
    bias: str,
    explainer: AnyExplainer | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    max_cost: float | None = None,
    max_calls: int | None = None,
    retry_refused: bool = False,
    progress: bool = True,
    **options: Unpack[Options],
) -> Debiasing:
    """Rewrite the biased sentences in neutral words, and keep the rest as it is. Calling it again resumes it.

    Args:
        source: The path of a file, or the texts themselves.
        bias: "political", "gender", "race", "religion", or a description in your own words.
        explainer: An `Explainer`, or the folder of one. Only the "bare" method needs none.
        out: The folder for the results and the transcript. By default, `runs/` and the file's name.
        text_column: The column of texts, if it is not obvious.
        id_column: The column of ids.
        max_cost: US dollars that the folder's calls may cost in all, earlier ones included.
        max_calls: Likewise, for the number of calls to endpoints.
        retry_refused: Ask again where a model refused.
        progress: Show a progress bar on stderr.
        **options: The method and the agents; see `Options`.
    """
    bias = read_kind(bias)
    corpus = Corpus.load(source, text_column=text_column, id_column=id_column)
    protocol, agents = make_protocol(explainer, options)
    settings = {
        "workflow": "debias",
        **corpus_settings(corpus),
        "bias": bias,
        **{name: options.get(name) for name in ("method", "words", "tries")},
        "agents": [await describe_seat(agent) for agent in agents],
    }
    folder = run_folder(source, out)
    results: dict[str, Debiased] = {}
    outcomes = []
    last_error = stopped = None
    async with Engine(
        folder, settings=settings, max_cost=max_cost, max_calls=max_calls, retry_refused=retry_refused
    ) as engine:
        await note_corpus(engine, corpus)
        passages = (Passage(bias=bias, text=text) for text in corpus.texts)
        try:
            with meter("Rewriting", len(corpus.texts), shown=progress) as bar:
                async for outcome in engine.map(protocol, passages, stage="rewrite"):
                    text = outcome.item.text
                    outcomes.append(outcome.seq)
                    results[text] = outcome.result or left_as_it_was(text, outcome.status)
                    if failed := results[text].status == "failed":
                        last_error = str(outcome.error or "An agent has yet to answer.")
                    bar.count(failed=failed)
        except RunStopped as stop:
            stopped = str(stop)
        rows = by_row(corpus, results)
        make_way_for(engine, "debias")
        write_rewrites(folder, corpus, rows)
        engine.conclude("debias", {"outcomes": sorted(outcomes)})
        return Debiasing(rows, engine.spending(), last_error, stopped, [folder / DEBIASED])


debias_sync = blocking(debias)
