"""One program for each stored folder, written as the releases' guides show.

A release ran each of them once, and the tests run them again on what it left. Each takes its output folder
and further keywords, such as `pay_again`, and runs in `fake_models.offline`.
"""

import asyncio
from functools import partial
from pathlib import Path

from release import user_program
from release.fake_models import (
    BIOGRAPHIES,
    LOADED,
    MENTIONS,
    TEXTS,
    BatchEndpoint,
    batch_provider,
    chat_model,
)

import evenhand
from evenhand import ComparingReferee, FairChat, Instruction, LLMJudge, Move, Panel, Reader, Wording

CORPUS = "inputs/texts.csv"
CONFIG = "inputs/panel.toml"
EXPLAINER = "explainer"
CLASSIFIER = "classifier"
RULES = [
    Instruction(target="<name>", mark="High"),
    Instruction(target="scalpel", mark="High"),
    Instruction(target="town", mark="Low"),
]


def chat_panel():
    referees = [ComparingReferee(name, chat_model(name), temperature=0) for name in ("one", "two", "three")]
    return Panel(referees, LLMJudge("judge", chat_model()))


def reader_panel():
    wordings = [Wording(["This shows {bias}."]), Wording(["no", "yes"], "{text} Biased?", "I say", True)]
    readers = [Reader(name, chat_model(name), wordings) for name in ("one", "two", "three")]
    return Panel([evenhand.ReadingReferee(reader) for reader in readers], evenhand.RuleJudge("judge"))


def own_panel():
    return Panel([ComparingReferee("chat", chat_model()), user_program.Longest("longest")])


def annotate(out, source=TEXTS[:6], bias="political", seats=chat_panel, **options):
    if seats:
        options["panel"] = seats()
    return evenhand.annotate_sync(source, bias, out=out, progress=False, **options)


def annotate_with_one_model(out, **options):
    options |= {"model": chat_model(), "sample": 5, "seed": 7, "method": "count"}
    return annotate(out, bias="gender", seats=None, **options)


def annotate_in_batches(out, provider, **options):
    model = BatchEndpoint("toy-batch", base_url=provider.url, price=evenhand.Price(1, 2), batch=True)
    return evenhand.annotate(TEXTS[:8], "political", model=model, out=out, progress=False, **options)


def annotate_batch(out, **options):
    with batch_provider() as provider:
        return asyncio.run(annotate_in_batches(out, provider, **options))


def annotate_with_preset(out, bias, **options):
    return annotate(out, TEXTS[:4], bias, seats=None, expected_share=0.5, tuples_per_item=1, **options)


def explain(out, **options):
    return evenhand.explain_sync(CORPUS, EXPLAINER, out=out, progress=False, **options)


def debias(out, source=(*TEXTS[:4], f"{TEXTS[4]} {TEXTS[6]}"), explainer=EXPLAINER, **options):
    if "config" not in options:
        options.setdefault("model", chat_model())
    return evenhand.debias_sync(list(source), "political", explainer, out=out, progress=False, **options)


def augment(out, **options):
    return evenhand.augment_sync(MENTIONS, out=out, variants=2, progress=False, **options)


def predict(out, **options):
    return evenhand.predict_fair_sync(BIOGRAPHIES, CLASSIFIER, out=out, progress=False, **options)


def with_chat_model(program, out, **options):
    return program(out, model=chat_model(), **options)


def parse(out, **options):
    feedback = "her name gives her gender away"
    return evenhand.parse_feedback_sync(
        BIOGRAPHIES[0], feedback, "gender", out=out, model=chat_model(), **options
    )


def chat(out, *moves, **options):
    """Makes any moves, and returns where each open dialogue stands."""

    async def play():
        async with FairChat(CLASSIFIER, out=out, model=chat_model(), **options) as chat:
            for move in moves:
                await chat.play(BIOGRAPHIES[0], move)
            return [await chat.show(text) for text in await chat.texts()]

    return asyncio.run(play())


def start_chat(out):
    feedback = Move(action="feedback", feedback="her name and scalpel give her gender away")
    return chat(out, feedback, Move(action="mark", instructions=(Instruction(target="town", mark="High"),)))


def own_engine(out, plain_agent, **options):
    agents = [user_program.Skeptic("skeptic", chat_model(), temperature=0), plain_agent()]
    return asyncio.run(user_program.check_claims(out, [*TEXTS[:4], TEXTS[0]], agents, **options))


