from random import Random

import pytest

from evenhand import explain_sync, train_sync


def test_variants_of_a_text_are_pulled_together(tiny_bert, tmp_path):
    """The labels of a text's variants differ here, so only the penalty can keep their answers alike."""
    random, lines = Random(0), ["text,label,source_row,is_original"]
    for source in range(60):
        rest = " ".join(random.choices(["passed", "opposed", "delayed", "new", "annual", "local"], k=5))
        for who in random.sample(["mayor", "court"], 2):
            lines.append(f"the {who} {rest} plan.,{who == 'mayor'},{source},False")
    (tmp_path / "in.csv").write_text("\n".join(lines))

    def gap(name, **options):
        options |= {"encoder": tiny_bert, "epochs": 12, "learning_rate": 3e-3, "progress": False}
        train_sync(tmp_path / "in.csv", out=tmp_path / name, **options)
        texts = [f"the {who} passed new plan." for who in ("mayor", "court")]
        (_, mayor), (_, court) = explain_sync(
            texts, tmp_path / name, out=tmp_path / "runs", progress=False
        ).rows
        return mayor.probability - court.probability

    assert gap("free", consistency=0) > 0.5 and gap("paired") == pytest.approx(0.06, abs=0.06)
