"""Tokenising, such that no text can pass for one of the model's control tokens."""

import re
import uuid
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import torch
from jinja2 import TemplateError

from evenhand.core.errors import UsageError
from evenhand.models.system_role import without_system_role

_FENCE = uuid.uuid4().hex
"""Carries text through a chat template, marked as text. It never reaches the model."""
_TODAY = datetime(2026, 1, 1)
"""Some chat templates insert the date. A fixed one lets a call be repeated."""
_ASKS_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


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
        self._control_pattern = re.compile("|".join(map(re.escape, self._controls.values())) or "(?!)")

    def encode(self, text: str, pair: str | None = None, *, framed: bool = True) -> list[int]:
        """Plain text, in the frame that the model expects, such as [CLS] and [SEP]."""
        return [token for token, _ in self.encode_with_segments(text, pair, framed=framed)]

    def encode_with_segments(
        self, text: str, pair: str | None, *, framed: bool = True
    ) -> list[tuple[int, int]]:
        """Each token, with the segment that tells BERT-like models which of the two texts it is from."""
        self._backend.encode_special_tokens = True
        encoding = self._backend.encode(text, pair, add_special_tokens=framed)
        rows = zip(encoding.ids, encoding.type_ids, encoding.special_tokens_mask, strict=True)
        return [
            (piece, segment)
            for token, segment, is_frame in rows
            for piece in ([token] if is_frame else self._as_text(token))
        ]

    def encode_chat(self, turns: Sequence[dict[str, str]], lead: str) -> list[int]:
        """A chat, up to the point where the assistant has said `lead`."""
        fenced = [turn | {"content": self._fence(turn["content"])} for turn in turns]
        try:
            chat = self._render(fenced)
        except TemplateError:
            try:
                chat = self._render(without_system_role(fenced))
            except TemplateError as error:
                raise UsageError(
                    f"The chat template rejects this call ({error}). Use another model."
                ) from error
        tokens = []
        for index, piece in enumerate((chat + self._fence(lead)).split(_FENCE)):
            tokens += self.encode(piece, framed=False) if index % 2 else self._encode_markup(piece)
        return tokens

    def first_token(self, answer: str, lead: str = "") -> int:
        """The token with which `answer` begins, when it follows `lead` and a space."""
        whole = self.encode(f"{lead} {answer.strip()}" if lead else answer.strip(), framed=False)
        return whole[len(self.encode(lead, framed=False))]

    def decode(self, tokens: list[int]) -> str:
        return str(self._backend.decode(tokens, skip_special_tokens=True))

    def pad(self, rows: Sequence[list[int]], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        """The rows as one tensor, and its attention mask."""
        tokens = padded(rows, self.pretrained.pad_token_id or 0)
        mask = padded([[1] * len(row) for row in rows], 0)
        return tokens.to(device), mask.to(device)

    @cached_property
    def _template(self) -> str:
        """The chat template with the date written in, since a template can be given only plain data."""
        return _ASKS_DATE.sub(
            lambda call: repr(_TODAY.strftime(call[2])), self.pretrained.get_chat_template()
        )

    def _render(self, turns: Sequence[dict[str, str]]) -> str:
        # Thinking would come where the answer is read or constrained.
        return str(
            self.pretrained.apply_chat_template(
                turns,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
                chat_template=self._template,
            )
        )

    def _fence(self, text: str) -> str:
        return self._control_pattern.sub(rf"{_FENCE}\g<0>{_FENCE}", text)

    def _encode_markup(self, text: str) -> list[int]:
        self._backend.encode_special_tokens = False
        return list(self._backend.encode(text, add_special_tokens=False).ids)

    def _as_text(self, token: int) -> list[int]:
        # SentencePiece vocabularies list "</s>" among their ordinary pieces too, so it can still slip in.
        if token not in self._controls or token == self.pretrained.unk_token_id:
            return [token]
        return list(self.pretrained.convert_tokens_to_ids(list(self._controls[token])))


def padded(rows: Sequence[list[int]], filler: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [filler] * (width - len(row)) for row in rows])
