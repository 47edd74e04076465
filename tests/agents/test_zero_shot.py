import json
import re

import pytest

from evenhand import Reader, Text, UsageError, explain_sync
from evenhand.agents.base import _Unrecorded
from evenhand.agents.panel.reader import Wording
from evenhand.agents.zero_shot import ZeroShotExplainer
from evenhand.testing import ScriptedModel

NORMS = {"vile": 2.0, "Ortiz": 9.0}


def nli(call):
    text = call.messages[0]["content"]
    if call.sampling.get("saliency"):
        return json.dumps([[*word.span(), NORMS.get(word[0], 0.5)] for word in re.finditer(r"\w+", text)])
    return "2" if "vile" in text else "-2"


async def explain(text, cut=0.0):
    model = ScriptedModel(nli)
    model.weighs_answers = True
    reader = Reader("reader", model, [Wording(["It is biased."])])
    explainer = ZeroShotExplainer("political", [reader], reader, cut)
    return await explainer.respond(Text(text=text), _Unrecorded()), model.calls


async def test_the_loaded_word_is_blamed_and_not_the_name():
    found, _ = await explain("It is Ortiz's vile plan.")
    assert found.probability == pytest.approx(0.881, abs=0.001)
    assert found.ranked()[0].word == "vile"


async def test_a_score_under_the_cut_is_not_biased():
    found, _ = await explain("It is a vile plan.", cut=3)
    assert not found.is_biased


async def test_a_long_text_is_read_in_parts_and_is_as_biased_as_the_worst():
    text = "Rain fell all day. " * 200 + "It is a vile plan."
    found, calls = await explain(text)
    assert found.is_biased
    assert found.ranked()[0].start == text.index("vile")
    assert max(len(call.messages[0]["content"]) for call in calls) < 1000


def test_explain_asks_for_a_bias_or_an_explainer(tmp_path):
    with pytest.raises(UsageError, match="either --bias"):
        explain_sync(["A plan."], out=tmp_path)


@pytest.mark.models
def test_the_real_readers_find_a_loaded_word_with_no_training(tmp_path):
    texts = ["Senator Ortiz unveiled his idiotic tax plan on Monday.", "The court will hear the case in May."]
    explained = explain_sync(texts, bias="political", out=tmp_path)
    (_, loaded), (_, neutral) = explained.rows
    assert loaded.is_biased
    assert loaded.ranked()[0].word == "idiotic"
    assert not neutral.is_biased
    assert "zero-shot" in str(explained)
