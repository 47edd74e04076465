"""Every option, under every protocol and kind of referee, changes the run or is refused."""

import json
import zlib

import pytest

from evenhand import Adviser, ComparingReferee, Panel, Reader, ReadingReferee, Task, UsageError, annotate
from evenhand.corpus import write_table
from evenhand.protocols.annotation.registry import PROTOCOLS
from evenhand.runs.options import ModelOptions, RunOptions
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.workflows.options import AnnotateOptions

TRUTH = PlantedOrder.normal(6).truth
TEXTS = list(TRUTH)
CASES = {
    "debate_rounds": (0, "debate-rounds"),
    "method": ("count", "method"),
    "task": (Task(name="political tone"), "task"),
    "codebook": ("codebook.md", "codebook"),
    "language": ("French", "language"),
    "context_column": ("topic", "context-column"),
    "within": ("topic", "within"),
    "tuples": ([TEXTS[:4], TEXTS[2:]], "tuples"),
    "tuples_per_item": (3, "tuples-per-item"),
    "tuple_size": (3, "tuple-size"),
    "target_reliability": (0.99, "target-reliability"),
    "examples": ({TEXTS[0]: True, TEXTS[1]: False}, "examples"),
    "expected_share": (0.2, "expected-share"),
    "sample": (5, "sample"),
    "split": ("sentences", "split"),
    "all_vote": (True, "all-vote"),
    "max_calls": (1, "max-calls"),
    "advisers": (None, "adviser"),
}
"""Each option's value, and the words by which a message must name it."""
TESTED_ELSEWHERE = {"panel", "preset", "protocol", "explainer", "extend", "adaptive", "seed", "screen"}


class Local(ScriptedModel):
    metered = False


def seat(kind, advised):
    def weigh(call):
        return str(zlib.crc32(str(call.messages).encode()) % 100)

    chat, local = ScriptedModel(PlantedOrder(TRUTH, noise=2)), Local(weigh)
    referees = [
        ReadingReferee(Reader(f"r{n}", local))
        if kind == "readers" or (kind == "mixed" and n == 2)
        else ComparingReferee(f"r{n}", ScriptedModel(PlantedOrder(TRUTH, noise=2, seed=n)))
        for n in range(3)
    ]
    return Panel(referees, advisers=[Adviser("adviser", chat)] * advised)


async def observe(folder, kind, protocol, name=None):
    """What a run asks and finds, or else why it was refused."""
    panel, options = seat(kind, name == "advisers"), {"tuples_per_item": 1}
    if name not in (None, "advisers"):
        options[name] = "mle" if (name, protocol) == ("method", "umad") else CASES[name][0]
    if name == "tuples" or (protocol == "direct" and name != "tuples_per_item"):
        del options["tuples_per_item"]
    bias = None if name == "task" else "political"
    try:
        annotation = await annotate(
            "texts.csv", bias, panel=panel, protocol=protocol, out=folder, progress=False, **options
        )
    except UsageError as error:
        return None, str(error)
    models = [getattr(each, "reader", each).model for each in [*panel.referees, *panel.advisers]]
    asked = sorted(json.dumps(call.messages) for model in models for call in model.calls)
    found = annotation.summary.cut, [(folder / name).read_text() for name in ("scores.csv", "judgements.csv")]
    return (asked, found), ""


def test_the_table_has_every_option_of_annotating():
    general = RunOptions.model_fields.keys() | ModelOptions.model_fields.keys()
    assert AnnotateOptions.model_fields.keys() - general - TESTED_ELSEWHERE <= CASES.keys()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["chat", "readers", "mixed"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_an_option_acts_or_is_refused(tmp_path, monkeypatch, protocol, kind):
    monkeypatch.chdir(tmp_path)
    write_table("texts.csv", ["text", "topic"], [[text, "ab"[n // 4]] for n, text in enumerate(TEXTS)])
    (tmp_path / "codebook.md").write_text("Be strict.")
    plain, _ = await observe(tmp_path / "plain", kind, protocol)
    silent = []
    for name, (_, words) in CASES.items():
        effects, said = await observe(tmp_path / name, kind, protocol, name)
        if effects in (None, plain) and words not in said:
            silent.append(name)
    assert plain is not None
    assert silent == []


@pytest.mark.parametrize(
    ("config", "options", "said"),
    [
        ('judge = { model = "a", temperature = 0 }', ["--protocol", "direct"], "[judge] has no effect"),
        ('local.b.name = "b"', [], "model b has no effect"),
        ("ray.actors = 2", [], "[ray] table has no effect"),
        ("", ["--protocol", "umad"], "referee_4 has no effect"),
        ("", ["--protocol", "umad", "--no-adaptive"], "--no-adaptive has no effect"),
        ('task.name = "tone"', [], "drop --bias"),
    ],
)
def test_a_config_key_that_cannot_act_is_refused(cli, tmp_path, config, options, said):
    seats = ", ".join(['{ model = "a" }'] * 4)
    endpoint = '{ name = "a", base_url = "http://127.0.0.1:9/v1" }'
    (tmp_path / "c.toml").write_text(f"endpoints.a = {endpoint}\nreferees = [{seats}]\n{config}")
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    result = cli("annotate", "texts.txt", "--bias", "political", "--config", "c.toml", "--dry-run", *options)
    assert result.exit_code == 2
    assert said in result.stderr
