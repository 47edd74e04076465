"""Downloading from a URL, the Hugging Face hub or conda-forge, with errors that say what to do."""

import hashlib
import io
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, cast

from filelock import FileLock

from evenhand.compute.progress import Advance, one_time_work
from evenhand.compute.quiet import quiet
from evenhand.core.errors import UsageError

CONDA_CHANNEL = "https://conda.anaconda.org/conda-forge/noarch"


def _ignore(*_: object, **__: object) -> None:
    """Stands in for a progress bar where there is none."""


def download(url: str, checksum: str, *, if_different: str) -> bytes:
    """The content at a URL. `if_different` says what to do if its SHA-256 is not the checksum."""
    from huggingface_hub import get_session

    try:  # The hub's client keeps to HF_HUB_OFFLINE, and to the user's proxy and certificates.
        content = get_session().get(url, follow_redirects=True, timeout=60).raise_for_status().content
    except Exception as error:  # Its HTTP library varies by release.
        raise _failure(url, error, "Check your connection.") from error
    if hashlib.sha256(content).hexdigest() != checksum:
        raise UsageError(f"{url} does not match its checksum, and was not saved; {if_different}.")
    return content


def list_files(repository: str, revision: str | None) -> dict[str, int]:
    """The size of each file at the top of a repository."""
    from huggingface_hub import RepoFile, list_repo_tree

    with hub_errors(repository, revision):
        entries = list_repo_tree(repository, revision=revision)
        return {entry.path: entry.size for entry in entries if isinstance(entry, RepoFile)}


def download_from_hub(repository: str, file: str, revision: str | None, advance: Advance = _ignore) -> Path:
    """The path of a file in the cache. `advance` is told of each part that arrives, in bytes."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class HiddenBar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]
            advance(options.get("initial", 0))  # What an interrupted download has left.

        def update(self, n: float | None = 1) -> None:
            advance(n or 0)

        # Without these, the hub opens a second bar for the same bytes.
        update_transfer = set_transfer_postfix_str = staticmethod(_ignore)

    with hub_errors(repository, revision):
        return Path(hf_hub_download(repository, file, revision=revision, tqdm_class=HiddenBar))


def downloading(what: str, size: int) -> AbstractContextManager[Advance]:
    """Check that a download fits on the disk, and show its progress."""
    from huggingface_hub import is_offline_mode

    if is_offline_mode():
        return nullcontext(_ignore)
    check_disk(what, size)
    return one_time_work(f"Downloading {what} ({in_bytes(size)})", size)


def check_disk(what: str, size: int) -> None:
    """Refuse to add this many bytes to the model cache unless its disk has room."""
    from huggingface_hub import constants

    cache = Path(constants.HF_HUB_CACHE).absolute()
    free = shutil.disk_usage(next(folder for folder in (cache, *cache.parents) if folder.exists())).free
    if size > free:
        raise UsageError(
            f"There is no room for {what}: {in_bytes(size)} is needed in {cache}, and {in_bytes(free)} is "
            "free. Free some space, or set HF_HOME to a folder on another disk."
        )


def in_bytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


@contextmanager
def hub_errors(repository: str, revision: str | None) -> Iterator[None]:
    """Silence the hub's logs, and turn its failures into a `UsageError`."""
    try:
        with quiet("huggingface_hub"):
            yield
    except UsageError:
        raise
    except Exception as error:  # The hub lets through its HTTP library's errors, which vary by release.
        wanted = f"{repository} at revision {revision}" if revision else repository
        advice = (
            "Check the name, your connection and your disk space, set HF_TOKEN if the model is gated, "
            "or give its folder."
        )
        raise _failure(f"{wanted} from the Hugging Face hub", error, advice) from error


def _failure(wanted: str, error: Exception, advice: str) -> UsageError:
    from huggingface_hub import is_offline_mode

    if is_offline_mode():
        advice = "It is not in the cache, and HF_HUB_OFFLINE is set. Unset that for one run."
    return UsageError(f"Could not get {wanted} ({type(error).__name__}). {advice}")


def fetch_conda_package(package: str, checksum: str, size: int) -> Path:
    """The folder with a package's files. It is downloaded if need be."""

    def fetch(folder: Path) -> None:
        with downloading(package, size):
            content = download(f"{CONDA_CHANNEL}/{package}.conda", checksum, if_different="try again later")
        _extract(content, package, folder)

    return cached_asset(package, fetch)


def cached_asset(name: str, make: Callable[[Path], None]) -> Path:
    """A file or folder in the cache. `make` writes it if need be, and it appears whole or not at all."""
    from huggingface_hub import constants

    path = Path(constants.HF_ASSETS_CACHE, "evenhand", name)
    if path.exists():
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"), TemporaryDirectory(dir=path.parent) as scratch:
            if not path.exists():
                make(draft := Path(scratch, name))
                draft.rename(path)
    except OSError as error:
        raise UsageError(f"Cannot write {path} ({error.strerror}); set HF_HOME to another folder.") from error
    return path


def _extract(content: bytes, package: str, folder: Path) -> None:
    import pyarrow

    packed = zipfile.ZipFile(io.BytesIO(content)).read(f"pkg-{package}.tar.zst")
    stream = pyarrow.CompressedInputStream(pyarrow.BufferReader(packed), "zstd")
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        # Only plain files are taken. Python has no filter for `extractall` before 3.11.4.
        for member in filter(tarfile.TarInfo.isfile, archive):
            path = (folder / member.name).resolve()
            if not path.is_relative_to(folder.resolve()):
                raise UsageError(f"{package} has a file outside its own folder, and was not saved.")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(cast(IO[bytes], archive.extractfile(member)), file)
