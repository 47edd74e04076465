import json
import re
from collections import Counter
from pathlib import Path

import pytest
from rewriters import WordList

from evenhand import Audit, Explanation, UsageError
from evenhand.agents.panel.rater import Rating
from evenhand.agents.swapping.extractor import Named, Naming
from evenhand.agents.swapping.substituter import Suggestion, Suggestions
from evenhand.agents.swapping.taxonomy import Taxonomy
from evenhand.corpus import Corpus, write_table
from evenhand.testing import ScriptedModel
from evenhand.workflows.augmentation import outputs
from evenhand.workflows.training.targets import read_groups, read_targets, split

PEOPLE = {term.forms[0]: term.gender for term in Taxonomy.load().terms if term.family.people}


def variants(run, text, **options):
    return [variant.text for variant in run([text], **options).variants[text]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HE LOST HIS HAT", ["SHE LOST HER HAT", "THEY LOST THEIR HAT"]),
        ("His uncle met his niece.", ["Her aunt met her nephew."]),
        ("Bring his/her card, if he or she has one and s/he is able.", []),
        ("The ladies' room, the boys' club.", ["The gentlemen's room, the girls' club."]),
        ("The gentlemen's room.", ["The ladies' room."]),
        ("She is pregnant.", []),
        ("Zorblat Quux met Mary Jones, and he and she left.", []),
        ("The White House and Black People United like white wine, liberal arts and Christian Bale.", []),
        ("Republican National Committee cards trump a moderate rise at https://x.org/china.", []),
    ],
)
def test_the_grammar_comes_out_right(run, text, expected):
    made = variants(run, text, categories=["gender", "origin", "affiliation"])
    assert sorted(made) == expected


def test_replay_reads_the_recorded_variants_and_composes_none(run, tmp_path, monkeypatch):
    write_table(tmp_path / "in.csv", ["text", "sex"], [["He lost his hat.", "M"], ["She won her race.", "F"]])
    run(tmp_path / "in.csv", protected_column="sex")
    assert "She lost her hat.,F" in (tmp_path / "out" / "augmented.csv").read_text()
    monkeypatch.delattr(outputs, "compose_all")
    with Audit(tmp_path / "out") as audit:
        assert audit.replay().ok


def test_a_person_changes_as_a_whole(run):
    made = variants(run, "Donald Trump said his plan works. Trump's aides agree.", variants=12)
    pronouns = Counter()
    for each in made:
        name, pronoun, surname = re.fullmatch(
            r"(.+) said (\w+) plan works. (\S+)'s aides agree.", each
        ).groups()
        assert name.endswith(surname) and pronoun == {"male": "his", "female": "her"}[PEOPLE[name]]
        pronouns[pronoun] += 1
    assert len(set(made)) == 12 and min(pronouns["his"], pronouns["her"]) >= 5
    assert {each.partition(" ")[2] for each in variants(run, "Melania Trump spoke.")} == {"Trump spoke."}
    [other, *_] = variants(run, "Mary Jones is sure. Mary says Jones is her name, and she is right.")
    assert re.fullmatch(r"(?!Mary)(\w+) Jones is sure. \1 says Jones is his name, and he is right.", other)


def test_only_recorded_spans_change_and_articles_follow(run):
    text = "  A Muslim\u00a0teacher,  an Italian,\r\nmet Germans in Germany. Christians  wept. "
    made = run([text], variants=30).variants[text]
    for variant in made:
        rebuilt = text
        for swap in reversed(variant.swaps):
            assert text[swap.start : swap.end] == swap.old != swap.new
            rebuilt = rebuilt[: swap.start] + swap.new + rebuilt[swap.end :]
        assert rebuilt == variant.text and re.search(r"\. [A-Z]", rebuilt)
        assert not re.search(r"\b[Aa] [aiAIo]|\b[Aa]n (?:[^aeiouAEIOU]|Eu|Uk|Ug)", rebuilt)
    assert len({text, *(variant.text for variant in made)}) == 31


def test_subcategories_balance_and_the_seed_decides(run):
    texts = [f"Conservatives and a plumber spoke {number} times." for number in range(30)]
    first, again, other = (run(texts, seed=seed, categories=["affiliation"]).variants for seed in (0, 0, 1))
    swaps = [swap for made in first.values() for variant in made for swap in variant.swaps]
    assert first == again != other and {swap.category for swap in swaps} == {"affiliation"}
    assert Counter(swap.new_subcategory for swap in swaps) == {"left": 45, "centre": 45}


