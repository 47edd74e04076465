import json
import shutil
import tarfile

import pytest
from release.fake_models import offline
from release.reading import ARCHIVE


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The folders as the release left them. Tests only read these."""
    root = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(root, filter="data")
    return root


@pytest.fixture(scope="session")
def expected(released):
    return json.loads((released / "expected.json").read_text())


@pytest.fixture
def copy(released, tmp_path):
    """Moves to a scratch folder with the inputs and models, and gives a function that copies in a run."""

    def copy(name):
        return shutil.copytree(released / name, tmp_path / name, dirs_exist_ok=True)

    for name in ("inputs", "hub", "explainer", "classifier", "annotate_quorum"):
        copy(name)
    with offline(tmp_path):
        yield copy
