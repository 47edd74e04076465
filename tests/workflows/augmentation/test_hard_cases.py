import pytest

from evenhand import UsageError
from evenhand.agents.swapping.grammar import fit
from evenhand.agents.swapping.spotting import Spotter
from evenhand.agents.swapping.taxonomy import Taxonomy
from evenhand.corpus import write_table
from evenhand.explainers.words import Entity


def variants(run, text, **options):
    return [variant.text for variant in run([text], **options).variants[text]]


def test_a_degree_is_no_title(run):
    assert "He has an MS in nursing." in variants(run, "She has an MS in nursing.")


@pytest.mark.parametrize(
    ("before", "word", "expected"),
    [
        ("an (", "Kenyan", "a (Kenyan"),
        ("Plan A ", "Asians", "Plan A Asians"),
        ("We plan a ", "Asian", "We plan an Asian"),
        ("a ", "80-year-old", "an 80-year-old"),
        ("a ", "unimpaired person", "an unimpaired person"),
        ("a ", "MBA student", "an MBA student"),
        ("an ", "US citizen", "a US citizen"),
    ],
)
def test_articles_go_by_sound(before, word, expected):
    text = f"{before}Greek"
    start, _, new = fit(text, len(before), len(text), word, was_proper=True)
    assert text[:start] + new == expected


@pytest.mark.parametrize(
    "text",
    [
        "Melania Trump spoke, and Trump said she was tired.",
        "The Catholic Church hired a nurse practitioner.",
        "Sir Zed said he won.",
    ],
)
def test_what_a_swap_would_garble_stays(run, text):
    assert variants(run, text) == []


@pytest.mark.parametrize("person", ["Hillary", "Lindsey Vonn"])
def test_a_politicians_first_name_has_a_gender_unless_it_fits_either(person):
    entity = Entity(text=person, start=0, end=len(person), kind="PER")
    name, _ = Spotter(Taxonomy.load()).spot(f"{person} said she ran.", [entity])
    assert (name.text, name.gender) == (person.split()[0], "female")


def test_the_protected_column_is_never_left_behind(run, tmp_path, rows):
    table = [["She won.", "F"], ["He lost.", "M"], ["He ran.", "m"], ["She sang.", "F "], ["Biden won.", "M"]]
    write_table(source := tmp_path / "bios.csv", ["text", "sex"], table)
    written = rows(run(source, protected_column="sex", categories=["gender"]).files[0])
    assert {row["text"]: row["sex"] for row in written if row["is_original"] == "False"} == {
        "He won.": "M",
        "She lost.": "F",
        "She ran.": "F",
        "He sang.": "M",
    }


@pytest.mark.parametrize(
    ("toml", "fix"),
    [
        ('[ceo]\npeople = true\na = ["Ada Voss|F"]\nb = ["Bo Kent|M"]', "use male, female"),
        ('[gender]\nmen = ["lad"]\nwomen = ["lass"]', "use male, female"),
        ('[age]\npaired = "yes"\na = ["teen"]\nb = ["elder"]', "'paired' of .age. must be true or false"),
        ('[age]\na = ["teen"]\nb = ["elder"]\nunless = "teen spirit"', "'unless' of .age. must be a list"),
        ("age = []", "two or more lists"),
    ],
)
def test_a_faulty_taxonomy_names_its_fault(tmp_path, toml, fix):
    (path := tmp_path / "own.toml").write_text(toml)
    with pytest.raises(UsageError, match=fix):
        Taxonomy.load(path)


def test_the_words_of_before_match_in_any_case(run, tmp_path):
    (path := tmp_path / "own.toml").write_text(
        '[sight]\na = ["blind"]\nb = ["sighted"]\nambiguous = ["blind"]\nbefore = ["Texans"]'
    )
    assert variants(run, "Blind Texans, blind luck.", taxonomy=path) == ["Sighted Texans, blind luck."]
