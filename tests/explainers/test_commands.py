import json
from pathlib import Path
from random import Random

import pytest
from transformers import AutoTokenizer, RobertaConfig, RobertaModel, pipeline

from evenhand import ComparingReferee, Explainer, Panel, Transcript, Vote, annotate, explain_sync, train_sync
from evenhand.corpus import Corpus, write_table
from evenhand.testing import ScriptedModel
from evenhand.workflows.training.targets import read_targets


def test_an_explainer_is_a_standard_model_with_a_note(trained):
    assert pipeline("text-classification", trained)("the court passed the vile plan.")[0]["label"] == "biased"
    note = json.loads((trained / "training.json").read_text())
    assert (note["file"], note["trained_on"], note["validated_on"]) == ("labelled.csv", 162, 18)


@pytest.mark.slow
def test_training_is_seeded_and_stops_when_it_no_longer_helps(cli, labelled, tiny_bert, rows):
    random = Random(0)  # Labels that can only be learnt by heart.
    write_table(
        "noise.csv", ["text", "label"], [[row["text"], random.random() < 0.5] for row in rows(labelled)]
    )
    for out, seed in (("a", 1), ("b", 1), ("b2", 2)):
        options = f"--epochs 30 --learning-rate 0.003 --seed {seed} --out {out}".split()
        assert cli("train", "noise.csv", "--encoder", tiny_bert, *options).exit_code == 0
    first, again, other = (Path(out, "model.safetensors").read_bytes() for out in ("a", "b", "b2"))
    assert first == again != other
    assert len(json.loads(Path("a/training.json").read_text())["epochs"]) < 30


@pytest.mark.parametrize(
    ("band", "expected"),
    [
        ("full", {"a": 0, "b": 0, "c": 1, "d": 1}),
        ("moderate", {"a": 0, "d": 1}),
        ("extreme", {"a": 0}),
        (None, {"a": 0, "b": 0, "c": 0.2, "d": 0.8}),
    ],
)
def test_targets_from_the_panels_scores(tmp_path, band, expected):
    path = tmp_path / "scores.csv"
    path.write_text("text,bias_score,is_biased\na,-0.9,False\nb,-0.4,False\nc,0.2,False\nd,0.6,True\ne,,\n")
    assert dict(read_targets(Corpus.load(path), None, band)[0]) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("train one_class.csv", "gives 30 and 0"),
        ("train one_class.csv --out .", "choose a new folder"),
        ("train one_class.csv --band mild", "bias_score"),
        ("explain one_class.csv --explainer absent", "not a folder"),
        ("explain one_class.csv --explainer UNTRAINED", "evenhand train"),
        ("explain one_class.csv --explainer TRAINED --layer 9", "use 0 to 2"),
    ],
)
def test_a_mistake_names_its_fix(cli, tiny_bert, trained, arguments, fix):
    Path("one_class.csv").write_text("text,label\n" + "".join(f"Text {n},yes\n" for n in range(30)))
    result = cli(*arguments.replace("UNTRAINED", tiny_bert).replace("TRAINED", str(trained)).split())
    assert result.exit_code == 2 and fix in result.stderr


def test_explain_keeps_every_row_and_shows_text_as_text(cli, trained):
    texts = ["the mayor passed the vile plan \x1b[2J[red]", "", "the court delayed the new plan"]
    Path("texts.csv").write_text("id,text\n" + "".join(f"{n},{text}\n" for n, text in enumerate(texts)))
    for _ in range(2):
        result = cli("explain", "texts.csv", "--explainer", trained, "--out", "out")
    assert "plan \\x1b[2J[red]" in result.stdout and "Top bias words: vile" in result.stdout
    rows = [json.loads(line) for line in Path("out/explanations.jsonl").read_text().splitlines()]
    assert [row["text"] for row in rows] == texts and rows[1]["probability"] is None
    assert set(rows[0]["words"][0]) == {"word", "start", "end", "saliency"}
    with Transcript("out") as transcript:
        assert transcript.query("SELECT count(*) FROM events WHERE kind = 'answer'") == [(2,)]


async def test_referees_who_disagree_are_shown_the_explainers_words(trained, tmp_path):
    models = [ScriptedModel(lambda _, most=most: Vote(reason="", most=most, least="D")) for most in "AB"]
    panel = Panel([ComparingReferee(name, model) for name, model in zip("ab", models, strict=True)])
    texts = [f"the mayor passed the {word} plan" for word in ("vile", "new", "annual", "local")]
    await annotate(
        texts,
        "political",
        panel=panel,
        protocol="debate",
        explainer=trained,
        expected_share=0.5,
        out=tmp_path,
    )
    prompts = [call.messages[-1]["content"] for call in models[0].calls]
    assert all(('most for "vile' in prompt) == ("You picked" in prompt) for prompt in prompts)
    assert len(prompts) == 16  # Nobody moves, so each of the 8 tuples has one round of debate.


@pytest.mark.models
def test_roberta_works_too(labelled, tmp_path):
    AutoTokenizer.from_pretrained("FacebookAI/roberta-base").save_pretrained(tmp_path / "tiny")
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    RobertaModel(RobertaConfig(max_position_embeddings=514, **sizes)).save_pretrained(tmp_path / "tiny")
    train_sync(labelled, out=tmp_path / "trained", encoder=str(tmp_path / "tiny"), epochs=1)
    texts = ["Capitalism is deregulated.", "A long text. " * 200]
    for saliency in ("gradient", "gradcam", "integrated"):
        (_, short), (_, long) = explain_sync(
            texts, Explainer(tmp_path / "trained", saliency=saliency), out=tmp_path
        ).rows
        assert [word.word for word in short.words] == ["Capitalism", "is", "deregulated"] and len(
            long.words
        ) == 600
