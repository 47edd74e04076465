"""Where a model's files or its GGUF file come from: the disk, or the Hugging Face hub. All may block."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Protocol

from evenhand.compute.download import download_from_hub, downloading, hub_errors, list_files
from evenhand.compute.pins import PINS
from evenhand.core.errors import UsageError

WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
SHARD_INDEX = "model.safetensors.index.json"
VOCABULARIES = ("tokenizer.json", "vocab.json", "vocab.txt", "*.model")
SETTINGS = ("*config.json", "*tokens*.json", "merges.txt", "chat_template.*", SHARD_INDEX)
NEEDED = (*WEIGHTS, *VOCABULARIES, *SETTINGS)
"""No pickles and no Python files: neither is safe to load from a stranger."""

Portable = tuple[str, str | None, list[Path]]
"""What another machine needs to load the same model: its name, its revision and any files to send."""
_USUAL_TAGS = ("Q4_K_M", "Q4_0", "Q8_0", "")
_REPOSITORY = re.compile(r"(?P<name>[\w-][\w.-]*/[\w.-]+)(?::(?P<tag>[\w.-]+))?")


class Source(Protocol):
    """The location of a model's files."""

    @property
    def fingerprint(self) -> str: ...

    def portable(self) -> Portable: ...

    def fetch(self) -> Path: ...


class Folder:
    """A model saved with `save_pretrained`."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for path in sorted(self.fetch().iterdir()):
            if _matches(path.name, NEEDED):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return f"{self._path.resolve().name}@{digest.hexdigest()[:40]}"

    @property
    def config(self) -> Path:
        return self.fetch() / "config.json"

    def file(self, name: str) -> Path | None:
        return self._path / name if (self._path / name).is_file() else None

    def portable(self) -> Portable:
        paths = [path for path in self.fetch().iterdir() if _matches(path.name, NEEDED)]
        return self._path.resolve().name, None, paths

    def fetch(self) -> Path:
        if not (self._path / "config.json").is_file() or not _is_complete(self._path):
            raise UsageError(
                f"{self._path} is not a folder with config.json, safetensors weights and a tokenizer. "
                "Check the path, or save the model and its tokenizer there with save_pretrained()."
            )
        return self._path


class HubRepo:
    """A model on the hub. Once it is in the local cache, the network is never used.

    Without a revision, a default model is taken at its pinned commit.
    """

    def __init__(self, name: str, revision: str | None) -> None:
        self._name = name
        self._revisions = [revision] if revision else PINS.get(name, ["main"])

    @property
    def fingerprint(self) -> str:
        return f"{self._name}@{self._commit}"

    @cached_property
    def config(self) -> Path:
        """The path of `config.json`, fetched alone to fix the commit before weights are downloaded."""
        from huggingface_hub import try_to_load_from_cache

        for revision in self._revisions:
            with hub_errors(self._name, revision):
                cached = try_to_load_from_cache(self._name, "config.json", revision=revision)
            if isinstance(cached, str):
                return Path(cached)
        failures = []
        for revision in self._revisions:
            try:
                return download_from_hub(self._name, "config.json", revision)
            except UsageError as error:
                failures.append(error)
        raise failures[0]

    def file(self, name: str) -> Path | None:
        """One of the model's small files, if it has that one. The weights are not downloaded for it."""
        folder = self.config.parent
        if not (folder / name).exists() and not _is_complete(folder) and name in self._sizes:
            download_from_hub(self._name, name, self._commit)
        return folder / name if (folder / name).exists() else None

    def missing_bytes(self) -> int:
        """How much `fetch` would download."""
        folder = self.config.parent
        if _is_complete(folder):
            return 0
        return sum(size for file, size in self._sizes.items() if not (folder / file).exists())

    def portable(self) -> Portable:
        return self._name, self._commit, []

    def fetch(self) -> Path:
        """The folder with the model's files, downloaded if need be."""
        folder = self.config.parent
        if not _is_complete(folder):
            self._download_missing(folder)
        return folder

    @property
    def _commit(self) -> str:
        return self.config.parent.name

    @cached_property
    def _sizes(self) -> dict[str, int]:
        sizes = list_files(self._name, self._commit)
        return {file: size for file, size in sizes.items() if _matches(file, NEEDED)}

    def _download_missing(self, folder: Path) -> None:
        if not any(_matches(file, WEIGHTS) for file in self._sizes):
            raise UsageError(f"{self._name} has no safetensors weights. Choose a model that has.")
        # The weights go last, so that an interrupted download never looks complete.
        missing = [file for file in self._sizes if not (folder / file).exists()]
        missing.sort(key=lambda file: _matches(file, WEIGHTS))
        with downloading(self._name, self.missing_bytes()) as advance:
            for file in missing:  # Not snapshot_download, whose thread pool would hold up Ctrl-C.
                download_from_hub(self._name, file, self._commit, advance)


def find_source(name: str, revision: str | None) -> Folder | HubRepo:
    path = Path(name).expanduser()
    is_folder = path.is_dir() or path.is_absolute() or name.startswith(".") or name.count("/") > 1
    if is_folder and revision is not None:
        raise UsageError(f"{name} is a folder, which has no revisions. Leave the revision out.")
    return Folder(path) if is_folder else HubRepo(name, revision)


def _is_complete(folder: Path) -> bool:
    files = {path.name for path in folder.iterdir()}
    weights = {"model.safetensors"}
    if SHARD_INDEX in files:
        weights = set(json.loads((folder / SHARD_INDEX).read_bytes())["weight_map"].values())
    return weights <= files and any(_matches(file, VOCABULARIES) for file in files)


def _matches(file: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(file, pattern) for pattern in patterns)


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
        with downloading(f"{self._name}:{file}", sizes[file]) as advance:
            return download_from_hub(self._name, file, self._revision, advance)

    def _choose(self, files: Iterable[str]) -> str | None:
        # A projector is for images, and a model in several files would need them all.
        whole = [file for file in files if file.endswith(".gguf") and not re.search(r"mmproj|-of-\d", file)]
        whole.sort(key=lambda file: (len(file), file))
        return next((file for tag in self._tags for file in whole if _has_tag(file, tag)), None)


def _has_tag(file: str, tag: str) -> bool:
    """Whether a tag is whole words of a file's name, so that F16 is not found in BF16."""
    return not tag or bool(re.search(rf"(?<![a-z0-9]){re.escape(tag)}(?![a-z0-9])", file, re.IGNORECASE))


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
