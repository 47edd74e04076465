"""What must hold for any input. The examples are seeded, so a run is repeatable."""

import csv
import io
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand import Message, UsageError
from evenhand.agents.replies import Complaint, parse_reply
from evenhand.agents.swapping.messages import Alternative, Keyword, Slot
from evenhand.corpus import Corpus, read_table
from evenhand.corpus.sentences import sentence_spans
from evenhand.scaling import design_tuples
from evenhand.workflows.augmentation.composing import Composer

quick = settings(derandomize=True, max_examples=100, deadline=None)
CELLS = st.text('ab é,;\t|"\n', max_size=8)


@quick
@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from(["", "A survey\n\n"]),
)
def test_a_table_reads_the_same_in_any_dialect(tmp_path_factory, rows, delimiter, ending, encoding, title):
    rows, stream = [[str(number), *row] for number, row in enumerate(rows)], io.StringIO()
    csv.writer(stream, delimiter=delimiter, lineterminator=ending).writerows([["id", "text", "note"], *rows])
    (path := tmp_path_factory.getbasetemp() / "dialect.csv").write_bytes(
        (title + stream.getvalue()).encode(encoding)
    )
    assert read_table(path).rows == rows


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "txt", "xlsx", "parquet"])
@quick
@given(content=st.binary(max_size=60) | st.text('{}[]":,1a \n\r\0', max_size=40).map(str.encode))
def test_any_file_gives_a_corpus_or_a_message(tmp_path_factory, suffix, content):
    (path := tmp_path_factory.getbasetemp() / f"any.{suffix}").write_bytes(content)
    with suppress(UsageError):
        table = Corpus.load(path).table
        assert all(len(row) == len(table.columns) for row in table.rows)


class Said(Message):
    reason: str


@quick
@given(
    reason=st.text(),
    prose=st.text(st.characters(exclude_characters="{<")),
    wrapping=st.sampled_from(
        ["{0}", "{1}{0}{1}", "```json\n{0}\n```{1}", '<think>{{"reason": "no"}}</think>{1}{0}']
    ),
    ascii=st.booleans(),
)
def test_a_reply_is_found_in_any_wrapping(reason, prose, wrapping, ascii):
    written = wrapping.format(json.dumps({"reason": reason}, ensure_ascii=ascii), prose)
    assert parse_reply(written, Said).reason == reason


@quick
@given(
    st.lists(st.sampled_from(["{", "}", '"reason"', ":", '"a"', "1", "[", "\\", "<think>", "</think>"])).map(
        "".join
    )
)
def test_any_reply_gives_a_message_or_a_complaint(written):
    with suppress(Complaint):
        assert parse_reply(written, Said).reason in written


@quick
@given(size=st.integers(2, 6), extra=st.integers(0, 20), count=st.integers(1, 30), seed=st.integers(0, 99))
def test_a_design_is_even_in_every_prefix(size, extra, count, seed):
    design = design_tuples(size + extra, count, size=size, seed=seed)
    shown = np.cumsum([np.bincount(row, minlength=size + extra) for row in design], axis=0)
    assert all(len(set(row)) == size for row in design) and np.ptp(shown, axis=1).max() <= 1
    assert np.array_equal(design_tuples(size + extra, count // 2, size=size, seed=seed), design[: count // 2])


@quick
@given(
    parts=st.lists(st.text(max_size=8) | st.sampled_from(["a", "An", "the"]), min_size=2, max_size=4),
    seed=st.integers(0, 9),
)
def test_a_variant_is_its_source_with_the_recorded_swaps_and_nothing_else(parts, seed):
    text, starts = " Kenyan ".join(parts), np.cumsum([len(part) + 8 for part in parts[:-1]]) - 7
    kind = {"text": "Kenyan", "category": "origin", "subcategory": "african", "entity": "kenyan"}
    keywords = tuple(Keyword(start=start, end=start + 6, **kind) for start in starts)
    others = tuple(Alternative(subcategory=word, words=(word,) * len(keywords)) for word in ("Irish", "Thai"))
    variants = Composer({"origin"}, seed).compose(
        text, [Slot(keywords=keywords, alternatives=others)], 3, {text}
    )
    assert len({text, *(variant.text for variant in variants)}) == 3
    for variant in variants:
        rebuilt = text
        for swap in sorted(variant.swaps, key=lambda swap: -swap.start):
            assert text[swap.start : swap.end] == swap.old
            rebuilt = rebuilt[: swap.start] + swap.new + rebuilt[swap.end :]
        assert rebuilt == variant.text and "Kenyan" not in rebuilt


@quick
@given(
    st.lists(st.sampled_from(["Dr.", "It", "ran", "é", "😀", ".", "?", '"', " ", "\n", "\r\n", "3.5"])).map(
        "".join
    )
)
def test_sentences_hold_every_word_once(text):
    def letters(text):
        return "".join(filter(str.isalnum, text))

    assert letters("".join(text[start:end] for start, end in sentence_spans(text))) == letters(text)
