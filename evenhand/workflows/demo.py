"""The steps of `evenhand demo`: readers score a packaged sample, chat models debate it, and one rewrites."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from evenhand.compute.download import check_disk, in_bytes
from evenhand.compute.memory import available_memory
from evenhand.compute.sources import HubRepo
from evenhand.config.presets import GRANITE, SMOLLM, chat_panel, reader_models, zero_shot_explainer
from evenhand.core.errors import UsageError
from evenhand.core.logs import expecting
from evenhand.corpus import read_table
from evenhand.protocols.annotation.tuples import Draw
from evenhand.transcript import Transcript
from evenhand.transcript.dialogue import Turn, find_dialogue
from evenhand.workflows.annotation import annotate
from evenhand.workflows.annotation.outputs import SCORES
from evenhand.workflows.annotation.summary import Annotation
from evenhand.workflows.debiasing import Debiasing, debias
from evenhand.workflows.options import Rewriting

SAMPLE = Path(__file__).parents[1] / "data" / "demo.csv"
_BIAS = "political"
_DEBATED = 2
"""A debate takes a minute on a CPU. One tuple checks the screen, and the other is the most telling."""
_REWRITTEN = 3
"""A chat model on a CPU takes several seconds a sentence."""
_CHECKER_MODELS = ("FacebookAI/roberta-base", "dslim/bert-base-NER", "sentence-transformers/all-MiniLM-L6-v2")
_READERS_MEMORY, _CHAT_MEMORY = 4_500_000_000, 6_000_000_000
_QUANTISED_SHARE = 0.35
"""The size of a chat model's quantised copy, beside that of its download."""


@dataclass(frozen=True)
class Needs:
    """The bytes that a part of the demo takes, beyond what is in the cache."""

    download: int
    disk: int
    memory: int

    def check(self, what: str, *, disk_taken: int = 0) -> None:
        check_disk(what, disk_taken + self.disk)
        if (free := available_memory()) < self.memory:
            raise UsageError(
                f"There is too little memory for {what}: {in_bytes(self.memory)} is needed, and "
                f"{in_bytes(free)} is free. Close other programs, or use a larger machine."
            )


@dataclass(frozen=True)
class Demo:
    """Each step resumes from the folder, so a second demo calls no model."""

    folder: Path
    rewriting: Rewriting = "checked"

    @property
    def has_chat(self) -> bool:
        return self.rewriting != "refill"

    def needs_to_score(self) -> Needs:
        download = _missing_bytes(reader_models(_BIAS, "quick"))
        return Needs(download, download, _READERS_MEMORY)

    def needs_to_go_on(self) -> Needs:
        chat = _missing_bytes([GRANITE, SMOLLM] if self.has_chat else [])
        download = chat + _missing_bytes(_CHECKER_MODELS if self.rewriting in ("checked", "refill") else [])
        memory = _CHAT_MEMORY if self.has_chat else _READERS_MEMORY
        return Needs(download, download + round(_QUANTISED_SHARE * chat), memory)

    async def score(self) -> Annotation:
        """The readers' scores, or those after the debate if the folder has them, so that they stay there."""
        if self.has_chat and self._has_debated():
            return await self.debate()
        return await annotate(SAMPLE, _BIAS, out=self.folder, progress=False)

    async def debate(self) -> Annotation:
        """Score again, with the readings as a screen before the chat models. This replaces the scores."""
        with expecting("No vote of the earlier run", "The results of a run with another"):
            return await annotate(
                SAMPLE,
                _BIAS,
                panel=chat_panel(),
                protocol="debate",
                debate_rounds=1,
                screen="quick",
                tuples_per_item=_DEBATED / len(read_table(SAMPLE).rows),
                out=self.folder,
                progress=False,
            )

    def debate_turns(self, run: str) -> list[Turn]:
        """What was said about the tuple that was drawn at random, as the run recorded it."""
        with Transcript(self.folder) as transcript:
            for outcome in transcript.outcomes(transcript.latest_outcomes(run, "compare")):
                is_random = outcome.status == "done" and outcome.item.get("draw") != Draw.CHOSEN
                dialogue = find_dialogue(transcript, str(outcome.seq), run) if is_random else None
                if dialogue:
                    return [turn for turn in dialogue.turns if turn.attempt == dialogue.turns[-1].attempt]
        return []

    async def rewrite(self, annotation: Annotation) -> Debiasing:
        """Rewrite the first sentences that are flagged."""
        texts = [row.text for row in annotation.scores if row.is_biased][:_REWRITTEN]
        explainer = None if self.rewriting == "bare" else zero_shot_explainer(_BIAS, is_small=True)
        return await debias(
            texts, _BIAS, explainer, out=self.folder, rewriting=self.rewriting, progress=False
        )

    def _has_debated(self) -> bool:
        if not (self.folder / SCORES).exists():
            return False
        with Transcript(self.folder) as transcript:
            last = transcript.conclusion("annotate")
            screened = {run.id for run in transcript.runs() if run.settings.get("screen")}
        return last is not None and last.run in screened


def _missing_bytes(names: Iterable[str]) -> int:
    return sum(HubRepo(name, None).missing_bytes() for name in names)
