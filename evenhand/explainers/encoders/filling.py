"""Words that could stand in another's place, from a masked language model."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cosine_similarity
from transformers import AutoModelForMaskedLM

from evenhand.core.errors import UsageError
from evenhand.explainers.encoder import Encoder, Window

_SUGGESTION = "Use a masked language model such as FacebookAI/roberta-base."
_CONSIDERED = 40
_KINSHIP = 8.0
"""How much likeness to the old word counts beside the logit. Without it, any word that fits will do."""


class MaskFiller:
    def __init__(self, name: str) -> None:
        self._encoder, missing = Encoder.load(name, AutoModelForMaskedLM, _SUGGESTION)
        if missing:
            raise UsageError(f"{name} has not been trained to fill gaps. {_SUGGESTION}")

    @torch.inference_mode()
    def alternatives(self, gaps: Sequence[tuple[str, int, int]]) -> list[list[str]]:
        """For each text and span in it, whole words in lower case, the best first."""
        network = self._encoder.network
        windows, places, hidden = zip(*(self._mask(*gap) for gap in gaps), strict=True)
        logits = self._logits(windows, places)
        embeddings = network.get_input_embeddings().weight
        found = []
        for row, old in zip(logits, hidden, strict=True):
            fit, candidates = row.topk(min(_CONSIDERED, len(row)))
            likeness = cosine_similarity(embeddings[candidates], embeddings[old].mean(dim=0, keepdim=True))
            ranked = candidates[(fit + _KINSHIP * likeness).argsort(descending=True)].tolist()
            found.append(list(dict.fromkeys(filter(None, map(self._whole_word, ranked)))))
        return found

    @torch.inference_mode()
    def chances(self, gaps: Sequence[tuple[str, int, int, Sequence[str]]]) -> list[list[tuple[float, bool]]]:
        """For each text, span and words: the log-probability of each word's first token in that span, and
        whether that token is the whole word."""
        windows, places, _ = zip(*(self._mask(*gap[:3]) for gap in gaps), strict=True)
        found = []
        for row, (text, start, _, words) in zip(
            self._logits(windows, places).log_softmax(1), gaps, strict=True
        ):
            space = " " * text[:start].endswith(" ")
            encoded = self._encoder.tokenizer([space + word for word in words], add_special_tokens=False)
            found.append([(round(float(row[ids[0]]), 2), len(ids) == 1) for ids in encoded["input_ids"]])
        return found

    def _logits(self, windows: Sequence[Window], places: Sequence[int]) -> torch.Tensor:
        """The logits at one place in each window. Scoring the vocabulary everywhere would double the time."""
        tokens, mask = self._encoder.pad(windows)
        output = self._encoder.network.get_output_embeddings()
        with output.register_forward_pre_hook(lambda _, states: states[0][range(len(places)), places]):
            logits: torch.Tensor = self._encoder.read(mask, input_ids=tokens).logits
        return logits.float()

    def _mask(self, text: str, start: int, end: int) -> tuple[Window, int, list[int]]:
        """A window with one mask for the span, the mask's place, and the tokens that it hides."""
        for tokens, spans in self._encoder.windows(text):
            if inside := [place for place, span in enumerate(spans) if span[0] < end and start < span[1]]:
                first, last = inside[0], inside[-1] + 1
                masked = [*tokens[:first], self._encoder.tokenizer.mask_token_id, *tokens[last:]]
                return Window(masked, []), first, tokens[first:last]
        raise ValueError(f"No token lies between {start} and {end}")

    def _whole_word(self, token: int) -> str | None:
        tokenizer = self._encoder.tokenizer
        word = str(tokenizer.decode([token])).strip()
        stands_alone = tokenizer.encode(f" {word}", add_special_tokens=False) == [token]
        return word.lower() if word.isalpha() and stands_alone else None
