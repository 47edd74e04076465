from evenhand.models.system_role import without_system_role


def test_instructions_join_content_that_is_in_parts():
    part = {"type": "text", "text": "Text"}
    [turn] = without_system_role(
        [{"role": "system", "content": "Rules"}, {"role": "user", "content": [part]}]
    )
    assert turn == {"role": "user", "content": [{"type": "text", "text": "Rules"}, part]}


def test_roles_alternate_and_the_call_is_left_as_it_was():
    turns = [{"role": role, "content": role} for role in ("system", "user", "assistant", "user", "user")]
    assert [turn["role"] for turn in without_system_role(turns)] == ["user", "assistant", "user"]
    assert turns[3] == {"role": "user", "content": "user"}
