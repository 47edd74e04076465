import csv

import pytest

from evenhand import Audit, publish

FOLDERS = ["annotate_debate", "annotate_extend", "annotate_quorum", "annotate_readers", "annotate_split"]


def rows(folder):
    with (folder / "scores.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("name", FOLDERS)
def test_a_stored_annotation_is_published_without_its_texts(released, name, tmp_path):
    before = rows(released / name)
    archive = publish(released / name, tmp_path / "archive", no_texts=True)
    written = b"".join(path.read_bytes() for path in archive.folder.iterdir())
    assert [row["text"] for row in before if row["text"] and row["text"][:20].encode() in written] == []
    assert [row["bias_score"] for row in rows(archive.folder)] == [row["bias_score"] for row in before]
    with Audit(archive.folder) as audit:
        assert audit.replay().ok
        assert audit.show(audit.list(limit=1)[0].number).turns
