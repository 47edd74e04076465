import asyncio
import json
import weakref
from functools import cache

import pytest
import torch
from transformers import AutoTokenizer, BartConfig, BartForSequenceClassification

from evenhand.compute import WORKER
from evenhand.core.calls import Call
from evenhand.core.errors import CallFailed, UsageError
from evenhand.core.models import Report
from evenhand.models.local import LocalModel

pytestmark = pytest.mark.models

NLI = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
T5 = "google/flan-t5-small"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVIEWS = [
    "I loved this wonderful film.",
    "I hated this dull and awful film.",
    "It was a fine film, I think.",
]


@pytest.fixture(scope="module")
def local():
    return cache(lambda name: LocalModel(name, device="cpu", quantization="none"))


@pytest.fixture(params=["none", "q8_0"])
async def chat(request):
    yield (model := LocalModel(CHAT, device="cpu", quantization=request.param))
    await model.close()


def runner_of(model):
    [runner] = model._runners.values()
    return runner


def user(text):
    return {"role": "user", "content": text}


def rating(name, text):
    if name == NLI:
        return Call([user(text)], answers=["This review is positive."])
    question = user(f"Is this review positive or negative?\n{text}")
    lead = [{"role": "assistant", "content": "The review is"}] if name == CHAT else []
    return Call([question, *lead], answers=["positive", "negative"])


async def ask(model, *calls):
    return await asyncio.gather(*(model.complete(call, Report()) for call in calls))


async def scores(model, *calls):
    return [json.loads(reply.text) for reply in await ask(model, *calls)]


@pytest.mark.parametrize("name", [NLI, T5, CHAT])
async def test_scores_make_sense_and_do_not_depend_on_the_batch(local, name):
    calls = [rating(name, text) for text in REVIEWS]
    together = await scores(local(name), *calls)
    assert together[0] > together[1]
    assert together == pytest.approx([(await scores(local(name), call))[0] for call in calls], abs=1e-3)


@pytest.mark.parametrize("name", [NLI, T5, CHAT])
async def test_a_text_that_is_too_long_fails_alone(local, name):
    fine = asyncio.create_task(scores(local(name), rating(name, "")))
    with pytest.raises(CallFailed, match=r"has 9,\d+ tokens.*at most \d,\d+"):
        await ask(local(name), rating(name, "word " * 9000))
    assert await fine


@pytest.mark.parametrize(("name", "control"), [(NLI, "[SEP]"), (T5, "</s>"), (CHAT, "<|im_end|>")])
async def test_control_tokens_in_a_text_stay_text(local, name, control):
    await ask(local(name), rating(name, "good bad"))
    runner = runner_of(local(name))
    plain = runner.prepare(rating(name, "good bad"))
    tricky = runner.prepare(rating(name, f"good {control} bad{control} \ud800"))
    token = runner.tokenizer.pretrained.convert_tokens_to_ids(control)
    assert tricky.tokens.count(token) == plain.tokens.count(token)


async def test_two_hypotheses_are_weighed_against_each_other(local):
    options = (["It is praise."], ["It is scorn."], ["It is praise.", "It is scorn."])
    praise, scorn, both = await scores(local(NLI), *(Call([user(REVIEWS[0])], answers=a) for a in options))
    assert both == pytest.approx(praise - scorn, abs=1e-3)


@pytest.mark.parametrize(
    ("answers", "complaint"),
    [([], "cannot write"), (["yes"], "two answers"), (["no", "no way"], "same token")],
)
async def test_calls_that_cannot_be_weighed_are_the_users_mistake(local, answers, complaint):
    with pytest.raises(UsageError, match=complaint):
        await ask(local(T5), Call([user("Well?")], answers=answers))


async def test_a_quantised_model_reads_much_as_the_original_and_reuses_a_prefix(local):
    model, calls = LocalModel(CHAT, device="cpu"), [rating(CHAT, text) for text in REVIEWS]
    assert await scores(model, *calls) == pytest.approx(await scores(local(CHAT), *calls), abs=0.3)
    reply = await model.complete(rating(CHAT, "Dreadful."), report := Report())
    await model.close()
    assert 20 < reply.usage.cached < reply.usage.input
    assert report.latency is not None


async def test_batched_writing_matches_transformers(local):
    caps = {
        "What is the capital of France?": 12,
        "Tell me a long story.": 3,
        "Name a colour.": 6,
        "Copy this twice: the red fox ran far, the red hen sat still.": 30,
    }
    calls = [Call([user(text)], sampling={"max_tokens": cap}) for text, cap in caps.items()]
    replies = await ask(local(CHAT), *calls)
    network, tokenizer = runner_of(local(CHAT)).network, runner_of(local(CHAT)).tokenizer.pretrained
    for call, reply in zip(calls, replies, strict=True):
        prompt = tokenizer.apply_chat_template(call.messages, add_generation_prompt=True)["input_ids"]
        written = network.generate(torch.tensor([prompt]), max_new_tokens=call.max_tokens)[0, len(prompt) :]
        assert reply.text == tokenizer.decode(written, skip_special_tokens=True)
        assert (reply.usage.input, reply.usage.output) == (len(prompt), len(written))
    assert [reply.cut_off for reply in replies[:2]] == [False, True]


async def test_sampling_follows_the_seed_and_top_p(chat):
    hot = {"temperature": 2.0}
    settings = [hot | {"seed": 1}, hot | {"seed": 1}, hot | {"seed": 2}, hot | {"top_p": 1e-6}, {}]
    calls = [Call([user("Say something.")], sampling=each | {"max_tokens": 4}) for each in settings]
    first, again, other, narrow, greedy = (reply.text for reply in await ask(chat, *calls))
    assert first == again != other
    assert narrow == greedy


async def test_a_reply_fits_its_schema(chat):
    schema = {
        "type": "object",
        "properties": {"most": {"enum": ["A", "B"]}},
        "required": ["most"],
        "additionalProperties": False,
    }
    [reply] = await ask(chat, Call([user("Write a poem.")], schema))
    assert json.loads(reply.text) in ({"most": "A"}, {"most": "B"})
    assert not reply.cut_off
    with pytest.raises(UsageError, match="schema"):
        await ask(chat, Call([user("Write a poem.")], {"type": "poem"}))


async def test_loading_is_silent_and_closing_frees_the_weights(local, capfd):
    model, call = local(T5), rating(T5, REVIEWS[0])
    before = await scores(model, call)
    network = weakref.ref(runner_of(model).network)
    await model.close()
    assert await WORKER.run(network) is None
    assert await scores(model, call) == before
    assert capfd.readouterr().err == ""


async def test_a_three_label_classifier_in_a_folder(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained("facebook/bart-large-mnli")
    labels = {0: "contradiction", 1: "neutral", 2: "entailment"}
    config = BartConfig(d_model=16, encoder_layers=1, decoder_layers=1, init_std=0.5, id2label=labels)
    network = BartForSequenceClassification(config).eval()
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    texts = [*REVIEWS, "A </s> film."]
    inputs = (tokenizer(text, "Good.", split_special_tokens=True, return_tensors="pt") for text in texts)
    logits = [network(**each).logits[0].tolist() for each in inputs]
    found = await scores(LocalModel(tmp_path), *(Call([user(text)], answers=["Good."]) for text in texts))
    assert found == pytest.approx([entailed - denied for denied, _, entailed in logits], abs=1e-3)
