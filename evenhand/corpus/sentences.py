"""Splitting a text into sentences, and replacing some of them."""

from sentencex import get_sentence_boundaries

Span = tuple[int, int]


def sentence_spans(text: str) -> list[Span]:
    """Each sentence, without the space around it. Stretches with no word, such as "...", are left out."""
    spans = []
    for found in get_sentence_boundaries("en", text):
        sentence, start = found["text"], found["start_index"]
        if any(map(str.isalnum, sentence)):
            spans.append((start + len(sentence) - len(sentence.lstrip()), start + len(sentence.rstrip())))
    return spans


def splice(text: str, replacements: dict[Span, str]) -> str:
    """The text with these spans replaced, and every other character as it was."""
    for (start, end), replacement in sorted(replacements.items(), reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
