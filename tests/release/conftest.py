import json
import shutil
import tarfile
from contextlib import chdir

import pytest
from release import programs, toy_inputs
from release.fake_models import offline
from release.reading import STORED


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """Each release's folders as it left them, and toys for today's default models. Tests only read these."""
    root = tmp_path_factory.mktemp("released")
    for release in programs.FINISHED:
        with tarfile.open(STORED / f"{release}.tar.xz") as archive:
            archive.extractall(root / release, filter="data")
    with chdir(root):
        toy_inputs.write_hub()
    return root


@pytest.fixture(params=programs.FINISHED)
def release(request):
    return request.param


@pytest.fixture
def released(unpacked, release):
    return unpacked / release


@pytest.fixture
def expected(released):
    return json.loads((released / "expected.json").read_text())


@pytest.fixture
def copy(unpacked, released, tmp_path):
    """Moves to a scratch folder with the inputs and models, and gives a function that copies in a run."""

    def copy(name):
        return shutil.copytree(released / name, tmp_path / name, dirs_exist_ok=True)

    shutil.copytree(unpacked / "hub", tmp_path / "hub")
    for name in ("inputs", "explainer", "classifier", "annotate_quorum"):
        copy(name)
    with offline(tmp_path):
        yield copy
