from random import Random

import pytest

from evenhand import explain_sync, train_sync
from evenhand.explainers.training import Trainer, WindowGroup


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


def trainer_of(tiny_bert, variants):
    sources = {
        f"the {who} passed plan {source}.": source
        for source in range(40)
        for who in ["mayor", "court", "new court", "local court"][: 1 + variants]
    }
    examples = [(text, source % 2) for text, source in sources.items()]
    return Trainer(tiny_bert, examples, epochs=1, learning_rate=None, seed=0, sources=sources, consistency=2)


def test_variants_add_no_steps_and_leave_each_batch_its_sources(tiny_bert):
    plain, swapped = trainer_of(tiny_bert, 0).batches(), trainer_of(tiny_bert, 3).batches()
    assert sorted(map(len, swapped)) == sorted(map(len, plain)) == [8, 16, 16]


def test_a_source_is_read_beside_one_variant_at_a_time():
    group, random = WindowGroup(["source", "first", "second"], [1.0, 1.0, 0.0]), Random(0)
    pairs = {(*pair.windows, *pair.targets) for pair in (group.draw_pair(random) for _ in range(20))}
    assert pairs == {("source", "first", 1.0, 1.0), ("source", "second", 1.0, 0.0)}
