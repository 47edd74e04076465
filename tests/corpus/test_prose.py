import base64
import json
from pathlib import Path

import pytest

from evenhand.core.errors import UsageError
from evenhand.corpus import read_table
from evenhand.corpus.loading import load_corpus
from evenhand.corpus.markup import visible_text
from evenhand.corpus.prose import check_texts

POSTS = [
    {"post": {"id": f"9{n}", "body": f"The plan, number {n}, is reckless.", "tags": []}} for n in range(6)
]
PROGRAM = """import os
from pathlib import Path

def count(path, limit=3):
    # Count the words in a file.
    words = Path(path).read_text().split()
    if len(words) > limit:
        raise ValueError("too many")
    return len(words)
"""
FILES = {
    "archive.js": ("window.posts.part0 = " + json.dumps(POSTS, indent=2), "JSON"),
    "minified.js": ("var posts = " + json.dumps(POSTS) + ";", "JSON"),
    "callback.txt": ("load(" + json.dumps(POSTS, indent=1) + ")", "JSON"),
    "stream.txt": ("".join(f"data: {json.dumps(post)}\n" for post in POSTS), "JSON"),
    "server.txt": ("".join(f"2021-03-01 10:00:0{n} INFO Started a worker\n" for n in range(5)), "log"),
    "printed.txt": ("\n".join(map(repr, POSTS)), "JSON"),
    "feed.xml": (
        "<feed>\n" + "<item>\n<title>Fares rise, again</title>\n</item>\n" * 5 + "</feed>",
        "markup",
    ),
    "count.py": (PROGRAM, "program code"),
    "count.txt": (PROGRAM, "program code"),
    "site.css": ("h1, h2 {\n  color: red;\n  margin: 0 auto;\n}\n", "program code"),
    "settings.txt": ("name: ferry\nport: 80\nhosts:\n  - name: north\n", "program code or settings"),
    "image.txt": (base64.encodebytes(bytes(range(256)) * 3).decode(), "encoded data"),
    "ids.csv": ("text\n" + "\n".join(f"3f2a9c{n}-77b1" for n in range(9)), "ids"),
    "links.csv": ("text\n" + "\n".join(f"https://example.org/{n}" for n in range(9)), "links"),
    "scores.csv": ("text\n0.5\n-1.25\n3\n", "numbers"),
    "film.srt": (
        "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\nGo home.\n\n" for n in range(9)),
        "numbers",
    ),
}
TEXTS = {
    "posts": [
        "@sam lol https://t.co/a1b2c3",
        "#vote2020 #now",
        "RT @a_b: so true :)",
        "\U0001f602",
        "10/10",
        "ok",
    ],
    "words": ["reckless", "far-right", "COVID-19", "U.S.", "import", "return", "and/or", "e-mail"],
    "Chinese": ["市议会今天表决。", "2020年预算增加了百分之三", "太糟糕了"],
    "Thai": ["สภาลงมติวันนี้", "แผนนี้แย่มาก"],
    "quotations": [
        '"Never": that was her answer.',
        "[deleted]",
        "{name} is a [MASK].",
        '"No," he said, "no"',
    ],
    "remarks": ["tax = theft", "if you ask me (and nobody does) it stinks", "edit: a typo", "What a mess"],
    "verse": ["for the rain it raineth;", "let it be (so they say)", "from dawn to dusk;"],
}


@pytest.mark.parametrize("name", FILES)
def test_what_is_not_prose_is_refused_for_what_it_looks_like(tmp_path, name):
    content, kind = FILES[name]
    (tmp_path / name).write_text(content)
    with pytest.raises(UsageError, match=f"looks like [a-z ]*{kind}.*--as-is"):
        load_corpus(tmp_path / name, None)


def test_a_folder_of_data_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text(json.dumps(POSTS, indent=2))
    with pytest.raises(UsageError, match="looks like JSON"):
        load_corpus(tmp_path, None)


def test_as_is_overrides_the_check(tmp_path):
    (tmp_path / "count.py").write_text(PROGRAM)
    assert load_corpus(tmp_path / "count.py", None, as_is=True).texts[0] == "import os"


@pytest.mark.parametrize("kind", TEXTS)
def test_real_texts_pass_and_stay_as_they_are(kind):
    assert load_corpus(TEXTS[kind], None).texts == TEXTS[kind]


@pytest.mark.parametrize("file", ["babe/test.csv", "edos/test.csv", "toxicbias/toxicbias_val.csv"])
def test_public_corpora_pass_as_files_of_lines(public_data: Path, tmp_path, file):
    table = read_table(public_data / file)
    lines = [" ".join(text.split()) for text in table.column("text" if table.has("text") else "comment_text")]
    (tmp_path / "a.txt").write_text("\n".join(lines), "utf-8")
    assert load_corpus(tmp_path / "a.txt", None).row_texts == list(map(visible_text, lines))


def test_a_few_bare_links_among_texts_pass():
    assert check_texts(["https://example.org/a", *(f"A plan, number {n}." for n in range(4))], "a") is None
