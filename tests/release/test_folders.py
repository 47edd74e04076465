"""Runs that the release recorded open, verify, replay and resume without paying again."""

import pytest
from release import programs
from release.reading import conversations, outputs, query, returned

from evenhand import Audit

CALLS = "SELECT agent, key FROM calls ORDER BY key"
ANSWERS = "SELECT key FROM events WHERE kind = 'answer' ORDER BY key"
RUNS = "SELECT DISTINCT run FROM events"
CHAIN = "SELECT hash FROM events ORDER BY seq"
NOT_REPLAYED = {"reviewed_scores.csv", "rules.json", "scores.jsonl"}


def contained(old, new):
    """`new` without the keys that `old` lacks, since a later release may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: contained(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(contained, old, new))
    return new


@pytest.mark.parametrize("name", programs.FOLDERS)
def test_a_folder_opens_verifies_and_replays(name, copy, released, expected, tmp_path):
    folder, chain = copy(name), query(released / name, CHAIN)
    written = {file: data for file, data in outputs(folder).items() if file not in NOT_REPLAYED}

    with Audit(folder) as audit:
        verification = audit.verify(chain[-1][0])
        replay = audit.replay(tmp_path / "replayed")

    assert conversations(folder) == expected[name]["conversations"]
    assert verification.problem is None
    assert verification.events == len(chain)
    assert replay.ok, str(replay)
    assert contained(written, outputs(tmp_path / "replayed")) == written


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_a_finished_run_resumes_with_no_new_call(name, copy, released, expected):
    folder, before = copy(name), released / name

    result = returned(name, programs.PROGRAMS[name](name))

    assert query(folder, CALLS) == query(before, CALLS)
    assert_same_run(folder, before, outputs(before))
    assert contained(expected[name]["returned"], result) == expected[name]["returned"]
    # The release did not record an agent's list arguments, so such an agent may have to answer again.
    if name != "own_engine_with_list":
        assert query(folder, ANSWERS) == query(before, ANSWERS)


def test_a_stopped_run_pays_only_for_the_rest(copy, released):
    folder, before, whole = copy(programs.STOPPED), released / programs.STOPPED, released / "annotate_quorum"
    finished = {name: data for name, data in outputs(whole).items() if name not in NOT_REPLAYED}

    annotation = programs.annotate_corpus(folder)

    assert annotation.complete
    assert 0 < len(query(before, CALLS)) < len(query(whole, CALLS))
    assert query(folder, CALLS) == query(whole, CALLS)
    assert_same_run(folder, before, finished)


def assert_same_run(folder, before, files):
    chain = query(before, CHAIN)
    assert query(folder, RUNS) == query(before, RUNS)
    assert query(folder, CHAIN)[: len(chain)] == chain
    assert not (folder / "earlier").exists()
    assert contained(files, outputs(folder)) == files
    with Audit(folder) as audit:
        assert audit.replay().ok
