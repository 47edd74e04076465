"""Writes `stored/folders.tar.xz`. Run it with the release, as README.md shows."""

import json
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from release import programs, reading, toy_inputs
from release.fake_models import offline

from evenhand import Audit, RuleBook, Viewer

_LEFT_OUT = (".lock", "-wal", "-shm")


def write_folders():
    toy_inputs.write_inputs()
    toy_inputs.write_hub()
    programs.train_explainer(programs.EXPLAINER)
    programs.train_classifier(programs.CLASSIFIER)
    rules = RuleBook("fair_predict")
    rules.add(programs.RULES)
    rules.delete(3)
    programs.start_chat("fair_chat")
    results = {name: reading.returned(name, run(name)) for name, run in programs.PROGRAMS.items()}
    programs.annotate_corpus(programs.STOPPED, max_calls=40)
    write_reviews("annotate_quorum")
    expected = {
        name: {"returned": results.get(name), "conversations": reading.conversations(name)}
        for name in programs.FOLDERS
    }
    Path("expected.json").write_text(json.dumps(expected))


def write_reviews(folder):
    with Audit(folder) as audit:
        tuples = [entry.conversation for entry in audit.list(stage="compare", limit=2)]
    with Viewer(folder) as viewer:
        for name, conversation in zip(("Reviewer One", "Reviewer Two"), tuples, strict=True):
            reading.fetch(viewer, "/review", {"tuple": conversation, "name": name, "most": "A", "least": "B"})


def pack(root):
    """Only one folder keeps the search index that reading it left, to save space."""
    reading.STORED.mkdir(exist_ok=True)
    with tarfile.open(reading.ARCHIVE, "w:xz", preset=9) as archive:
        for path in sorted(root.rglob("*")):
            is_index = path.name == "index.sqlite" and path.parent.name != "annotate_umad"
            if path.is_file() and not is_index and not path.name.endswith(_LEFT_OUT):
                if str(root).encode() in path.read_bytes():
                    raise SystemExit(f"{path} holds an absolute path.")
                entry = tarfile.TarInfo(path.relative_to(root).as_posix())
                entry.size = path.stat().st_size
                with path.open("rb") as stream:
                    archive.addfile(entry, stream)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, offline(Path(scratch)):
        write_folders()
        pack(Path(scratch))
