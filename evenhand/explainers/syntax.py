"""Parts of speech and dependencies, from spaCy's English pipeline."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from evenhand.compute.download import fetch_conda_package
from evenhand.core.messages import Message
from evenhand.core.text import well_formed

_NAME, _VERSION = "en_core_web_md", "3.8.0"
PIPELINE = f"{_NAME}-{_VERSION}"
_CHECKSUM = "7f17980c348cfb26040533a7f94aa228740375c5645256b1861a52a546f14a6c"
_SIZE = 30_000_000


class Token(Message):
    """A word of a parsed text."""

    text: str
    start: int
    tag: str
    """Its part of speech in the Penn Treebank's terms, such as NNS for a plural noun."""
    role: str
    """Its relation to its head, such as nsubj for a subject."""
    head: int
    """Where the word that it depends on starts. A sentence's root depends on itself."""
    entity: str
    """The kind of name that it is part of, such as PERSON or LANGUAGE, or ""."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Parse(Message):
    """The words of a text, and how they depend on each other."""

    tokens: tuple[Token, ...]

    def head_of(self, token: Token) -> Token:
        return next(each for each in self.tokens if each.start == token.head)

    def main_word(self, start: int, end: int) -> Token:
        """The word in a span on which the others there depend."""
        inside = [token for token in self.tokens if token.start < end and start < token.end]
        return next((token for token in reversed(inside) if not start <= token.head < end), inside[-1])

    def dependents(self, token: Token, *roles: str) -> Iterator[Token]:
        return (each for each in self.tokens if each.head == token.start and each.role in roles)


def load_parser(_: str) -> Callable[[list[str]], list[Parse]]:
    """The pipeline as a function of texts. A copy that is installed as a package needs no download."""
    import spacy

    package = f"spacy-model-{PIPELINE}-pyhd8ed1ab_0"
    source: str | Path = _NAME
    if not find_spec(_NAME):
        source = fetch_conda_package(package, _CHECKSUM, _SIZE) / "site-packages" / _NAME / PIPELINE
    pipeline = spacy.load(source, exclude=["lemmatizer"])
    return lambda texts: [
        Parse(
            tokens=tuple(
                Token(text=t.text, start=t.idx, tag=t.tag_, role=t.dep_, head=t.head.idx, entity=t.ent_type_)
                for t in document
            )
        )
        for document in pipeline.pipe(map(well_formed, texts))
    ]
