"""The debiasing workflow, from end to end."""

import os
from typing import Unpack

from evenhand.agents.explainer import AnyExplainer
from evenhand.agents.kinds import read_kind
from evenhand.agents.panel.reader import Passage
from evenhand.corpus import Corpus, Format, Source, check_format, convert
from evenhand.protocols.engine import Engine
from evenhand.runs.folders import make_way_for, run_folder
from evenhand.runs.inputs import corpus_settings, note_corpus
from evenhand.runs.seats import describe_seat
from evenhand.runs.stages import run_stage
from evenhand.runs.sync import sync_twin
from evenhand.workflows.debiasing.options import Options, make_protocol
from evenhand.workflows.debiasing.results import DEBIASED, Debiasing, by_row, left_as_it_was, write_rewrites


async def debias(
    source: Source,
    bias: str,
    explainer: AnyExplainer | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    max_cost: float | None = None,
    max_calls: int | None = None,
    retry_refused: bool = False,
    format: Format = "csv",
    progress: bool = True,
    **options: Unpack[Options],
) -> Debiasing:
    """Rewrite the biased sentences in neutral words, and keep the rest as it is. Calling it again resumes it.

    Args:
        source: A file, a list of texts, a data frame or a data set.
        bias: "political", "gender", "race", "religion", or a description in your own words.
        explainer: An `Explainer`, or the folder of one. Only the "bare" rewriting needs none.
        out: The folder for the results and the transcript. By default, `runs/` and the file's name.
        text_column: The column of texts, if it is not obvious.
        id_column: The column of ids.
        max_cost: US dollars that the folder's calls may cost in all, earlier ones included.
        max_calls: Likewise, for the number of calls to endpoints.
        retry_refused: Ask again where a model refused.
        format: Also write the results as "jsonl", "xlsx" or "parquet".
        progress: Show a progress bar on stderr.
        **options: The rewriting and the agents; see `Options`.
    """
    check_format(format)
    bias = read_kind(bias)
    corpus = Corpus.load(source, text_column=text_column, id_column=id_column)
    protocol, agents = make_protocol(explainer, options)
    settings = {
        "workflow": "debias",
        **corpus_settings(corpus),
        "bias": bias,
        **{name: options.get(name) for name in ("rewriting", "words", "tries")},
        "agents": [await describe_seat(agent) for agent in agents],
    }
    folder = run_folder(source, out)
    async with Engine(
        folder, settings=settings, max_cost=max_cost, max_calls=max_calls, retry_refused=retry_refused
    ) as engine:
        await note_corpus(engine, corpus)
        passages = [Passage(bias=bias, text=text) for text in corpus.texts]
        held = await run_stage(
            engine, protocol, passages, stage="rewrite", label="Rewriting", progress=progress
        )
        results = {
            each.item.text: each.result or left_as_it_was(each.item.text, each.status)
            for each in held.outcomes
        }
        rows = by_row(corpus, results)
        make_way_for(engine, "debias")
        write_rewrites(folder, corpus, rows)
        engine.conclude("debias", {"outcomes": [each.seq for each in held.outcomes]})
        files = [folder / DEBIASED, *convert([folder / DEBIASED], format)]
        return Debiasing(rows, engine.spending(), held.problem, str(held.stop) if held.stop else None, files)


debias_sync = sync_twin(debias)