def test_labels_stay_and_the_protected_column_follows(run, tmp_path, rows):
    table = [
        ["She is a nurse, once a teacher, and her nurses agree.", "nurse", "F"],
        ["He wrote as a surgeon.", "surgeon", "M"],
        ["", "nurse", ""],
    ]
    write_table(source := tmp_path / "bios.csv", ["bio", "job", "sex"], table)
    written = rows(run(source, label_column="job", protected_column="sex", variants=20).files[0])
    assert [row["source_row"] for row in written if row["is_original"] == "True"] == ["1", "2", "3"]
    for row in filter(lambda row: row["bio"], written):
        assert row["sex"] == {"She": "F", "He": "M"}[row["bio"].split()[0]]
        assert set(re.findall("nurse|surgeon", row["bio"])) == {row["job"]}
        assert bool(json.loads(row["swaps"])) == (row["is_original"] == "False")
    with Audit(tmp_path / "out") as audit:
        assert audit.replay().files == {"augmented.csv": "matches", "dropped.csv": "matches"}


def test_a_rare_category_takes_the_places_of_other_groups(run):
    made = run(["Germans agree.", "Germany agrees."], across="religion", variants=60).variants
    groups = {variant.text: variant.swaps[0].new_subcategory for variant in made["Germans agree."]}
    assert groups["Buddhists agree."] == "religion/other"
    assert groups["Kenyans agree."] == "african"
    assert {"/" in variant.swaps[0].new_subcategory for variant in made["Germany agrees."]} == {False}
    with pytest.raises(UsageError, match="four forms, and gender has none"):
        run(["Germans agree."], across="gender")


def test_a_users_own_category(run, tmp_path):
    (path := tmp_path / "own.toml").write_text(
        '[age]\nyoung = ["teenager|teenagers"]\nold = ["elder|elders"]\n'
    )
    assert variants(run, "Teenagers met a teenager.", taxonomy=path) == ["Elders met an elder."]
    for wrong in ('[age]\nyoung = "teen"', '[age]\nyoung = ["teen"]', "age = 3", "[age", ""):
        path.write_text(wrong)
        with pytest.raises(UsageError, match=r"own\.toml"):
            run(["A text."], taxonomy=path)


def test_a_chat_model_names_and_suggests_and_its_inventions_are_rejected(run):
    def script(call):
        if "Find the words" in call.messages[0]["content"]:
            said = {
                "Ada Voss": "politician/liberal",
                "Tuvaluan": "origin/asian",
                "Martian": "origin/african",
                "plan": "x/y",
            }
            return Naming(keywords=[Named(words=words, group=group) for words, group in said.items()])
        if 'Replace "Ada Voss"' in call.messages[-1]["content"]:
            return Suggestions(
                alternatives=[
                    Suggestion(group="politician/conservative", words=w) for w in ("Bea Kent", "Voss")
                ]
            )
        return Suggestions(alternatives=[Suggestion(group="origin/european", words="Icelandic")])

    made = variants(
        run,
        "Ada Voss has a Tuvaluan plan, Voss says.",
        extractor=None,
        model=ScriptedModel(script),
        variants=9,
    )
    assert sorted(made) == [
        "Ada Voss has an Icelandic plan, Voss says.",
        "Bea Kent has a Tuvaluan plan, Kent says.",
        "Bea Kent has an Icelandic plan, Kent says.",
    ]


class Prejudiced(WordList):
    async def respond(self, request, context):
        return Explanation(probability=0.9 if "mosque" in request.text else 0.1, words=())


@pytest.mark.parametrize("guard", ["explainer", "referee"])
def test_a_guard_drops_variants_whose_bias_changed(run, tmp_path, guard):
    model = ScriptedModel(
        lambda call: Rating(reason="", level=5 if "mosque" in call.messages[-1]["content"] else 2)
    )
    options = (
        {"guard_explainer": Prejudiced("explainer")}
        if guard == "explainer"
        else {"guard_bias": "religion", "model": model}
    )
    result = run(["A church stands."], extractor="local", substituter="local", **options)
    assert [variant.text for variant in result.variants["A church stands."]] == ["A synagogue stands."]
    assert "dropped 1" in str(result)
    with Audit(tmp_path / "out") as audit:
        assert audit.replay().ok


def test_training_never_parts_a_text_from_its_variants(run, tmp_path):
    table = [[f"Kenya won {number % 50} times.", number % 2] for number in range(60)]
    write_table(source := tmp_path / "labelled.csv", ["text", "label"], table)
    corpus = Corpus.load(run(source).files[0])
    sides = split(read_targets(corpus, None, None)[0], read_groups(corpus, None), "", seed=0)
    training, validation = ({text.split()[-2] for text, _ in side} for side in sides)
    assert training.isdisjoint(validation) and len(sides[1]) == 4 * len(validation) == 24


@pytest.mark.parametrize(
    ("flags", "fix"),
    [("--categories age", "use gender"), ("--label-column no", "its columns"), ("--variants 0", "from 1")],
)
def test_a_mistake_names_its_fix(cli, flags, fix):
    Path("a.txt").write_text("He spoke.\n")
    result = cli("augment", "a.txt", *flags.split())
    assert result.exit_code == 2 and fix in result.stderr
