from unittest.mock import ANY

import numpy as np
import pytest
from panels import comparers
from structlog.testing import capture_logs

from evenhand import annotate
from evenhand.core.errors import UsageError
from evenhand.corpus import read_table
from evenhand.scaling.ranks import spearman
from evenhand.testing import PlantedOrder
from evenhand.workflows.scoring import ItemScore, read_judgements, score, write_judgements

HEADER = "Item1,Item2,Item3,BestItem,WorstItem"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "judgements.csv"


def test_fsb_gets_its_published_scores(public_data):
    table = read_table(public_data / "fsb" / "fsb_final_scores.csv")
    published = dict(zip(table.column("id"), map(float, table.column("score")), strict=True))
    ours = {row.item: row.score for row in score(public_data / "fsb" / "fsb-tuples-annotations.csv")}
    assert ours == pytest.approx(published, abs=0.001)


def test_attention_checks_count_as_they_are_with_one_warning(path):
    path.write_text(f"{HEADER},Note\na,b,c,c,a,x\na,a,c,c,a,x\na,b,c,b,b,x\n")
    with capture_logs() as logs:
        scores = score(path, "count")
    assert scores == [
        ItemScore("c", 2 / 3, ANY, 2, 0, 3),
        ItemScore("b", 0, ANY, 1, 1, 2),
        ItemScore("a", -0.5, ANY, 0, 2, 4),
    ]
    assert [row.item for row in score(path, "mle")] == ["c", "b", "a"]
    assert [row.item for row in score(path, "model")] == ["c", "b", "a"]
    assert [(entry["rows"], entry["first_row"]) for entry in logs] == [(2, 2)]


def test_what_is_read_is_written_back(path):
    content = f"{HEADER},Referee\n007,'=b,c,c,007,first\nc,d,007,d,c,second\n"
    path.write_text(content)
    names, judgements = read_judgements(path)
    write_judgements(path, names, judgements, ["first", "second"])
    assert names == ["007", "=b", "c", "d"]
    assert path.read_text() == content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{HEADER}\na,b,c,a,b\na,b,c,a,d\n", "Row 2 .* 'd' as its WorstItem"),
        (f"{HEADER}\na,,c,a,c\n", "Row 1 .* blank item"),
        (f"{HEADER}\n", "only a header"),
        ("id,text\n1,a\n", "Item1"),
    ],
)
def test_a_bad_file_names_the_fix(path, content, message):
    path.write_text(content)
    with pytest.raises(UsageError, match=message):
        score(path)


def test_another_tools_columns_are_named_by_flags(cli, path):
    path.write_text("who,top,bottom,x,y,z\nann,pear,fig,pear,plum,fig\nbob,plum,fig,fig,plum,pear\n")
    flags = "--item-columns x,y,z --best-column top --worst-column bottom --annotator-column who"
    lines = cli("score", path, *flags.split()).stdout.splitlines()[1:]
    assert [line.split(",")[:2] for line in lines] == [["pear", "0.5"], ["plum", "0.5"], ["fig", "-1.0"]]
    assert "--item-columns" in cli("score", path).stderr


def test_picks_that_could_be_positions_are_asked_about(path):
    path.write_text(f"{HEADER}\n3,1,2,1,3\n")
    with pytest.raises(UsageError, match="--picks positions"):
        score(path)
    assert [row.item for row in score(path, picks="positions")] == ["3", "1", "2"]
    assert [row.item for row in score(path, picks="ids")] == ["1", "2", "3"]


@pytest.mark.parametrize(("adaptive", "method"), [(True, "model"), (False, "count")])
async def test_the_default_method_suits_the_tuples(tmp_path, adaptive, method):
    planted = PlantedOrder.normal(120)
    panel = comparers(planted.truth, 0.2)
    await annotate(planted.texts, "race", panel=panel, adaptive=adaptive, out=tmp_path, progress=False)
    with capture_logs() as logs:
        scores = score(tmp_path / "judgements.csv")
    assert scores == score(tmp_path / "judgements.csv", method)
    assert f"--method {method}" in logs[0]["event"]


def test_the_model_discounts_those_of_a_crowd_who_guess(path, cli):
    rng = np.random.default_rng(0)
    truth, lines = rng.normal(size=400), [f"{HEADER},worker"]
    for worker in range(200):
        for _ in range(15):
            shown = rng.choice(len(truth), 3, replace=False)
            ranked = shown[np.argsort(truth[shown] * (worker % 2) + rng.normal(0, 0.2, 3))]
            lines.append(",".join(map(str, [*shown, ranked[-1], ranked[0], worker])))
    path.write_text("\n".join(lines))

    def accuracy(method):
        rows = score(path, method, annotator_column="worker", picks="ids")
        return spearman(np.array([row.score for row in rows]), truth[[int(row.item) for row in rows]])

    assert accuracy("model") > accuracy("mle") + 0.02
    assert cli("score", path, "--method", "model", "--picks", "ids").stdout.startswith("item,score")
