"""The study in docs/study.md, command by command, against the fake provider."""

import re
import shlex
import zlib
from pathlib import Path

import pytest

from evenhand.testing import FakeProvider, PlantedOrder

GUIDE = (Path(__file__).parents[1] / "docs" / "study.md").read_text()


class Truth(dict):
    def __missing__(self, text):
        return zlib.crc32(text.encode()) % 1000 / 250 - 2


@pytest.mark.slow
def test_the_whole_study(cli, rows, unchecked_swaps):
    texts = [f"He said the liberals lost vote {n}." for n in range(160)]
    files = {
        "sentences.csv": ["text,outlet", *(f"{text},{'ab'[n % 2]}" for n, text in enumerate(texts[:120]))],
        "articles.csv": ["text", " ".join(texts[120:130]), " ".join(texts[130:140])],
        "later.csv": ["text", *texts[140:]],
        "sample.csv": ["text", *texts[:8]],
        "coded.csv": ["text,coder_1", *(f"{text},{Truth()[text] > 0}" for text in texts[:60])],
    }
    for name, lines in files.items():
        Path(name).write_text("\n".join(lines))
    said = []
    with FakeProvider(PlantedOrder(Truth(), noise=0.4), keep_requests=False) as provider:
        [config] = re.findall(r"```toml\n(.*?)```", GUIDE, re.DOTALL)
        Path("panel.toml").write_text(config.replace("http://localhost:8000/v1", provider.url))
        for command in re.findall(r"^evenhand (.*)", GUIDE, re.MULTILINE):
            result = cli(*shlex.split(command))
            assert result.exit_code == 0, result.output
            said.append(result.stdout)
    pilot, main, _, later, sides, _, agreement, methods = said
    assert "all 120 distinct texts" in pilot and "Scores of referee_1 and referee_2" in main
    assert [row["sentences_scored"] for row in rows("runs/articles/documents.csv")] == ["10", "10"]
    assert (
        "no sign of drift" in later
        and "gender: male → female" in sides
        and "affiliation: left → right" in sides
    )
    assert (
        len(rows("runs/main/to_code.csv")) == 120
        and float(re.search(r"All \| 60 \| (\S+)", agreement)[1]) > 0.9
    )
    assert "first-model, second-model, third-model" in methods
