import itertools

import pytest

from evenhand import annotate


@pytest.fixture
def run(tmp_path):
    """Annotates a planted order, in a new folder unless one is given."""
    folders = (tmp_path / str(number) for number in itertools.count())

    async def run(planted, panel, bias="political", **options):
        return await annotate(
            planted.texts, bias, panel=panel, progress=False, **{"out": next(folders)} | options
        )

    return run
