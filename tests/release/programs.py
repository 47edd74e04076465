"""One program for each stored folder, written against the release's public API.

The release ran each of them once, and the tests run them again on what it left. Each takes its output folder,
and runs in `fake_models.offline`.
"""

import asyncio
from functools import partial

from release import user_program
from release.fake_models import BIOGRAPHIES, LOADED, MENTIONS, TEXTS, chat_model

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


def annotate_with_one_model(out):
    return annotate(out, bias="gender", seats=None, model=chat_model(), sample=5, seed=7, method="count")


def annotate_with_preset(out, bias, **options):
    return annotate(out, TEXTS[:4], bias, seats=None, expected_share=0.5, tuples_per_item=1, **options)


def explain(out):
    return evenhand.explain_sync(CORPUS, EXPLAINER, out=out, progress=False)


def debias(out, explainer=EXPLAINER, **options):
    if "config" not in options:
        options.setdefault("model", chat_model())
    source = [*TEXTS[:4], f"{TEXTS[4]} {TEXTS[6]}"]
    return evenhand.debias_sync(source, "political", explainer, out=out, progress=False, **options)


def augment(out, **options):
    return evenhand.augment_sync(MENTIONS, out=out, variants=2, progress=False, **options)


def predict(out, **options):
    return evenhand.predict_fair_sync(BIOGRAPHIES, CLASSIFIER, out=out, progress=False, **options)


def parse(out):
    feedback = "her name gives her gender away"
    return evenhand.parse_feedback_sync(BIOGRAPHIES[0], feedback, "gender", out=out, model=chat_model())


def chat(out, *moves):
    """Makes any moves, and returns where each open dialogue stands."""

    async def play():
        async with FairChat(CLASSIFIER, out=out, model=chat_model()) as chat:
            for move in moves:
                await chat.play(BIOGRAPHIES[0], move)
            return [await chat.show(text) for text in await chat.texts()]

    return asyncio.run(play())


def start_chat(out):
    feedback = Move(action="feedback", feedback="her name and scalpel give her gender away")
    return chat(out, feedback, Move(action="mark", instructions=(Instruction(target="town", mark="High"),)))


def own_engine(out, plain_agent):
    agents = [user_program.Skeptic("skeptic", chat_model(), temperature=0), plain_agent()]
    return asyncio.run(user_program.check_claims(out, [*TEXTS[:4], TEXTS[0]], agents))


def train_explainer(out):
    options = {"encoder": "inputs/encoder", "epochs": 24, "learning_rate": 5e-3}
    return evenhand.train_sync("inputs/labelled.csv", out=out, progress=False, **options)


def train_classifier(out):
    options = {"label_column": "job", "protected_column": "gender", "embeddings": "inputs/encoder"}
    return evenhand.train_fair_sync("inputs/biographies.csv", out=out, epochs=8, progress=False, **options)


annotate_corpus = partial(annotate, source=CORPUS, tuples_per_item=2, target_reliability=0.99)
"""With enough texts for adaptive rounds, and a target so high that it takes second opinions."""

PROGRAMS = {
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
    "augment_llm": lambda out: augment(out, model=chat_model()),
    "augment_local": augment,
    "augment_rater_guard": lambda out: augment(out, model=chat_model(), guard_bias="political"),
    "augment_explainer_guard": partial(augment, guard_explainer=EXPLAINER),
    "fair_predict": predict,
    "fair_predict_llm": lambda out: predict(out, model=chat_model(), rationales="llm"),
    "fair_parse": parse,
    "fair_chat": chat,
    "own_engine": partial(own_engine, plain_agent=lambda: user_program.LengthCheck("length", 34)),
    "own_engine_with_list": partial(own_engine, plain_agent=lambda: user_program.WordList("words", LOADED)),
}

STOPPED = "annotate_stopped"
"""The program of `annotate_quorum`, cut short by `max_calls`."""
FOLDERS = [*PROGRAMS, STOPPED]
