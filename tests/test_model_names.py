"""The models that the manual, the examples and the package name are ones that a user can call."""

import inspect
import re
from pathlib import Path

import pytest
from openai.types.shared import chat_model

from evenhand.config.schema import Config

ROOT = Path(__file__).parents[1]
SUFFIXES = {".md", ".py", ".toml", ".html", ".ipynb"}


def deprecated_models():
    """The SDK lists them only in a docstring."""
    return set(re.findall(r'"([\w.-]+)"', inspect.getsource(chat_model).partition("Deprecated values:")[2]))


def test_the_sdks_list_is_found():
    assert "gpt-5-mini" in deprecated_models()


@pytest.mark.parametrize("place", ["*.md", "docs/**/*", "examples/**/*", "benchmarks/**/*", "evenhand/**/*"])
def test_no_deprecated_model_is_named(place):
    deprecated = deprecated_models()
    named = {
        (path.name, word)
        for path in ROOT.glob(place)
        if path.suffix in SUFFIXES
        for word in re.findall(r"\w+(?:[.-]\w+)*", path.read_text("utf-8"))
        if word in deprecated
    }
    assert named == set()


@pytest.mark.parametrize("name", ["openai", "ollama", "vllm"])
def test_a_shipped_config_has_the_price_that_max_cost_needs(name):
    assert Config.load(ROOT / "evenhand/data/configs" / f"{name}.toml").models["main"].price is not None
