"""Keeping only those edits of a fluent draft that are needed, and that leave the sentence sound."""

from collections.abc import Collection
from dataclasses import dataclass, field

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.drafts import without_names
from evenhand.agents.rewriting.edits import Patch, apply_edits, cuts_within, split_edits
from evenhand.agents.rewriting.matcher import Change
from evenhand.corpus.quotations import altered, without_quotations
from evenhand.explainers.words import Explanation
from evenhand.protocols.engine import Conversation

_LEAST_SALIENCY = (0.3, 0.3, 0.3, 0.6, 0.6)
"""What each of the five most salient words needs to be blamed. Past the third, most are innocent."""
_MOST_TRIALS = 4
"""How many edits of other words are put to the explainer, each of which takes a reading."""
_MILDER = 0.6
"""Such an edit must bring the odds of bias down to this share, since any edit moves them a little."""
_NO_WORSE = 1.5
"""For the same reason, edits of blamed words may raise the odds by this much."""
_ALTERED = "Copy every quotation, link and tag exactly, and add none."
_PARAPHRASED = "It rewords too much. Change only the loaded words."


def blamed_words(found: Explanation, text: str, names: Collection[str]) -> list[str]:
    """The loaded words of a text, the most salient first. A name draws saliency, but is not to blame."""
    saliency = _saliency_by_word(found)
    words = [word for word in without_names(text, saliency) if not word.startswith(tuple(names))]
    return [word for word, least in zip(words, _LEAST_SALIENCY, strict=False) if saliency[word] >= least]


def _saliency_by_word(found: Explanation) -> dict[str, float]:
    saliency: dict[str, float] = {}
    for word in found.ranked():
        saliency.setdefault(word.word, word.saliency)
    return saliency


@dataclass
class Pruner:
    """One sentence, as it stands after the edits that have been kept so far."""

    talk: Conversation
    explainer: Agent[Text, Explanation]
    checker: Agent[Change, Objections]
    source: str
    names: Collection[str]
    found: Explanation
    """What the explainer makes of `text`."""
    text: str = field(init=False)
    complaints: list[str] = field(default_factory=list)
    """Why edits were refused."""

    def __post_init__(self) -> None:
        self.text = self.source

    async def take_from(self, draft: str) -> None:
        """Keep the sound edits of blamed words and those of other words that make it milder."""
        base, blamed = self.text, blamed_words(self.found, self.text, self.names)
        saliency = _saliency_by_word(self.found)
        edits = [patch for patch in split_edits(base, draft) if patch.removed]
        edits.sort(key=lambda patch: -max(saliency.get(word, 0) for word in patch.removed))
        if not all(patch.is_small for patch in edits):
            self.complaints.append(_PARAPHRASED)
        small = [patch for patch in edits if patch.is_small]
        needed = [patch for patch in small if set(patch.removed) & set(blamed)]

        kept: list[Patch] = []
        for patch in needed:
            if await self._can_add(base, kept, patch):
                kept.append(patch)
        if kept and not await self._accept(apply_edits(base, kept), _NO_WORSE):
            kept = []
        # Where an edit goes too far, its loaded adjective can often go alone.
        cuts = [cut for patch in edits if patch not in kept for cut in cuts_within(base, patch)]
        cuts = [cut for cut in cuts if saliency.get(cut.removed[0], 0) >= _LEAST_SALIENCY[0]]
        others = [patch for patch in small if patch not in needed][:_MOST_TRIALS]
        for patch in dict.fromkeys([*others, *cuts]):
            if any(patch.start < other.end and other.start < patch.end for other in kept):
                continue
            wording = apply_edits(base, [*kept, patch])
            if await self._can_add(base, kept, patch) and await self._accept(wording, _MILDER):
                kept.append(patch)

    async def read(self, wording: str) -> Explanation:
        return await self.talk.ask(self.explainer, Text(text=without_quotations(wording)))

    async def _can_add(self, base: str, kept: list[Patch], patch: Patch) -> bool:
        """An edit must pass alone as well as with the others, among which its fault is easier to miss."""
        if not await self._is_sound(apply_edits(base, [patch])):
            return False
        return not kept or await self._is_sound(apply_edits(base, [*kept, patch]))

    async def _is_sound(self, wording: str) -> bool:
        if altered(self.source, wording):
            faults: tuple[str, ...] = (_ALTERED,)
        else:
            faults = (await self.talk.ask(self.checker, Change(before=self.source, after=wording))).complaints
        self.complaints += faults
        return not faults

    async def _accept(self, wording: str, share: float) -> bool:
        """Take a wording if its odds of bias are at most `share` of the present ones."""
        verdict = await self.read(wording)
        new, old = verdict.probability, self.found.probability
        is_milder = new * (1 - old) <= share * old * (1 - new) and (share > 1 or new < old)
        if is_milder:
            self.text, self.found = wording, verdict
        return is_milder
