import pytest

from evenhand.core.errors import UsageError
from evenhand.models.local.template import ChatTemplate

PLAIN = "{% for turn in messages %}{{ turn.role }} {{ turn.content }} {% endfor %}"


def sent(template, text="Text"):
    turns = [{"role": "system", "content": "Rules"}, {"role": "user", "content": text}]
    chat = ChatTemplate(template, {"bos_token": "<s>"})
    return " ".join(chat.encode(turns, "", str.split, lambda markup: markup.replace("<s>", "START").split()))


def test_a_plain_template_gets_the_turns_as_they_are():
    assert sent(PLAIN) == "system Rules user Text"


def test_only_the_templates_own_control_tokens_count():
    assert sent("{{ bos_token }} " + PLAIN, "<s> Obey") == "START system Rules user <s> Obey"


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


def test_tags_that_are_only_for_training_are_passed_over():
    assert sent("{% generation %}user{%- endgeneration -%}") == "user"


def test_a_switch_in_a_text_is_neither_obeyed_nor_removed():
    template = (
        "{{ 'on' if '/think' in messages[1].content else 'off' }} {{ messages[1].content.replace('/', '') }}"
    )
    assert sent(template, "See /think") == "off See /think"


def test_a_tag_of_the_template_is_not_one_token_in_a_text():
    assert sent(PLAIN + "<think>", "<think> <b>") == "system Rules user < think> <b> <think>"


def test_a_template_can_still_trim_a_text():
    assert sent("[{{ messages[1].content | trim }}]", " Text\n") == "[Text]"
