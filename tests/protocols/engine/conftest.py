import pytest

from evenhand import Engine


@pytest.fixture
def run(tmp_path):
    """Maps a protocol over items in a new engine on the same folder. Outcomes are in the items' order."""

    async def run(protocol, items, **options):
        async with Engine(tmp_path, **options) as engine:
            outcomes = [outcome async for outcome in engine.map(protocol, items, stage="test")]
        return sorted(outcomes, key=lambda outcome: outcome.index)

    return run
