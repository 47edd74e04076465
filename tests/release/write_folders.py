"""Writes the archive of the latest release's folders. Run it with that release, as README.md shows."""

import asyncio
import json
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from release import programs, reading, toy_inputs
from release.fake_models import TEXTS, batch_provider, offline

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
    finished, stopped = programs.FINISHED[programs.LATEST], programs.STOPPED[programs.LATEST]
    finished["annotate_edited"]("annotate_edited", source=TEXTS)
    results = {name: reading.returned(name, run(name)) for name, run in finished.items()}
    programs.annotate_corpus("annotate_stopped", max_calls=programs.CALLS_BEFORE_THE_STOP)
    asyncio.run(send_a_batch_and_quit("annotate_batch_sent"))
    write_reviews("annotate_quorum")
    expected = {
        name: {"returned": results.get(name), "conversations": reading.conversations(name)}
        for name in [*finished, *stopped]
    }
    Path("expected.json").write_text(json.dumps(expected))


async def send_a_batch_and_quit(folder):
    with batch_provider() as provider:
        provider.batches.held = True
        running = asyncio.create_task(programs.annotate_in_batches(folder, provider))
        while not provider.batches.made:
            await asyncio.sleep(0.05)
        await asyncio.sleep(1)  # For the batch's id to be recorded.
        running.cancel()
        await asyncio.wait([running])
        sent = [provider.batches.made, provider.batches.files]
    programs.SENT_BATCH.write_text(json.dumps(sent))


def write_reviews(folder):
    with Audit(folder) as audit:
        tuples = [entry.conversation for entry in audit.list(stage="compare", limit=2)]
    with Viewer(folder) as viewer:
        for name, conversation in zip(("Reviewer One", "Reviewer Two"), tuples, strict=True):
            reading.fetch(viewer, "/review", {"tuple": conversation, "name": name, "most": "A", "least": "B"})


def pack(root):
    """Only one folder keeps the search index that reading it left, to save space."""
    with tarfile.open(reading.STORED / f"{programs.LATEST}.tar.xz", "w:xz", preset=9) as archive:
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
        shutil.rmtree("hub")
        pack(Path(scratch))
