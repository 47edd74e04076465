from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field, create_model

from evenhand.models.endpoint.request import response_format


class Node(BaseModel):
    children: list["Node"]


class Verdict(BaseModel):
    title: str = Field(max_length=9, pattern="a")
    kind: Literal["vote"] = "vote"
    score: int | None = Field(None, ge=0)
    tree: Node = Field(description="Why.")


def convert(model):
    return response_format(model.model_json_schema())["json_schema"]


def test_every_field_is_required_in_order_and_without_bounds():
    wanted = convert(Verdict)
    assert wanted["strict"]
    assert wanted["schema"]["required"] == ["title", "kind", "score", "tree"]
    assert wanted["schema"]["properties"] == {
        "title": {"type": "string"},
        "kind": {"type": "string", "enum": ["vote"]},
        "score": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "tree": {"description": "Why.", "anyOf": [{"$ref": "#/$defs/Node"}]},
    }
    assert wanted["schema"]["$defs"]["Node"]["additionalProperties"] is False


def test_a_recursive_model_gets_an_object_at_its_root():
    assert convert(Node)["schema"]["type"] == "object"


@pytest.mark.parametrize("kind", [dict[str, int], Any, tuple[int, str]])
def test_what_strict_mode_cannot_express_is_sent_as_a_hint(kind):
    model = create_model("Loose", field=(kind, ...))
    assert convert(model) == {"name": "Loose", "strict": False, "schema": model.model_json_schema()}
