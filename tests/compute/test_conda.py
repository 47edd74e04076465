import hashlib
import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pyarrow
import pytest
from huggingface_hub import constants

from evenhand import UsageError
from evenhand.compute import download


@pytest.fixture
def checksum(tmp_path, monkeypatch, request):
    """Serves the package "toy" on loopback."""
    (tmp_path / "weights.txt").write_text("1 2 3")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.add(tmp_path / "weights.txt", getattr(request, "param", "model/weights.txt"))
    with zipfile.ZipFile(tmp_path / "toy.conda", "w") as package:
        package.writestr("pkg-toy.tar.zst", pyarrow.compress(packed.getvalue(), "zstd", asbytes=True))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(download, "CONDA_CHANNEL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
        yield hashlib.sha256((tmp_path / "toy.conda").read_bytes()).hexdigest()
        server.shutdown()


def test_a_package_is_downloaded_once(checksum, tmp_path):
    folder = download.fetch_conda_package("toy", checksum, 1)
    (tmp_path / "toy.conda").unlink()
    assert (folder / "model" / "weights.txt").read_text() == "1 2 3"
    assert download.fetch_conda_package("toy", checksum, 1) == folder


def test_a_package_that_has_changed_is_not_kept(checksum, tmp_path):
    with pytest.raises(UsageError, match="does not match its checksum"):
        download.fetch_conda_package("toy", checksum[::-1], 1)
    assert not (tmp_path / "cache" / "evenhand" / "toy").exists()


def test_a_failed_download_names_its_address(checksum):
    with pytest.raises(UsageError, match=r"Could not get .*other\.conda"):
        download.fetch_conda_package("other", checksum, 1)


@pytest.mark.parametrize("checksum", ["../weights.txt"], indirect=True)
def test_a_file_outside_the_package_is_refused(checksum):
    with pytest.raises(UsageError, match="outside its own folder"):
        download.fetch_conda_package("toy", checksum, 1)


def test_offline_a_missing_package_is_not_downloaded(checksum, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UsageError, match="HF_HUB_OFFLINE is set"):
        download.fetch_conda_package("toy", checksum, 1)
