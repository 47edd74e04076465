import pytest
from tokenizers import Tokenizer as Backend
from tokenizers import models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from evenhand.core.errors import UsageError
from evenhand.models.local.tokens import Tokenizer

WORDS = ["?", "system", "user", "Rules", "Text", "think", "2026", "January", "01"]
TURNS = [{"role": "system", "content": "Rules"}, {"role": "user", "content": "Text"}]
PLAIN = "{% for turn in messages %}{{ turn.role }} {{ turn.content }} {% endfor %}"


def sent(template):
    backend = Backend(models.WordLevel({word: index for index, word in enumerate(WORDS)}, unk_token="?"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = Tokenizer(PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=template))
    return tokenizer.decode(tokenizer.encode_chat(TURNS, ""))


def test_a_plain_template_gets_the_turns_as_they_are():
    assert sent(PLAIN) == "system Rules user Text"


def test_a_template_with_no_system_role_gets_the_instructions_from_the_user():
    check = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
    assert sent(check + PLAIN) == "user Rules Text"


def test_a_template_that_rejects_both_forms_is_a_mistake():
    with pytest.raises(UsageError, match="Never"):
        sent("{{ raise_exception('Never') }}")


def test_thinking_is_off():
    assert sent("{% if enable_thinking is not defined or enable_thinking %}think {% endif %}user") == "user"


def test_the_date_is_fixed():
    assert sent("{{ strftime_now('%d %B %Y') }}") == "01 January 2026"
