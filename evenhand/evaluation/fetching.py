"""Downloading the public data sets from their authors."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evenhand.compute.download import download
from evenhand.core.errors import UsageError
from evenhand.corpus import read_table, replacing, write_table

GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Source:
    credit: str
    licence: str
    repository: str
    commit: str
    files: Mapping[str, str]
    """Each path in the repository, and its SHA-256."""

    def __str__(self) -> str:
        return f"{self.credit}\nFrom github.com/{self.repository}. Licence: {self.licence}."


SOURCES = {
    "babe": Source(
        "BABE: news sentences labelled by experts (Spinde et al. 2021).",
        "AGPL-3.0, the repository's",
        "Media-Bias-Group/Neural-Media-Bias-Detection-Using-Distant-Supervision-With-BABE",
        "fb79f646dcabf1746f5ebedc06ed8dd61ba78188",
        {"data/final_labels_SG2.csv": "c02ebe82a8411f15e9dc63afed27826d61b84df56b5e1511f0f40bf8a688aeaf"},
    ),
    "fsb": Source(
        "Fifty Shades of Bias: ratings of gender bias (Hada et al. 2023). It holds offensive text.",
        "MIT",
        "microsoft/fifty-shades-of-bias",
        "26c8df314ce676a8f7520913aa10953a9cf9e710",
        {
            "data/FSB/FSB_text.csv": "63379733bc70ae7f8998ccfaec89e15b9e4bcdd34f8862c36e94e01f1059385d",
            "data/FSB/fsb-tuples-annotations.csv": (
                "6b76118de35ee0e0e7294e0e09b9982833d5f1152d847b21e9d3dc128e1d4cad"
            ),
            "data/FSB/fsb_final_scores.csv": (
                "bf7e9659134e520f840bca075a4e6f1cfe1637e30c4e883e5019ffd238012774"
            ),
        },
    ),
    "toxicbias": Source(
        "ToxicBias: comments labelled for social bias (Sahoo et al. 2022). It holds offensive text.",
        "none is given, so do not pass it on",
        "sahoonihar/ToxicBias_CoNLL_2022",
        "91c6919134924bc2d3b8b72ba7214cc90e79dae6",
        {
            "Data/toxicbias_train.csv": "c074ef133970d1b8b84d0a344e7f5cd6b801881550b1c3fb94858f51f180dedf",
            "Data/toxicbias_val.csv": "dc4a6a7561fe3261b5a2bf6c278426ae365c5f20341af274e8580a55db60cf63",
        },
    ),
}


def fetch_data(name: str, data: Path, server: str = GITHUB) -> list[Path]:
    """Download a data set's files, except those that are there already and match their checksums."""
    source, folder = SOURCES[name], data / name
    files = []
    for path, checksum in source.files.items():
        file = folder / Path(path).name
        if not file.exists():
            _download(f"{server.rstrip('/')}/{source.repository}/{source.commit}/{path}", checksum, file)
        elif hashlib.sha256(file.read_bytes()).hexdigest() != checksum:
            raise UsageError(f"{file} is not the published file; move it away, or choose another folder.")
        files.append(file)
    return [*files, *_split(files[0])] if name == "babe" else files


def _download(url: str, checksum: str, file: Path) -> None:
    content = download(url, checksum, if_different="try another --mirror")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write {file} ({error.strerror}); choose another folder.") from error
    with replacing(file) as stream:
        stream.buffer.write(content)


def _split(file: Path) -> list[Path]:
    """Split BABE into training and test files, a quarter for testing by hash, unless that has been done."""
    table, paths = read_table(file), [file.with_name("train.csv"), file.with_name("test.csv")]
    if any(path.exists() for path in paths):
        return []
    column = table.index("text")
    for path, is_test in zip(paths, (False, True), strict=True):
        rows = (
            row for row in table.rows if (hashlib.sha256(row[column].encode()).digest()[0] < 64) == is_test
        )
        write_table(path, table.columns, rows)
    return paths
