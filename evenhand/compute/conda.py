"""Models that conda-forge publishes, unpacked once into the user's cache."""

import io
import tarfile
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from evenhand.compute.download import download
from evenhand.compute.hub import announce_download
from evenhand.core.errors import UsageError

CHANNEL = "https://conda.anaconda.org/conda-forge/noarch"


def unpacked(package: str, checksum: str, size: int) -> Path:
    """The folder with a package's files. It is downloaded if need be, and appears whole or not at all."""
    from huggingface_hub import constants

    folder = Path(constants.HF_ASSETS_CACHE, "evenhand", package)
    if folder.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), TemporaryDirectory(dir=folder.parent) as scratch:
            if not folder.exists():
                announce_download(package, size)
                content = download(f"{CHANNEL}/{package}.conda", checksum, if_different="try again later")
                _extract(content, package, draft := Path(scratch, package))
                draft.rename(folder)
    except OSError as error:
        raise UsageError(
            f"Cannot write {folder} ({error.strerror}); set HF_HOME to another folder."
        ) from error
    return folder


def _extract(content: bytes, package: str, folder: Path) -> None:
    import pyarrow

    packed = zipfile.ZipFile(io.BytesIO(content)).read(f"pkg-{package}.tar.zst")
    stream = pyarrow.CompressedInputStream(pyarrow.BufferReader(packed), "zstd")
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        archive.extractall(folder, filter="data")
