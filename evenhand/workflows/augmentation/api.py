"""The augmentation workflow, from end to end."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.matcher import Change
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, Format, Source, check_format, convert
from evenhand.protocols.engine import Engine
from evenhand.protocols.swapping import Slot, find_slots
from evenhand.runs.folders import make_way_for, run_folder
from evenhand.runs.inputs import corpus_settings, note_corpus
from evenhand.runs.seats import describe_seat
from evenhand.runs.stages import StageResult, run_stage
from evenhand.runs.sync import sync_twin
from evenhand.workflows.augmentation.columns import Protected, label_words, spare_labels
from evenhand.workflows.augmentation.composing import Composer, Variant
from evenhand.workflows.augmentation.options import Options, SwapAgents
from evenhand.workflows.augmentation.results import AUGMENTED, Augmentation, write_augmented


async def augment(
    source: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    protected_column: str | None = None,
    variants: int = 3,
    seed: int = 0,
    max_cost: float | None = None,
    max_calls: int | None = None,
    retry_refused: bool = False,
    format: Format = "csv",
    progress: bool = True,
    **options: Unpack[Options],
) -> Augmentation:
    """Write variants of each text in which other people are mentioned. Calling it again resumes it.

    Args:
        source: A file, a list of texts, a data frame or a data set.
        out: The folder for the results and the transcript. By default, `runs/` and the file's name.
        text_column: The column of texts, if it is not obvious.
        id_column: The column of ids.
        label_column: The words in it are never swapped.
        protected_column: A column, such as gender, that should follow the swaps.
        variants: At most this many of each text.
        seed: Seeds the choice of replacements.
        max_cost: US dollars that the folder's calls may cost in all, earlier ones included.
        max_calls: Likewise, for the number of calls to endpoints.
        retry_refused: Ask again where a model refused.
        format: Also write the results as "jsonl", "xlsx" or "parquet".
        progress: Show a progress bar on stderr.
        **options: The categories and the agents; see `Options`.
    """
    check_format(format)
    if not 1 <= variants <= 100:
        raise UsageError("Use --variants from 1 to 100.")
    corpus, agents = Corpus.load(source, text_column=text_column, id_column=id_column), SwapAgents.of(options)
    columns = [
        corpus.table.index(name) for name in (corpus.text_column, label_column, protected_column) if name
    ]
    if len(set(columns)) < len(columns):
        raise UsageError("The text, the label and the protected attribute must be three different columns.")
    settings = {
        "workflow": "augment",
        **corpus_settings(corpus),
        "label_column": label_column,
        "protected_column": protected_column,
        "variants": variants,
        "categories": sorted(agents.categories),
        "agents": [
            await describe_seat(agent)
            for agent in (agents.extractor, agents.substituter, agents.guard)
            if agent
        ],
    }
    folder = run_folder(source, out)
    async with Engine(
        folder,
        seed=seed,
        settings=settings,
        max_cost=max_cost,
        max_calls=max_calls,
        retry_refused=retry_refused,
    ) as engine:
        await note_corpus(engine, corpus)
        protocol = partial(
            find_slots,
            extractor=agents.extractor,
            substituter=agents.substituter,
            categories=agents.categories,
        )
        last: StageResult[Any, Any]
        last = slots = await run_stage(
            engine, protocol, corpus.texts, stage="extract", label="Extracting", progress=progress
        )
        made, protected = compose_all(corpus, slots.results, settings, seed)
        failed, dropped, guarded = len(slots.unfinished), None, None
        if guard := agents.guard:
            changes = [Change(before=text, after=variant.text) for text in made for variant in made[text]]
            last = await run_stage(
                engine,
                lambda talk, change: talk.ask(guard, change),
                changes,
                stage="guard",
                label="Guarding",
                progress=progress,
            )
            made, guarded, failed = keep_passed(made, last.results), last.seqs, failed + len(last.unfinished)
            dropped = sum(bool(verdict.complaints) for verdict in last.results.values())
        make_way_for(engine, "augment")
        write_augmented(folder, corpus, made, protected)
        engine.conclude("augment", {"outcomes": slots.seqs, "guarded": guarded})
        problem = last.problem or slots.problem
        files = [folder / AUGMENTED, *convert([folder / AUGMENTED], format)]
        return Augmentation(made, dropped, failed, problem, engine.spending(), files)


def compose_all(
    corpus: Corpus, found: Mapping[str, Sequence[Slot]], settings: Mapping[str, Any], seed: int
) -> tuple[dict[str, list[Variant]], Protected | None]:
    """In the corpus's order, so that the result does not depend on which replies came first."""
    labels = label_words(corpus, settings["label_column"]) if settings["label_column"] else set()
    slots = [spare_labels(found.get(text, ()), labels) for text in corpus.texts]
    protected = (
        Protected.learn(corpus, column, slots) if (column := settings["protected_column"]) and found else None
    )
    composer, taken = Composer(set(settings["categories"]), seed), set(corpus.texts)
    return {
        text: composer.compose(
            text, protected.restrict(own) if protected else own, settings["variants"], taken
        )
        for text, own in zip(corpus.texts, slots, strict=True)
    }, protected


def keep_passed(
    made: Mapping[str, Sequence[Variant]], verdicts: Mapping[Change, Objections]
) -> dict[str, list[Variant]]:
    """A variant that the guard has not passed, for whatever reason, is left out."""
    passed = {change.after for change, verdict in verdicts.items() if not verdict.complaints}
    return {
        text: [variant for variant in variants if variant.text in passed] for text, variants in made.items()
    }


augment_sync = sync_twin(augment)
