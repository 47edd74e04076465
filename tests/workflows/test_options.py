"""One options model for each workflow: its values, its flags, and the rule for unused options."""

import inspect
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError
from typer.main import get_command

import evenhand
from evenhand import UsageError
from evenhand.cli import app
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.workflows import options as models
from evenhand.workflows.options import AnnotateOptions, AugmentOptions, DebiasOptions, PipelineOptions
from evenhand.workflows.pipeline import estimate_run

PLANTED = PlantedOrder.normal(8)
TEXTS = list(PLANTED.truth)


@pytest.mark.parametrize(
    ("model", "keywords", "message"),
    [
        (AnnotateOptions, {"tuple_size": 1}, "--tuple-size cannot be 1; use a whole number from 2 to 26."),
        (AnnotateOptions, {"expected_share": 20}, "--expected-share cannot be 20; use a number from 0 to 1."),
        (AnnotateOptions, {"max_cost": float("nan")}, "--max-cost cannot be nan; use a number of 0 or more."),
        (AnnotateOptions, {"method": "mean"}, "--method cannot be 'mean'; use model or mle or count."),
        (DebiasOptions, {"tries": 1.5}, "--tries cannot be 1.5; use a whole number of 1 or more."),
        (AugmentOptions, {"extractor": "gpt"}, "--extractor cannot be 'gpt'; use local or llm."),
        (AnnotateOptions, {"panel": "best"}, "The keyword panel takes an object, and cannot be 'best'."),
    ],
)
def test_a_bad_value_names_its_flag_and_the_fix(model, keywords, message):
    with pytest.raises(UsageError) as raised:
        model(**keywords)
    assert str(raised.value) == message


def test_values_are_taken_as_a_program_has_them():
    options = AugmentOptions(
        out="runs/a", categories="gender", across={"religion"}, seed=np.int64(3), variants=None
    )
    assert options.out == Path("runs/a")
    assert options.categories == ("gender",)
    assert options.across == ("religion",)
    assert options.seed == 3
    assert options.variants == 3


def test_options_are_frozen():
    with pytest.raises(ValidationError, match="frozen"):
        DebiasOptions().tries = 2


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="no option 'trys'"):
        evenhand.debias_sync(TEXTS, "political", trys=2)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("annotate", AnnotateOptions),
        ("debias", DebiasOptions),
        ("augment", AugmentOptions),
        ("train", models.TrainOptions),
    ],
)
def test_flags_and_keywords_come_from_the_model(name, model):
    flags = {each.name for each in get_command(app).commands[name].params}
    assert {name for name, field in model.model_fields.items() if field.description} <= flags
    assert model.model_fields.keys() <= inspect.signature(getattr(evenhand, f"{name}_sync")).parameters.keys()


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("annotate texts.txt --bias race --model m --debate-rounds 1", "--debate-rounds"),
        ("annotate texts.txt --bias race --max-cost 5", "--max-cost"),
        ("debias texts.txt --bias race --model m --rewriting single --tries 2", "--tries"),
        ("debias texts.txt --bias race --model m --rewriting refill", "--model"),
        ("augment texts.txt --max-calls 5", "--max-calls"),
        ("augment texts.txt --model m --extractor local --substituter local", "--model"),
        ("run texts.txt --bias race --max-cost 5", "--max-cost"),
        ("run texts.txt --bias race --rewriting refill --language French", "--language"),
        ("fair predict texts.txt --model m", "--model"),
        ("fair train texts.txt --label-column a --protected-column b --baseline full --keep 0.5", "--keep"),
        ("serve . --shots 5", "--shots"),
    ],
)
def test_an_option_with_no_effect_is_refused_before_anything_is_written(cli, command, flag):
    Path("texts.txt").write_text("\n".join(TEXTS))
    endpoint = ["--base-url", "http://127.0.0.1:9/v1"] if "--model" in command else []
    result = cli(*command.split(), *endpoint)
    assert result.exit_code == 2
    assert f"{flag} has no effect" in result.stderr
    assert not Path("runs").exists()


@pytest.mark.parametrize("method", ["model", "mle"])
async def test_defaults_and_the_seed_are_never_refused(tmp_path, method):
    spelled = {"debate_rounds": 2, "tuple_size": 4, "tuples_per_item": 2, "method": method, "seed": 7}
    model = ScriptedModel(PLANTED)
    estimate = await evenhand.estimate(TEXTS, "race", model=model, protocol="direct", out=tmp_path, **spelled)
    assert estimate.calls > 0


async def test_run_takes_an_option_that_only_one_step_uses(tmp_path):
    options = PipelineOptions(model=ScriptedModel(PLANTED), rewriting="refill", max_calls=500, out=tmp_path)
    estimate = await estimate_run(TEXTS, "race", options)
    assert estimate.calls > 0
