import pytest
from rewriters import WordList, checker

from evenhand import Rewrite, debias_sync
from evenhand.testing import ScriptedModel


@pytest.fixture
def rewrite(tmp_path):
    def run(texts, script, bias="political", **options):
        if not callable(script):
            script = [Rewrite(rewrite=line) if isinstance(line, str) else line for line in script]
        model = ScriptedModel(script)
        rewriting = options.get("rewriting", "checked")
        if rewriting != "bare":
            options["explainer"] = WordList("explainer")
        if rewriting == "checked":
            options["checker"] = checker()
        result = debias_sync(texts, bias, model=model, out=tmp_path, **options)
        return result, [call.messages[-1]["content"] for call in model.calls]

    return run
