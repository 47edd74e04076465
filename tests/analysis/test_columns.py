import json
import shutil
from random import Random

import httpx2
import pytest

from evenhand import (
    Audit,
    ComparingReferee,
    Message,
    Panel,
    RunResult,
    UsageError,
    Viewer,
    Workflow,
    annotate_sync,
    compare,
    compare_runs,
    export_for_coding,
    validate,
    write_report,
)
from evenhand.analysis.comparison import variants
from evenhand.analysis.comparison.results import Line
from evenhand.analysis.comparison.robustness import Robustness, Variant
from evenhand.analysis.metrics import Figure
from evenhand.corpus import File, write_table
from evenhand.testing import PlantedOrder, ScriptedModel

CLASSES = ["<b>against", "for", "none"]
TRUTH = {f"Sentence {n}.": CLASSES[n // 2 % 3] for n in range(180)}
"""The same in both outlets, which have the even and the odd sentences."""
GIVEN = {text: "for" if n % 12 == 0 or n % 12 == 4 else TRUTH[text] for n, text in enumerate(TRUTH)}
"""In Post, half of the texts of the other classes are taken to be for."""


class Coding(Message):
    reason: str
    stance: str
    is_for: bool
    heat: float


def code(folder, given, **fields):
    async def protocol(talk, text):
        found = Coding(
            reason=f"Because of {text}",
            stance=given[text],
            is_for=given[text] == "for",
            heat=7.5 * CLASSES.index(given[text]),
        )
        return found.model_dump(include=fields.get("only"))

    class Stances(Workflow[RunResult]):
        name = "stances"

        async def settings(self):
            return {"wording": fields.get("wording", 1)}

        async def stages(self, run):
            await run.stage("code", protocol, run.corpus.texts)
            return run.publish()

    source = folder.parent / "in.csv"
    write_table(
        source,
        ["text", "outlet", "stance"],
        ([t, ["Post", "Times"][n % 2], "x"] for n, t in enumerate(TRUTH)),
    )
    Stances(source, out=folder, progress=False).run_sync()
    return folder


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    return code(tmp_path_factory.mktemp("coded") / "run", GIVEN)


@pytest.fixture
def run(coded, tmp_path):
    return shutil.copytree(coded, tmp_path / "run")


def label(run, value=lambda text: f" {TRUTH[text].upper()}", texts=TRUTH):
    write_table(run.parent / "gold.csv", ["text", "label"], ([text, value(text)] for text in texts))
    return run.parent / "gold.csv"


def test_each_class_has_its_precision_recall_and_f1(run):
    found = validate(run, label(run), column="Stance")
    classes, matrix = found.details
    assert matrix.rows == [["<b>against", 45, 15, 0], ["for", 0, 60, 0], ["none", 0, 15, 45]]
    assert [figure.value for figure in classes.rows[1][2:]] == pytest.approx([2 / 3, 1, 0.8])
    # Clopper and Pearson's interval for 60 of 60.
    assert classes.rows[1][3].low == pytest.approx(0.025 ** (1 / 60), abs=0.01)
    # Of 360 values, 60 are in pairs that differ, and the classes have 105, 150 and 105.
    assert found.table.rows[0][3].value == pytest.approx(1 - 359 * 60 / (360**2 - 2 * 105**2 - 150**2))
    assert str(found).startswith(
        "Against people's labels of 180 texts, the column stance has an accuracy of 0.833"
    )


def test_a_label_that_is_no_class_is_named_and_can_be_mended(run):
    gold = label(run, lambda text: "fro" if text == "Sentence 2." else TRUTH[text])
    assert "no class that the run gave: 'fro' (1)" in str(validate(run, gold, column="stance"))
    assert validate(run, File(gold, labels={"fro": "for"}), column="stance").details[1].rows[1] == [
        "for",
        0,
        60,
        0,
    ]


def test_labels_of_other_classes_are_refused(run):
    with pytest.raises(UsageError, match="are not the classes of 'stance'"):
        validate(run, label(run, lambda text: len(text) % 2), column="stance")


def test_coders_count_by_their_majority(run):
    gold = label(
        run, lambda text: "for;none" if text == "Sentence 2." else f"{TRUTH[text]};{TRUTH[text]};for"
    )
    found = validate(run, gold, column="stance")
    assert found.table.rows[0][1] == 179
    assert "coders are tied are left out: 1." in str(found)


def test_labels_correct_each_class(cli, run, rows):
    sample = [row["text"] for row in rows(export_for_coding(run, sample=90, column="stance"))]
    found = json.loads(
        cli(
            "compare",
            run,
            "--by",
            "outlet",
            "--column",
            "stance",
            "--gold",
            label(run, texts=sample),
            "--json",
        ).stdout
    )
    [gap] = (each for each in found["differences"] if each["class"] == "for")
    assert gap["panel"]["estimate"] == pytest.approx(1 / 3)
    assert gap["panel"]["low"] > 0
    assert gap["low"] < 0 < gap["high"]
    assert len(found["groups"]) == 6


def test_a_flag_and_a_number(run):
    flags = label(run, lambda text: TRUTH[text] == "for")
    assert validate(run, flags, column="is_for").table.records()[0]["F1"]["value"] == pytest.approx(0.8)
    assert compare(run, "outlet", column="is_for").differences[0].figures["panel"].value == pytest.approx(
        1 / 3
    )
    assert compare(run, "outlet", column="heat").groups[1].figures["mean_score"].value == pytest.approx(7.5)
    assert "calibration-heat.svg" in [path.name for path in validate(run, flags, column="heat").files]


def test_the_only_candidate_is_used_and_several_are_listed(run, tmp_path):
    with pytest.raises(
        UsageError, match=r"one of 'stance' \(a category\), 'is_for' \(a flag\), 'heat' \(a number\)\."
    ):
        compare(run, "outlet")
    with pytest.raises(UsageError, match="over 20 different values"):
        compare(run, "outlet", column="reason")
    assert "is_for" in compare(code(tmp_path / "one", GIVEN, only={"reason", "is_for"}), "outlet").measure


def test_a_column_is_read_from_the_record(run):
    before = compare(run, "outlet", column="stance").differences
    (run / "stances.csv").write_text((run / "stances.csv").read_text().replace(",for,", ",none,"))
    assert compare(run, "outlet", column="stance").differences == before


def test_findings_of_a_column_are_recorded_and_shown(cli, run):
    gold = label(run)
    found, compared = validate(run, gold, column="stance"), compare(run, "outlet", column="stance", gold=gold)
    methods = cli("audit", "methods", run, "--column", "stance").stdout
    write_report(run, run / "report.html")
    page = (run / "report.html").read_text()
    assert "We gave 180 of 180 distinct texts a category, stance" in methods
    assert found.lead in methods
    assert compared.lead[:40] in methods
    assert "the column stance has an accuracy" in page
    assert "<b>against" not in page
    with Audit(run) as audit:
        assert audit.replay().files["validation-stance.md"] == "matches"


def test_a_column_of_a_built_in_workflow(tmp_path):
    planted = PlantedOrder({text: Random(text).gauss() for text in list(TRUTH)[:20]})
    write_table(tmp_path / "in.csv", ["text", "odd"], ([t, n % 2] for n, t in enumerate(planted.texts)))
    run = tmp_path / "run"
    annotate_sync(tmp_path / "in.csv", "political", model=ScriptedModel(planted), expected_share=0.5, out=run)
    [of_scores], [of_column] = (compare(run, "odd", column=name).differences for name in (None, "is_biased"))
    assert of_column.figures["panel"] == of_scores.figures["panel"]


def test_several_runs_side_by_side(cli, run, tmp_path):
    code(tmp_path / "fair", GIVEN)
    fair = code(tmp_path / "fair", TRUTH, wording=2, only={"is_for"})
    said = cli("compare", run, fair, "--by", "outlet", "--column", "is_for").stdout
    assert said.startswith("Without correction, the finding does not hold for every run")
    assert "In fair: The folder also records 1 other run" in said
    assert "which differs in wording" in said
    found = compare_runs(
        [run, fair], "outlet", column="is_for", gold=label(run, lambda text: TRUTH[text] == "for")
    )
    assert found.lead.startswith("With people's labels, the finding holds for every run")
    assert [each["panel"]["estimate"] for each in found.to_json()["differences"]] == pytest.approx([1 / 3, 0])
    with Audit(run) as audit:
        assert audit.replay().files["runs-outlet-is_for.svg"] == "matches"
    with pytest.raises(UsageError, match="each of them once"):
        compare_runs([run, run], "outlet")


def test_a_referee_that_saw_few_texts_has_no_say():
    def variant(name, gap, counts):
        line = Line({"first": "a", "second": "b"}, {"mean_score": Figure(gap, gap - 0.1, gap + 0.1)})
        return Variant(name, 100, [line], counts)

    def sentence(counts):
        every = [variant("x", 0.3, True), variant("y", 0.2, True), variant("z", -0.3, counts)]
        return Robustness("outlet", "referee", ["mean_score"], every, []).lead

    assert "is significantly above 0 for both referees" in sentence(False)
    assert "significantly above 0 for 2 and significantly below 0 for 1" in sentence(True)


@pytest.mark.parametrize("all_vote", [False, True])
def test_one_referee_that_leans_is_shown(tmp_path, monkeypatch, all_vote):
    truth = {text: Random(n // 2).gauss() for n, text in enumerate(list(TRUTH)[:60])}
    seen = {text: bias + 2 * (n % 2 == 0) for n, (text, bias) in enumerate(truth.items())}
    write_table(
        tmp_path / "in.csv", ["text", "outlet"], ([t, ["Post", "Times"][n % 2]] for n, t in enumerate(truth))
    )
    models = [ScriptedModel(PlantedOrder(each), name=f"m{n}") for n, each in enumerate([truth, seen, truth])]
    annotate_sync(
        tmp_path / "in.csv",
        "political",
        panel=Panel([ComparingReferee(model.name, model) for model in models]),
        all_vote=all_vote,
        expected_share=0.5,
        out=tmp_path / "run",
    )
    found = compare(tmp_path / "run", "outlet").referees
    first, second = (each.differences[0].figures["mean_score"] for each in found.variants[:2])
    assert first.low < 0 < first.high
    assert second.low > 0
    assert "does not hold for every referee" in found.lead
    monkeypatch.setattr(variants, "MAX_TEXTS", 10)
    assert ("add --referees" in str(compare(tmp_path / "run", "outlet"))) is not all_vote
    assert compare(tmp_path / "run", "outlet", referees=True).referees.variants == found.variants


def test_the_viewer_shows_the_findings_of_a_column(run):
    validate(run, label(run), column="stance")
    with Viewer(run) as viewer, httpx2.Client(follow_redirects=True, trust_env=False) as client:
        home = client.get(viewer.url)
        page = client.get(home.url.copy_with(path=f"{home.url.path.rstrip('/')}/findings"))
    assert "/findings" in home.text
    assert "the column stance has an accuracy" in page.text
