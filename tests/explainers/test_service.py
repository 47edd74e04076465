import pytest

from evenhand import UsageError
from evenhand.explainers.service import Service


@pytest.mark.parametrize(
    ("method", "layer", "fix"),
    [("attention", None, "use gradient, gradcam, integrated"), ("integrated", 2, "leave the layer out")],
)
def test_a_saliency_that_cannot_be_computed_is_refused(method, layer, fix):
    with pytest.raises(UsageError, match=fix):
        Service("explainer", method, layer)