def train_explainer(out):
    options = {"encoder": "inputs/encoder", "epochs": 24, "learning_rate": 5e-3}
    return evenhand.train_sync("inputs/labelled.csv", out=out, progress=False, **options)


def train_classifier(out):
    options = {"label_column": "job", "protected_column": "gender", "embeddings": "inputs/encoder"}
    return evenhand.train_fair_sync("inputs/biographies.csv", out=out, epochs=8, progress=False, **options)


annotate_corpus = partial(annotate, source=CORPUS, tuples_per_item=2, target_reliability=0.99)
"""With enough texts for adaptive rounds, and a target so high that it takes second votes."""

QUOTATION = '"the vile plan"'
QUOTING = f"The council opposed the reckless plan, and the court reviewed {QUOTATION}."

_SINCE_282B2A6 = {
    "annotate_quorum": annotate_corpus,
    "annotate_umad": partial(annotate, protocol="umad", bias="race"),
    "annotate_debate": partial(annotate, protocol="debate", explainer=EXPLAINER, tuples_per_item=1),
    "annotate_direct": partial(annotate, protocol="direct", bias="religion"),
    "annotate_all_vote": partial(
        annotate, source=TEXTS[:8], all_vote=True, examples={TEXTS[8]: True, TEXTS[9]: False}
    ),
    "annotate_split": partial(
        annotate, source=[" ".join(TEXTS[:3]), " ".join(TEXTS[3:5])], split="sentences"
    ),
    "annotate_extend": partial(
        annotate, source=[text.replace("plan", "law") for text in TEXTS[:4]], extend="annotate_quorum"
    ),
    "annotate_config": partial(annotate, seats=None, config=CONFIG, format="jsonl"),
    "annotate_readers": partial(annotate, seats=reader_panel),
    "annotate_one_model": annotate_with_one_model,
    "annotate_own_protocol": partial(annotate, seats=own_panel, protocol=user_program.one_at_random),
    "annotate_default_preset": partial(annotate_with_preset, bias="political"),
    "annotate_quick_race": partial(annotate_with_preset, bias="race", preset="quick"),
    **{
        f"annotate_best_{bias}": partial(annotate_with_preset, bias=bias, preset="best")
        for bias in ("political", "gender", "race", "religion", "ageism")
    },
    "explain": explain,
    "debias_defaults": debias,
    "debias_spelled_out": partial(debias, rewriting="checked", words=5, tries=3),
    "debias_bare": partial(debias, explainer=None, rewriting="bare"),
    "debias_single": partial(debias, rewriting="single", config=CONFIG),
    "debias_default_model": partial(debias, rewriting="single", model=None),
    "debias_refill": partial(debias, rewriting="refill", model=None),
    "augment_llm": partial(with_chat_model, augment),
    "augment_local": augment,
    "augment_rater_guard": partial(with_chat_model, augment, guard_bias="political"),
    "augment_explainer_guard": partial(augment, guard_explainer=EXPLAINER),
    "fair_predict": predict,
    "fair_predict_llm": partial(with_chat_model, predict, rationales="llm"),
    "fair_parse": parse,
    "fair_chat": chat,
    "own_engine": partial(own_engine, plain_agent=lambda: user_program.LengthCheck("length", 34)),
    "own_engine_with_list": partial(own_engine, plain_agent=lambda: user_program.WordList("words", LOADED)),
}

_SINCE_9F408C6 = {
    "annotate_batch": annotate_batch,
    "annotate_edited": partial(annotate, source=[*TEXTS[:10], "The court passed the vile law.", *TEXTS[12:]]),
    "annotate_adaptive": partial(annotate, source=TEXTS, tuples_per_item=3),
    "annotate_within": partial(annotate, source="inputs/topics.csv", within="topic"),
    "annotate_discussion": partial(annotate, protocol="discussion", tuples_per_item=1),
    "debias_quotation": partial(debias, source=[QUOTING]),
}

FINISHED = {"282b2a6": _SINCE_282B2A6, "9f408c6": _SINCE_282B2A6 | _SINCE_9F408C6}
"""The programs that each release ran to the end, by their folders."""
STOPPED = {"282b2a6": ["annotate_stopped"], "9f408c6": ["annotate_stopped", "annotate_batch_sent"]}
"""The folders of `annotate_corpus` cut short by `max_calls`, and of `annotate_batch` quit while it waited."""
CALLS_BEFORE_THE_STOP = 40
SENT_BATCH = Path("inputs/annotate_batch_sent.json")
"""What the provider then held."""
LATEST = "9f408c6"
