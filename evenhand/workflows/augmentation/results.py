"""What an augmentation gives back, and the file that it leaves."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evenhand.core.text import excerpt
from evenhand.corpus import Corpus, joined_columns, write_table
from evenhand.runs.folders import OUTPUTS
from evenhand.runs.spending import spending_lines
from evenhand.transcript import Spending
from evenhand.workflows.augmentation.columns import Protected
from evenhand.workflows.augmentation.composing import Variant

[AUGMENTED] = OUTPUTS["augment"]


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

    @property
    def complete(self) -> bool:
        return self.problem is None

    def __str__(self) -> str:
        made = [variant for variants in self.variants.values() for variant in variants]
        bare = sum(not variants for variants in self.variants.values())
        lacking = f"{bare:,} {'has' if bare == 1 else 'have'} none"
        lines = [f"Made {len(made):,} variants of {len(self.variants):,} distinct texts; {lacking}."]
        targets = Counter((swap.category, swap.new_subcategory) for variant in made for swap in variant.swaps)
        for category in sorted({category for category, _ in targets}):
            shares = ", ".join(
                f"{count:,} to {name}" for (of, name), count in sorted(targets.items()) if of == category
            )
            lines.append(f"  {category}: {shares}")
        if self.dropped is not None:
            lines.append(f"The guard dropped {self.dropped:,} more, whose bias changed.")
        lines += spending_lines(self.spending)
        if self.problem:
            lines.append(
                f"Run it again to finish; {self.failed:,} conversations failed. {excerpt(self.problem, 300)}"
            )
        return "\n".join([*lines, f"Wrote {', '.join(map(str, self.files))}"])


def write_augmented(
    folder: Path, corpus: Corpus, variants: Mapping[str, Sequence[Variant]], protected: Protected | None
) -> None:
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

    write_table(
        folder / AUGMENTED,
        joined_columns(corpus.table.columns, ["source_row", "is_original", "swaps"]),
        rows(),
    )
