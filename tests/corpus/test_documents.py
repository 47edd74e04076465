import zipfile

import pytest
from structlog.testing import capture_logs

from evenhand.core.errors import UsageError
from evenhand.corpus import limits, read_table
from evenhand.corpus.loading import load_corpus

PAGE = "<!doctype html>\n<html><head><title>Tab</title></head>\n<body><p>Fares\nrise.</p></body></html>"
BODY = """<w:p><w:r><w:t>Fares rise</w:t></w:r></w:p>
<w:p><w:r><w:t xml:space="preserve">A </w:t></w:r><w:del><w:r><w:delText>fine</w:delText></w:r></w:del>
<w:ins><w:r><w:t>vile</w:t></w:r></w:ins><w:r><w:t xml:space="preserve"> R&amp;D plan.</w:t><w:br/>
<w:t>Next</w:t></w:r></w:p><w:tbl><w:tr><w:tc><w:p><w:r><w:t>A cell</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"""
WORD_TEXT = "Fares rise\n\nA vile R&D plan.\n\nNext\n\nA cell"


def write_word(path, body=BODY):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "word/document.xml", f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
        )


def test_a_folder_takes_pages_and_word_documents_but_not_what_programs_leave_beside_them(tmp_path):
    write_word(tmp_path / "a.DOCX")
    (tmp_path / "b_files").mkdir()
    for name in ("b.htm", "b_files/frame.html", "~$a.docx", "d.pdf"):
        (tmp_path / name).write_text(PAGE)
    (tmp_path / "c.txt").write_bytes(b" Plain\r\ntext. ")
    with capture_logs() as logs:
        corpus = load_corpus(tmp_path, None)
    assert corpus.table.column("file") == ["a.DOCX", "b.htm", "c.txt"]
    assert corpus.texts == [WORD_TEXT, "Fares rise.", "Plain\ntext."]
    assert [entry["first"] for entry in logs] == ["d.pdf"]


def test_a_single_word_document_is_one_text(tmp_path):
    write_word(tmp_path / "a.docx")
    assert read_table(tmp_path / "a.docx").rows == [["a.docx", WORD_TEXT]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", PAGE),
        ("a.txt", PAGE),
        ("a.txt", "<div>\n<p>Fares\nrise.</p></div>"),
        ("a.md", "Fares rise.\n"),
    ],
)
def test_a_single_page_is_one_text(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert load_corpus(tmp_path / name, None).texts == ["Fares rise."]


def test_a_file_with_a_piece_of_html_on_each_line_is_still_one_text_a_line(tmp_path):
    (tmp_path / "a.txt").write_text("<p>One.</p>\n<p>Two.</p>\n")
    assert load_corpus(tmp_path / "a.txt", None).texts == ["One.", "Two."]


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8", "utf-16"])
def test_a_page_is_read_in_the_encoding_that_it_names_unless_it_is_unicode(tmp_path, encoding):
    (tmp_path / "a.html").write_text('<meta charset="windows-1251"><p>Цены выросли.</p>', encoding)
    assert load_corpus(tmp_path / "a.html", None).texts == ["Цены выросли."]


@pytest.mark.parametrize("content", [b"", b"\xd0\xcf\x11\xe0 locked", b"PK\x05\x06" + bytes(18)])
def test_a_broken_word_document_is_named(tmp_path, content):
    (tmp_path / "a.docx").write_bytes(content)
    with pytest.raises(UsageError, match=r"a\.docx does not open as a Word document"):
        read_table(tmp_path)


def test_a_word_document_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    write_word(tmp_path / "a.docx", BODY * 1000)
    with pytest.raises(UsageError, match="once unpacked, holds over"):
        read_table(tmp_path / "a.docx")
