"""Where a ready-made GGUF file comes from: the disk, or the Hugging Face hub. All of this may block."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from evenhand.compute.download import announce_download, download_from_hub, list_files
from evenhand.compute.sources import Portable
from evenhand.core.errors import UsageError

_USUAL_TAGS = ("Q4_K_M", "Q4_0", "Q8_0", "")
_REPOSITORY = re.compile(r"(?P<name>[\w-][\w.-]*/[\w.-]+)(?::(?P<tag>[\w.-]+))?")


class GgufFile:
    """A GGUF file on disk."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def fingerprint(self) -> str:
        with self.fetch().open("rb") as file:
            return f"{self._path.name}@{hashlib.file_digest(file, 'sha256').hexdigest()[:40]}"

    def portable(self) -> Portable:
        return self._path.name, None, [self.fetch()]

    def fetch(self) -> Path:
        if not self._path.is_file():
            raise UsageError(
                f"There is no file {self._path}. For one on the hub, write OWNER/REPOSITORY:TAG."
            )
        return self._path


class GgufRepo:
    """The file in a repository whose name holds a tag. Once it is cached, the network is never used."""

    def __init__(self, name: str, tag: str | None, revision: str | None) -> None:
        self._name = name
        self._tags = (tag,) if tag else _USUAL_TAGS
        self._revision = revision

    @property
    def fingerprint(self) -> str:
        return f"{self._name}@{self._path.parent.name}:{self._path.name}"

    def portable(self) -> Portable:
        return f"{self._name}:{self._path.name}", self._path.parent.name, []

    def fetch(self) -> Path:
        return self._path

    @cached_property
    def _path(self) -> Path:
        from huggingface_hub import constants, scan_cache_dir
        from huggingface_hub.errors import CacheNotFound

        with suppress(CacheNotFound):
            cached = {
                file.file_name: file.file_path
                for repository in scan_cache_dir(constants.HF_HUB_CACHE).repos
                if repository.repo_id == self._name
                for revision in repository.revisions
                if (self._revision or "main") in {revision.commit_hash, *revision.refs}
                for file in revision.files
            }
            if file := self._choose(cached):
                return cached[file]
        sizes = list_files(self._name, self._revision)
        file = self._choose(sizes)
        if not file:
            listed = ", ".join(file for file in sizes if file.endswith(".gguf")) or "none"
            raise UsageError(f"{self._name} has no such model in a single GGUF file. It has: {listed}.")
        announce_download(f"{self._name}:{file}", sizes[file])
        return download_from_hub(self._name, file, self._revision)

    def _choose(self, files: Iterable[str]) -> str | None:
        # A projector is for images, and a model in several files would need them all.
        whole = [file for file in files if file.endswith(".gguf") and not re.search(r"mmproj|-of-\d", file)]
        whole.sort(key=lambda file: (len(file), file))
        return next((file for tag in self._tags for file in whole if tag.lower() in file.lower()), None)


def find_gguf(name: str, revision: str | None) -> GgufFile | GgufRepo | None:
    """The source that a name stands for, if it is a GGUF file or a repository of them."""
    path, repository = Path(name).expanduser(), _REPOSITORY.fullmatch(name)
    if repository and not path.exists() and (repository["tag"] or name.lower().endswith("-gguf")):
        return GgufRepo(repository["name"], repository["tag"], revision)
    if path.suffix.lower() != ".gguf":
        return None
    if revision is not None:
        raise UsageError(f"{name} is a file, which has no revisions. Leave the revision out.")
    return GgufFile(path)
