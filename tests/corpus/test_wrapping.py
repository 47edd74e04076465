import textwrap

import pytest

from evenhand.core.errors import UsageError
from evenhand.corpus import read_table
from evenhand.corpus.loading import load_corpus, with_unit
from evenhand.corpus.sentences import document_sentences

PARAGRAPHS = [
    [
        "The library committee met on Tuesday and agreed to close the reading room for the whole winter.",
        "Dr. Okafor, who chairs it, told The Gazette that the old boiler in Mill Lane was beyond repair.",
    ],
    ["Readers will be sent to the United Reformed Church, where a well-stocked trolley is to stand."],
    ["Nobody could say when the room would open again, or who would pay for all of the work that it needs."],
]
SENTENCES = [sentence for paragraph in PARAGRAPHS for sentence in paragraph]


def wrapped(width, gap="\n\n", **options):
    return gap.join(textwrap.fill(" ".join(each), width, **options) for each in PARAGRAPHS)


def sentences(text, **options):
    return [sentence for sentence, _ in document_sentences(text, **options)]


@pytest.mark.parametrize("gap", ["\n\n", "\n"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_paragraphs_lines_are_joined_at_any_width(gap, ending):
    for width in range(30, 130):
        assert sentences(wrapped(width, gap).replace("\n", ending)) == SENTENCES, width


def test_a_heading_straight_above_a_wrapped_paragraph_stands_alone():
    text = "Reading room to close\nBy Staff\n" + wrapped(60, initial_indent="    ")
    assert sentences(text) == ["Reading room to close", "By Staff", *SENTENCES]


@pytest.mark.parametrize(
    "lines",
    [
        [
            "Ferry fares rise again this spring",
            "School roof is to be mended soon",
            "Market moves to the square",
        ],
        ["You will need:", "two large eggs", "some plain flour", "milk"],
        ["The council's plans for the coming year", "- close the library", "- sell the old baths."],
        ["# The council's plans for the coming year", "Nobody had seen them before Monday."],
        ["Council agrees to close the old reading room", "The vote was taken on Tuesday night."],
        ["Fares are too high in the U.S.", "The school roof is to be mended.", "Nobody came to the market."],
        ["so tired of this council", "they never listen", "what a joke lol"],
    ],
    ids=["headlines", "bare list", "list", "Markdown", "heading", "sentences", "posts"],
)
def test_headings_lists_and_separate_texts_are_not_run_together(lines):
    assert sentences("\n".join(lines)) == lines


@pytest.mark.parametrize(
    ("text", "joined"),
    [
        ("The plan is\nreckless.", "The plan is reckless."),
        ("She flew to the\nUnited States.", "She flew to the United States."),
        ("- close the library and sell off\n  its books\n- go", "- close the library and sell off its books"),
        ("> The plan that you sent is\n> reckless.", "> The plan that you sent is reckless."),
        ("市议会" * 10 + "\n" + "表决了" * 4 + "。", "市议会" * 10 + "表决了" * 4 + "。"),
    ],
)
def test_a_short_cell_is_joined_too(text, joined):
    assert sentences(text)[0] == joined


@pytest.mark.parametrize("name", ["a.txt", "a.text", "a"])
@pytest.mark.parametrize("spacing", ["\n", "\n\n"])
def test_a_wrapped_file_is_refused_with_the_flag_that_reads_it(tmp_path, name, spacing):
    (tmp_path / name).write_text(wrapped(72).replace("\n", spacing))
    with pytest.raises(UsageError, match=r"look wrapped: line 1 .*--split sentences.*folder.*--as-is"):
        read_table(tmp_path / name)


def test_a_wrapped_file_that_will_be_split_is_one_document_with_every_character(tmp_path):
    text = "\r\n  " + wrapped(72).replace("\n", "\r\n")
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_table(with_unit(tmp_path / "a.txt", "documents")).rows == [["a.txt", text]]


def test_as_is_takes_each_line_for_a_text(tmp_path):
    (tmp_path / "a.txt").write_text(text := wrapped(72, "\n"))
    assert load_corpus(tmp_path / "a.txt", None, as_is=True).texts == text.split("\n")
    assert sentences("The plan is\nreckless.", as_is=True) == ["The plan is", "reckless."]


@pytest.mark.parametrize(
    "lines",
    [
        SENTENCES,
        [sentence.rstrip(".") for sentence in SENTENCES],
        [f"the council put off repair number {n}{'.' * (n % 3 == 0)}" for n in range(20)],
        [f"市议会今天表决通过了关闭图书馆阅览室的第{n}号决议草案并予以公布" for n in range(20)],
    ],
    ids=["sentences", "headlines", "lower case", "Chinese"],
)
def test_one_text_a_line_stays_so_even_when_it_will_be_split(tmp_path, lines):
    (tmp_path / "a.txt").write_text("\n".join(lines), "utf-8")
    assert read_table(with_unit(tmp_path / "a.txt", "documents")).column("text") == lines
