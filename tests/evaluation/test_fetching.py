import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from evenhand.evaluation import datasets
from evenhand.evaluation.fetching import SOURCES

BABE = ("\ufefftext;label_bias\r\n" + "".join(f"Sentence {n}, say;Biased\r\n" for n in range(200))).encode()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The URL of a server with a stand-in for BABE, and the file that it serves."""
    source = replace(SOURCES["babe"], files={"data/all.csv": hashlib.sha256(BABE).hexdigest()})
    monkeypatch.setitem(SOURCES, "babe", source)
    file = tmp_path / "site" / source.repository / source.commit / "data" / "all.csv"
    file.parent.mkdir(parents=True)
    file.write_bytes(BABE)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", file
        server.shutdown()


def test_a_set_is_fetched_once_with_its_credit_and_split(cli, mirror):
    url, file = mirror
    result = cli("data", "fetch", "babe", "--mirror", url)
    assert (
        "Spinde" in result.stdout
        and "AGPL" in result.stdout
        and Path("data/babe/all.csv").read_bytes() == BABE
    )
    train, test = (datasets.babe(Path("data"), split) for split in ("train", "test"))
    assert len(train | test) == len(train) + len(test) == 200 and 30 < len(test) < 70
    file.unlink()
    assert cli("data", "fetch", "babe", "--mirror", url).exit_code == 0


@pytest.mark.parametrize(
    ("spoil", "said"), [(lambda f: f.write_text("other"), "checksum"), (Path.unlink, "Could not get")]
)
def test_a_wrong_or_missing_file_is_not_saved(cli, mirror, spoil, said):
    spoil(mirror[1])
    result = cli("data", "fetch", "babe", "--mirror", mirror[0])
    assert result.exit_code == 2 and said in result.stderr and not Path("data").exists()


@pytest.mark.parametrize("name", ["fsb", "toxicbias"])
def test_the_checksums_are_those_of_the_published_files(public_data, name):
    for path, checksum in SOURCES[name].files.items():
        assert hashlib.sha256((public_data / name / Path(path).name).read_bytes()).hexdigest() == checksum
