"""Splitting a text into sentences, and replacing some of them."""

from collections.abc import Iterator, Sequence

from sentencex import get_sentence_boundaries

from evenhand.corpus.columns import joined_columns
from evenhand.corpus.markup import Span as Span
from evenhand.corpus.markup import as_block, visible_blocks
from evenhand.corpus.table import Table
from evenhand.corpus.texts import Corpus
from evenhand.corpus.wrapping import line_spans, on_one_line, paragraph_spans

PLACE_COLUMNS = ("source_row", "start", "end")


def sentence_spans(text: str) -> list[Span]:
    """Each sentence, without the space around it. Stretches with no word, such as "...", are left out."""
    spans = []
    for found in get_sentence_boundaries("en", text):
        sentence, start = found["text"], found["start_index"]
        if any(map(str.isalnum, sentence)):
            spans.append((start + len(sentence) - len(sentence.lstrip()), start + len(sentence.rstrip())))
    return spans


def document_sentences(text: str, *, as_is: bool = False) -> Iterator[tuple[str, Span]]:
    """Each sentence as a reader sees it, with the stretch of the text that it comes from.

    With `as_is`, markup stays and no lines are joined.
    """
    for block in [as_block(text)] if as_is else visible_blocks(text):
        for first, last in line_spans(block.text) if as_is else paragraph_spans(block.text):
            paragraph = block.text[first:last]
            for start, end in sentence_spans(paragraph.replace("\r", " ").replace("\n", " ")):
                yield on_one_line(paragraph[start:end]), block.source_span(first + start, first + end)


def split_sentences(corpus: Corpus, numbers: Sequence[int], *, as_is: bool = False) -> Corpus:
    """A row for each sentence, with its document's number. A document with none keeps one blank row."""
    table, column = corpus.table, corpus.table.index(corpus.text_column)
    rows = [
        [*row[:column], sentence, *row[column + 1 :], str(number + 1), str(start), str(end)]
        for number, row in zip(numbers, table.rows, strict=True)
        for sentence, (start, end) in [*document_sentences(row[column], as_is=as_is)] or [("", (0, 0))]
    ]
    columns = joined_columns(table.columns, PLACE_COLUMNS)
    return Corpus.of(Table(columns, rows, table.name), columns[column], None)


def splice(text: str, replacements: dict[Span, str]) -> str:
    """The text with these spans replaced, and every other character as it was."""
    for (start, end), replacement in sorted(replacements.items(), reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
