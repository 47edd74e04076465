"""What an augmentation returns, and the file that it writes."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from evenhand.agents.swapping.messages import Slot
from evenhand.core.encoding import digest, encode
from evenhand.core.frames import to_frame
from evenhand.corpus import Corpus, joined_columns, write_table
from evenhand.protocols.engine import Engine
from evenhand.runs.layouts import Layout, Sources
from evenhand.runs.recorded import RunRecord, note_rows, read_rows
from evenhand.runs.run import closing_lines
from evenhand.transcript import Spending
from evenhand.workflows.augmentation.composing import (
    Composer,
    Protected,
    Variant,
    label_words,
    without_label_swaps,
)

_AUGMENTED, _DROPPED = "augmented.csv", "dropped.csv"


@dataclass(frozen=True)
class Augmentation:
    """Variants by their source text, and how the run went."""

    variants: dict[str, list[Variant]] = field(repr=False)
    """For each distinct text."""
    dropped: int | None
    """By the guard, if there was one."""
    failed: int
    """Conversations that the next run retries."""
    problem: str | None
    spending: list[Spending] = field(repr=False)
    files: list[Path]
    reasons: Counter[str] = field(default_factory=Counter)
    """Why the checker dropped swaps. Each person or group of a text counts once for each reason."""

    @property
    def complete(self) -> bool:
        return self.problem is None

    def to_pandas(self) -> Any:
        """A row for each variant: its source, its text and its swaps."""
        rows = ((source, each.text, each.swaps) for source, made in self.variants.items() for each in made)
        return to_frame(rows, ["source", "text", "swaps"])

    def __str__(self) -> str:
        made = [variant for variants in self.variants.values() for variant in variants]
        bare = sum(not variants for variants in self.variants.values())
        lacking = f"{bare:,} {'has' if bare == 1 else 'have'} none"
        lines = [f"Made {len(made):,} variants of {len(self.variants):,} distinct texts; {lacking}."]
        targets = Counter((swap.category, swap.new_subcategory) for variant in made for swap in variant.swaps)
        for category in sorted({category for category, _ in targets}):
            shares = (f"{n:,} to {name}" for (of, name), n in sorted(targets.items()) if of == category)
            lines.append(f"  {category}: {', '.join(shares)}")
        if self.reasons:
            lines.append(f"Dropped {self.reasons.total():,} swaps that would have made a wrong sentence:")
            lines += [f"  {count:,} because {reason}" for reason, count in self.reasons.most_common()]
        if self.dropped is not None:
            lines.append(f"The guard dropped {self.dropped:,} more, whose bias changed.")
        return "\n".join([*lines, *closing_lines(self.spending, self.problem, self.files)])


def compose_all(
    corpus: Corpus, found: Mapping[str, Sequence[Slot]], settings: Mapping[str, Any], seed: int
) -> tuple[dict[str, list[Variant]], Protected | None]:
    """Each text's variants, composed in the corpus's order so that the order of replies does not matter."""
    labels = label_words(corpus, settings["label_column"]) if settings["label_column"] else set()
    slots = [without_label_swaps(found.get(text, ()), labels) for text in corpus.texts]
    column = settings["protected_column"]
    protected = Protected.learn(corpus, column, slots) if column and found else None
    allowed = zip(corpus.texts, map(protected.restrict, slots) if protected else slots, strict=True)
    composer, taken = Composer(set(settings["categories"]), seed), set(corpus.texts)
    variants = {text: composer.compose(text, own, settings["variants"], taken) for text, own in allowed}
    return variants, protected


async def record_variants(
    engine: Engine, variants: Mapping[str, list[Variant]], protected: Protected | None
) -> Sources:
    """Record each text's variants, so that a replay composes nothing. Returns what finds them again."""
    rows = list(variants.values())
    # A run that is resumed composes other variants, and each conclusion must find its own.
    kind = f"variants-{digest(encode(rows))[:12]}"
    await note_rows(engine, kind, rows)
    return {"variants": kind, "protected": asdict(protected) if protected else None}


def _read_variants(
    record: RunRecord, sources: Sources, slots: Mapping[str, Sequence[Slot]]
) -> tuple[dict[str, list[Variant]], Protected | None]:
    if "variants" not in sources:  # Older conclusions hold only the slots.
        return compose_all(record.corpus, slots, record.run.settings, record.run.seed)
    rows = read_rows(record.transcript, record.run.id, sources["variants"])
    variants = [list(map(Variant.model_validate, row)) for row in rows]
    protected = Protected(**sources["protected"]) if sources["protected"] else None
    return dict(zip(record.corpus.texts, variants, strict=True)), protected


def _write(
    record: RunRecord, sources: Sources, folder: Path
) -> tuple[dict[str, list[Variant]], Counter[str]]:
    corpus, outcomes = record.corpus, record.transcript.outcomes
    slots = {each.item: list(map(Slot.model_validate, each.result)) for each in outcomes(sources["outcomes"])}
    variants, protected = _read_variants(record, sources, slots)
    guarded = sources["guarded"]
    if guarded is not None:
        # A variant that the guard has not passed, for any reason, is left out.
        passed = {each.item["after"] for each in outcomes(guarded) if not each.result["complaints"]}
        variants = {text: [each for each in made if each.text in passed] for text, made in variants.items()}
    column = corpus.table.index(corpus.text_column)

    def rows() -> Iterator[list[object]]:
        for number, row in enumerate(corpus.table.rows, 1):
            yield [*row, number, True, "[]"]
            for variant in variants.get(row[column], ()):
                changes = {column: variant.text}
                if protected:
                    changes[protected.index] = protected.value(row[protected.index], variant)
                swaps = json.dumps([swap.model_dump() for swap in variant.swaps], ensure_ascii=False)
                yield [*(changes.get(index, cell) for index, cell in enumerate(row)), number, False, swaps]

    columns = joined_columns(corpus.table.columns, ["source_row", "is_original", "swaps"])
    write_table(folder / _AUGMENTED, columns, rows())
    dropped = [
        (
            text,
            "; ".join(dict.fromkeys(each.text for each in slot.keywords)),
            slot.keywords[0].category,
            reason,
        )
        for text in corpus.texts
        for slot in slots.get(text, ())
        for reason in slot.dropped
    ]
    if record.run.workflow_version > 0:  # The layout of version 0 lacks this file.
        write_table(folder / _DROPPED, ["text", "words", "category", "reason"], dropped)
    return variants, Counter(reason for *_, reason in dropped)


LAYOUT = Layout("augment", _write, [_AUGMENTED, _DROPPED], tables=[_AUGMENTED])
