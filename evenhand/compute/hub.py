"""Downloading from the Hugging Face hub, quietly and with errors that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.compute.quiet import quiet
from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger


def list_files(repository: str, revision: str | None) -> dict[str, int]:
    """The size of each file at the top of a repository."""
    from huggingface_hub import RepoFile, list_repo_tree

    with reaching_the_hub(repository, revision):
        entries = list_repo_tree(repository, revision=revision)
        return {entry.path: entry.size for entry in entries if isinstance(entry, RepoFile)}


def download(repository: str, file: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with reaching_the_hub(repository, revision), disable_progress_bars():
        return Path(hf_hub_download(repository, file, revision=revision))


def announce_download(what: str, size: int) -> None:
    in_words = f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"
    get_logger().warning(f"Downloading {what} ({in_words}); this happens once")


@contextmanager
def reaching_the_hub(repository: str, revision: str | None) -> Iterator[None]:
    try:
        with quiet("huggingface_hub"):
            yield
    except UsageError:
        raise
    except Exception as error:  # The hub lets through its HTTP library's errors, which vary by release.
        wanted = f"{repository} at revision {revision}" if revision else repository
        raise UsageError(
            f"Could not get {wanted} from the Hugging Face hub ({type(error).__name__}). Check the name, "
            "your connection and your disk space, set HF_TOKEN if the model is gated, or give its folder."
        ) from error
