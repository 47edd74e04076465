import pytest

from evenhand import UsageError
from evenhand.evaluation.fetching import SOURCES, fetch_data
from evenhand.evaluation.invariance import evaluate_invariance
from evenhand.evaluation.panels import evaluate_panel
from evenhand.evaluation.rewriting import check_variants


async def test_a_kind_of_bias_with_no_test_set_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no test set for 'age'"):
        await evaluate_panel(tmp_path, tmp_path, "quick", ["age"])


def test_an_unknown_way_of_rewriting_is_refused():
    with pytest.raises(UsageError, match="no variant 'gentle'"):
        check_variants(["single", "gentle"])


def test_a_data_file_that_is_not_the_published_one_is_kept_and_named(tmp_path):
    file = tmp_path / "babe" / next(iter(SOURCES["babe"].files)).rpartition("/")[2]
    file.parent.mkdir()
    file.write_text("Mine.")
    with pytest.raises(UsageError, match="not the published file"):
        fetch_data("babe", tmp_path)
    assert file.read_text() == "Mine."


async def test_the_invariance_test_needs_texts(tmp_path):
    with pytest.raises(UsageError, match="Give --test"):
        await evaluate_invariance("classifier", None, None, tmp_path, None, None, {})
