"""Writes what a release's guides and examples show. Run it with that release, as README.md shows."""

import json
import re
from pathlib import Path

from release import command_listing
from release.reading import STORED

import evenhand
import evenhand.testing

ROOT = Path(evenhand.__file__).parents[1]
GUIDES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def documented():
    guides = {page.stem: page.read_text("utf-8") for page in GUIDES if page.parent.name != "examples"}
    examples = {
        path.name: path.read_text("utf-8")
        for path in sorted(ROOT.glob("examples/*"))
        if path.suffix in (".py", ".toml") or path.name == "sentences.csv"
    }
    code = [span for page in GUIDES for span in re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.DOTALL)]
    words = set(re.findall(r"\w+", " ".join([*code, *examples.values()])))
    return {
        "names": {
            module.__name__: sorted(words & set(module.__all__)) for module in (evenhand, evenhand.testing)
        },
        "python": blocks(guides, "python"),
        "toml": blocks(guides, "toml"),
        "sql": blocks(guides, "sql"),
        "examples": examples,
    }


def blocks(guides, language):
    return {
        f"{name}-{number}": code
        for name, text in guides.items()
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
    }


if __name__ == "__main__":
    (STORED / "manual.json").write_text(json.dumps(documented(), indent=1) + "\n")
    (STORED / "commands.txt").write_text(command_listing.listing())
