"""How much an annotation asks for, and which of its texts may share a tuple."""

import math

import numpy as np

from evenhand.core.encoding import digest
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus
from evenhand.corpus.table import group_names
from evenhand.protocols.annotation.defaults import ProtocolDefaults
from evenhand.scaling import Ints
from evenhand.scaling.design import count_components
from evenhand.scaling.top_up import Group
from evenhand.workflows.options import AnnotateOptions

_TUPLES_AFTER_A_SCREEN = 0.4
_FEWEST_CHECKS = 40
_FOR_ANCHORS = 1.17
"""Anchors take up places in tuples, so an extension has this many times the usual tuples."""


class Amounts:
    """The numbers of tuples, of checks on a screen, and of verdicts for the cut."""

    def __init__(
        self,
        corpus: Corpus,
        options: AnnotateOptions,
        defaults: ProtocolDefaults,
        design: Ints | None,
        new: int,
    ) -> None:
        given, total = options.tuples_per_item, len(corpus.texts)
        usual = (defaults.tuples_per_item or 2) if options.target_reliability is None else 6
        self.usual_tuples_per_item = _TUPLES_AFTER_A_SCREEN if options.screen else usual
        self.tuples_per_item = given or self.usual_tuples_per_item
        each = (given or usual) * (_FOR_ANCHORS * new / total if options.extend else 1)
        self.groups = group_texts(corpus, options.within, each, options.tuple_size, options.seed)
        """With the tuples that they take when there is no screen, or a poor one."""
        self.unscreened = sum(group.count for group in self.groups) if defaults.compares else 0
        if design is not None:
            self.unscreened = min(len(design), self.unscreened) if given else len(design)
        screened = screened_tuples(self.tuples_per_item, total)
        self.tuples = min(screened, self.unscreened) if options.screen and not given else self.unscreened
        self.checks = min(max(_FEWEST_CHECKS, self.tuples // 8), math.ceil(self.tuples / 2))
        """The tuples, or texts under `direct`, that go to the panel at random so that a screen is checked."""
        if not defaults.compares:
            self.checks = max(3 * _FEWEST_CHECKS // 2, round(3 * math.sqrt(total)))
        self.verdicts = verdicts_for(total)
        self.are_few = self.tuples < min(self.verdicts, _FEWEST_CHECKS)
        together = [group.items for group in self.groups] if design is None else list(design)
        self.scored: Ints = np.unique(np.concatenate(together))
        """The texts that get a score."""
        self.cautions = cautions(together, total)


def screened_tuples(per_text: float, texts: int) -> int:
    return max(round(per_text * texts), 2 * _FEWEST_CHECKS)


def verdicts_for(texts: int) -> int:
    """How many verdicts set the cut of a corpus. Its error then shrinks as the corpus grows."""
    return min(texts, round(7 * math.sqrt(texts)))


def group_texts(corpus: Corpus, within: str | None, per_text: float, size: int, seed: int) -> list[Group]:
    """The texts that may share a tuple. Each value of `within` has its own seed, and needs `size` texts."""
    if within is None:
        return [Group(np.arange(len(corpus.texts)), math.ceil(round(per_text * len(corpus.texts), 6)), seed)]
    by_value: dict[str, list[int]] = {}
    for item, value in enumerate(group_names(corpus.by_item(within))):
        by_value.setdefault(value, []).append(item)
    groups = []
    for value, items in by_value.items():
        if value and len(items) >= size:
            count = math.ceil(round(max(per_text, 1 / size) * len(items), 6))
            groups.append(Group(np.array(items), count, int(digest(seed, value), 16)))
    if not groups:
        raise UsageError(
            f"No value of {within!r} has {size} distinct texts; lower --tuple-size, or choose another column."
        )
    return groups


def cautions(together: list[Ints], n_items: int) -> list[str]:
    """What the user should know about the scores, given the tuples or groups in which texts are compared."""
    left_out, groups = n_items - len(np.unique(np.concatenate(together))), count_components(together)
    unscored = (
        f"Texts that are in no tuple get no score: {left_out:,}. Under --within, those are texts with "
        "a blank value, or in a group smaller than --tuple-size."
    )
    apart = (
        f"The tuples fall into {groups:,} groups that are never compared with each other, so scores do "
        "not compare across those groups."
    )
    return [unscored] * (left_out > 0) + [apart] * (groups > 1)
