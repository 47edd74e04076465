import pytest

from evenhand import augment_sync


@pytest.fixture
def run(tmp_path, unchecked_swaps):
    def run(source, **options):
        return augment_sync(source, **{"out": tmp_path / "out", "progress": False} | options)

    return run
