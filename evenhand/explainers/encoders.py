"""Pretrained encoders for classifying, entailment, similarity, filling masked words and tagging names."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cosine_similarity
from transformers import (
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
)

from evenhand.core.errors import UsageError
from evenhand.explainers.encoder import Encoder, Window
from evenhand.explainers.words import Entity, word_spans

_USE_CLASSIFIER = "Give a trained text classifier, such as the folder that `evenhand train` wrote."
_USE_NLI = "Use a model trained on MNLI, such as MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli."
_USE_FILLER = "Use a masked language model such as FacebookAI/roberta-base."
_CANDIDATES = 40
_SIMILARITY_WEIGHT = 8.0
"""How much likeness to the old word counts beside the logit. Without it, any word that fits will do."""
_USE_TAGGER = "Use a model that finds named entities, such as dslim/bert-base-NER."
_POSSESSIVES = ("'s", "\u2019s")


class TextClassifier:
    """Gives the probabilities of any Hugging Face text classifier."""

    def __init__(self, name: str) -> None:
        self._encoder = _load_trained(name, AutoModelForSequenceClassification, "classify", _USE_CLASSIFIER)

    @torch.inference_mode()
    def probabilities(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """Each label's probability, averaged over a text's windows. A lone output is read as no and yes."""
        windows = [self._encoder.windows(text) for text in texts]
        tokens, mask = self._encoder.pad([window for each in windows for window in each])
        logits = self._encoder.read(mask, input_ids=tokens).logits
        names = self._encoder.network.config.id2label
        labels = [names[number] for number in sorted(names)]
        if len(labels) == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
            labels = [f"not {labels[0]}", *labels]
        parts = logits.softmax(dim=1).split([len(each) for each in windows])
        return [dict(zip(labels, part.mean(dim=0).tolist(), strict=True)) for part in parts]


class ContradictionModel:
    """Tells whether one short sentence contradicts another, with an entailment model."""

    def __init__(self, name: str) -> None:
        self._encoder, _ = Encoder.load(name, AutoModelForSequenceClassification, _USE_NLI)
        labels = {label.lower(): place for place, label in self._encoder.network.config.id2label.items()}
        if "contradiction" not in labels:
            raise UsageError(f"{name} has no label for a contradiction. {_USE_NLI}")
        self._label = labels["contradiction"]

    @torch.inference_mode()
    def log_odds(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each premise and hypothesis, the log-odds that they contradict each other."""
        inputs = self._encoder.tokenizer(list(pairs), padding=True, truncation=True, return_tensors="pt")
        inputs = inputs.to(self._encoder.network.device)
        logits = self._encoder.read(inputs.pop("attention_mask"), **inputs).logits
        found: list[float] = logits.double().softmax(dim=1)[:, self._label].logit(1e-9).tolist()
        return found


class SentenceEncoder:
    """Measures how alike two texts are, by the cosine of their mean token states."""

    def __init__(self, name: str) -> None:
        self.encoder, _ = Encoder.load(name, AutoModel, "Use a sentence encoder such as all-MiniLM-L6-v2.")

    def embed(self, texts: Sequence[str]) -> torch.Tensor:
        """A vector for each text, over all of its windows."""
        windows = [self.encoder.windows(text) for text in texts]
        tokens, mask = self.encoder.pad([window for each in windows for window in each])
        states = self.encoder.read(mask, input_ids=tokens).last_hidden_state
        sums = (states * mask[..., None]).sum(dim=1)  # A cosine takes no notice of length.
        return torch.stack([part.sum(dim=0) for part in sums.split([len(each) for each in windows])])

    @torch.inference_mode()
    def similarities(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        firsts, seconds = zip(*pairs, strict=True)
        return cosine_similarity(self.embed(firsts), self.embed(seconds)).tolist()


class MaskFiller:
    """Finds words that could stand in another's place, with a masked language model."""

    def __init__(self, name: str) -> None:
        self._encoder = _load_trained(name, AutoModelForMaskedLM, "fill gaps", _USE_FILLER)

    @torch.inference_mode()
    def alternatives(self, gaps: Sequence[tuple[str, int, int]]) -> list[list[str]]:
        """For each text and span in it, whole words in lower case, the best first."""
        network = self._encoder.network
        windows, places, hidden = zip(*(self._mask(*gap) for gap in gaps), strict=True)
        logits = self._logits(windows, places)
        embeddings = network.get_input_embeddings().weight
        found = []
        for row, old in zip(logits, hidden, strict=True):
            fit, candidates = row.topk(min(_CANDIDATES, len(row)))
            likeness = cosine_similarity(embeddings[candidates], embeddings[old].mean(dim=0, keepdim=True))
            ranked = candidates[(fit + _SIMILARITY_WEIGHT * likeness).argsort(descending=True)].tolist()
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
            inside = [place for place, span in enumerate(spans) if span[0] < end and start < span[1]]
            if inside:
                first, last = inside[0], inside[-1] + 1
                masked = [*tokens[:first], self._encoder.tokenizer.mask_token_id, *tokens[last:]]
                return Window(masked, []), first, tokens[first:last]
        raise ValueError(f"No token lies between {start} and {end}")

    def _whole_word(self, token: int) -> str | None:
        tokenizer = self._encoder.tokenizer
        word = str(tokenizer.decode([token])).strip()
        stands_alone = tokenizer.encode(f" {word}", add_special_tokens=False) == [token]
        return word.lower() if word.isalpha() and stands_alone else None


class EntityTagger:
    """Finds named entities, with a token classifier that has labels such as B-PER and I-PER."""

    def __init__(self, name: str) -> None:
        self._encoder = _load_trained(name, AutoModelForTokenClassification, "tag words", _USE_TAGGER)

    @torch.inference_mode()
    def entities(self, texts: Sequence[str]) -> list[list[Entity]]:
        network = self._encoder.network
        windows = [
            (index, window) for index, text in enumerate(texts) for window in self._encoder.windows(text)
        ]
        tokens, mask = self._encoder.pad([window for _, window in windows])
        picked = self._encoder.read(mask, input_ids=tokens).logits.argmax(dim=2).tolist()
        labels: list[dict[int, str]] = [{} for _ in texts]
        for (index, window), row in zip(windows, picked, strict=True):
            for (start, end), label in zip(window.spans, row, strict=False):
                if start < end:
                    labels[index].setdefault(start, network.config.id2label[label])
        return list(map(_join_entities, texts, labels))


def _load_trained(name: str, auto_class: type, task: str, suggestion: str) -> Encoder:
    """Load an encoder, and refuse one that lacks the weights of its head."""
    encoder, missing = Encoder.load(name, auto_class, suggestion)
    if missing:
        raise UsageError(f"{name} has not been trained to {task}. {suggestion}")
    return encoder


def _join_entities(text: str, labels: dict[int, str]) -> list[Entity]:
    """Join token labels into entities. A word takes its first token's label, so no entity ends inside one."""
    found: list[Entity] = []
    for start, end in word_spans(text):
        place, _, kind = labels.get(start, "O").partition("-")
        if not kind:
            continue
        end -= 2 * text[start:end].endswith(_POSSESSIVES)
        continues = place == "I" and found and found[-1].kind == kind
        if continues and not text[found[-1].end : start].strip(". \xa0"):
            start = found.pop().start
        found.append(Entity(text=text[start:end], start=start, end=end, kind=kind))
    return found
