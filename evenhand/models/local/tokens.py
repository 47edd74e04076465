"""Tokenising, such that no text can pass for one of the model's control tokens."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch


class Token(NamedTuple):
    id: int
    segment: int
    """It tells BERT-like models which of two texts the token is from."""
    span: tuple[int, int] | None
    """Where it lies in the first text, if it is from that one."""


class Tokenizer:
    """Wraps a transformers tokenizer. It never truncates. For use on one thread."""

    def __init__(self, pretrained: Any) -> None:
        self.pretrained = pretrained
        self.max_length: int = pretrained.model_max_length
        self._backend = pretrained.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        added = self._backend.get_added_tokens_decoder()
        self._controls = {index: token.content for index, token in added.items() if token.special}

    def encode(self, text: str, pair: str | None = None, *, framed: bool = True) -> list[int]:
        """Plain text, in the frame that the model expects, such as [CLS] and [SEP]."""
        return [token.id for token in self.tokenize(text, pair, framed=framed)]

    def tokenize(self, text: str, pair: str | None, *, framed: bool = True) -> list[Token]:
        self._backend.encode_special_tokens = True
        encoding = self._backend.encode(text, pair, add_special_tokens=framed)
        rows = zip(encoding.ids, encoding.type_ids, encoding.offsets, encoding.sequence_ids, strict=True)
        return [
            Token(piece, segment, span if source == 0 else None)
            for token, segment, span, source in rows
            for piece in ([token] if source is None else self._as_text(token))
        ]

    def encode_markup(self, text: str) -> list[int]:
        """A template's own text, in which control tokens count."""
        self._backend.encode_special_tokens = False
        return list(self._backend.encode(text, add_special_tokens=False).ids)

    def decode(self, tokens: list[int]) -> str:
        return str(self._backend.decode(tokens, skip_special_tokens=True))

    def pad(self, rows: Sequence[list[int]], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        """The rows as one tensor, and its attention mask."""
        tokens = padded(rows, self.pretrained.pad_token_id or 0)
        mask = padded([[1] * len(row) for row in rows], 0)
        return tokens.to(device), mask.to(device)

    def _as_text(self, token: int) -> list[int]:
        # SentencePiece vocabularies list "</s>" among their ordinary pieces too, so it can still slip in.
        if token not in self._controls or token == self.pretrained.unk_token_id:
            return [token]
        return list(self.pretrained.convert_tokens_to_ids(list(self._controls[token])))


def padded(rows: Sequence[list[int]], filler: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [filler] * (width - len(row)) for row in rows])
