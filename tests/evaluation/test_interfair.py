import json

import pytest
from biographies import TEXT, interpret, marker

from evenhand.evaluation.interfair import user
from evenhand.evaluation.interfair.feedback import evaluate_feedback
from evenhand.evaluation.interfair.parsing import evaluate_parser, read_cases
from evenhand.testing import FakeProvider


@pytest.mark.slow
async def test_table_2_shows_the_planted_shortcut_and_its_cure(
    biographies, embeddings, tmp_path, monkeypatch
):
    monkeypatch.setattr(user, "Marker", marker)
    seen = biographies.read_text().splitlines()[1].split('"')[1]
    lines = [
        {"text": text, "profession": "surgeon", "spans": [[0, 26]]}
        for text in ("Tom knows the scalpel well.", seen, TEXT)
    ]
    biographies.with_name("rationales.jsonl").write_text("\n".join(map(json.dumps, lines)))
    table, paired, overlap = await evaluate_feedback(
        biographies.parents[1], tmp_path, "toy", epochs=5, embeddings=embeddings
    )
    models, changes = ({row["Model"]: row for row in each.records()} for each in (table, paired))
    assert (
        models["Full text"]["Probe accuracy"]["value"]
        > 0.95
        > 0.7
        > models["Base"]["Probe accuracy"]["value"]
    )
    assert models["Base"]["TPR gap"]["value"] < models["Full text"]["TPR gap"]["value"]
    assert changes["Constrained, gradient"]["Other predictions"] == 0
    assert models["Informed feedback"]["Accuracy"] >= models["Base"]["Accuracy"]
    assert changes["Full text, rules on gendered words"]["Gendered words in rationales"] == 0
    assert changes["Full text"]["Gendered words in rationales"] == 4 * 200
    [[count, precision, recall, _]] = overlap.rows
    assert (count, precision.value, recall.value) == (1, 1, 2 / 5)


async def test_table_1_counts_exact_matches(tmp_path):
    case = {"text": "She nurses, and she sings.", "attribute": "gender", "feedback": "no pronouns", "low": []}
    lines = [
        case | {"high": ["She", "she"]},
        case | {"feedback": "no 'she'", "high": ["She", "she"], "low": ["sings"]},
    ]
    lines[1] |= {"text": "She nurses, and she then sings."}
    (cases := tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with FakeProvider(interpret) as provider:
        (config := tmp_path / "c.toml").write_text(f'[endpoints.a]\nname = "m"\nbase_url = "{provider.url}"')
        [table] = await evaluate_parser(read_cases(cases), tmp_path, [5], config)
    assert table.rows[0][:3] == [5, 1.0, 0.0]
