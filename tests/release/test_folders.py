"""What a release recorded opens whole, and its programs, run again, pay nothing unasked and lose nothing."""

import asyncio
import csv
import io
import json
from pathlib import Path

import pytest
from release import programs
from release.fake_models import batch_provider, paid_calls
from release.reading import conversations, outputs, query, returned

from evenhand import Audit, UsageError, write_report
from evenhand.transcript import TranscriptWriter

CHAIN = "SELECT hash FROM events ORDER BY seq"
NOT_REPLAYED = {"reviewed_scores.csv", "rules.json", "scores.jsonl"}
ASK_TO_PAY = {
    "annotate_discussion",  # A discussion now ends sooner, so its judge has a new hearing.
    *(f"debias_{name}" for name in ("defaults", "spelled_out", "single", "quotation")),  # The prompt is new.
}
"""Of the last release's folders."""


def folders(programs_by_release):
    return [(release, name) for release, names in programs_by_release.items() for name in names]


FINISHED, STOPPED = folders(programs.FINISHED), folders(programs.STOPPED)


@pytest.mark.parametrize(("release", "name"), FINISHED + STOPPED)
def test_a_folder_lists_verifies_and_replays_to_the_same_bytes(name, copy, expected, tmp_path):
    folder = copy(name)
    chain = query(folder, CHAIN)
    written = {file: data for file, data in outputs(folder).items() if file not in NOT_REPLAYED}

    with Audit(folder) as audit:
        verification = audit.verify(chain[-1][0])
        replay = audit.replay(tmp_path / "replayed")

    assert conversations(folder) == expected[name]["conversations"]
    assert verification.problem is None
    assert verification.events == len(chain)
    assert replay.ok, str(replay)
    assert contained(written, outputs(tmp_path / "replayed")) == written


@pytest.mark.parametrize(("release", "name"), FINISHED + STOPPED)
def test_a_folder_exports_every_conversation(name, copy, expected):
    folder, held = copy(name), expected[name]["conversations"]
    lines, table = io.StringIO(), io.StringIO()

    with Audit(folder) as audit:
        audit.export(lines, "jsonl")
        audit.export(table, "csv")

    exported = [json.loads(line)["conversation"] for line in lines.getvalue().splitlines()]
    speakers = [row["agent"] for row in csv.DictReader(io.StringIO(table.getvalue())) if row["agent"]]
    assert exported == [conversation for conversation, _ in held]
    assert speakers == [agent for _, agents in held for agent in agents]


@pytest.mark.parametrize("name", ["annotate_quorum", "debias_defaults", "augment_llm"])
def test_a_folder_exports_as_a_web_page(name, copy):
    assert "plan" in write_report(copy(name)).read_text("utf-8")


@pytest.mark.parametrize(("release", "name"), FINISHED)
def test_a_finished_run_pays_nothing_unasked_and_loses_nothing(release, name, copy, released, expected):
    folder, program = copy(name), programs.FINISHED[release][name]

    result = run_unless_asked_to_pay(program, name)

    assert paid_calls == []
    assert_nothing_is_lost(folder, released / name)
    if result is None:
        assert release == "282b2a6" or name in ASK_TO_PAY
        result = program(name, pay_again=True)
        assert_nothing_is_lost(folder, released / name)
    else:
        before = expected[name]["returned"]
        assert contained(before, returned(name, result)) == before
    assert getattr(result, "complete", True)


async def test_migration_changes_no_event_and_no_row_of_a_view(copy):
    folder = copy("annotate_quorum")
    statements = [
        f"SELECT * FROM {view} ORDER BY seq" for view in ("events", "messages", "calls", "outcomes")
    ]
    before = [query(folder, sql) for sql in statements]

    async with TranscriptWriter(folder):
        pass

    assert query(folder, "PRAGMA user_version") == [(3,)]
    assert query(folder, "SELECT * FROM reuses") == []
    assert [query(folder, sql) for sql in statements] == before
    with Audit(folder) as audit:
        assert audit.verify().ok


def test_a_stopped_run_pays_only_for_the_rest_or_asks(copy, released):
    folder = copy("annotate_stopped")
    programs.annotate_corpus("new")
    whole_run = len(paid_calls)
    paid_calls.clear()

    result = run_unless_asked_to_pay(programs.annotate_corpus, folder)

    assert len(paid_calls) <= (whole_run - programs.CALLS_BEFORE_THE_STOP if result else 0)
    assert (result or programs.annotate_corpus(folder, pay_again=True)).complete
    assert_the_record_is_kept(folder, released / "annotate_stopped")


@pytest.mark.parametrize("release", ["9f408c6"])
def test_a_batch_that_was_sent_is_picked_up_and_not_sent_again(copy, released):
    folder = copy("annotate_batch_sent")
    with batch_provider() as provider:
        provider.batches.made, provider.batches.files = json.loads(programs.SENT_BATCH.read_text())

        def annotate(out, **options):
            return asyncio.run(programs.annotate_in_batches(out, provider, **options))

        result = run_unless_asked_to_pay(annotate, folder)
        old, *new = provider.batches.made
        assert (result or annotate(folder, pay_again=True)).complete

    def requests(batch):
        return [line["body"] for line in provider.batches.files[batch["input_file_id"]]]

    if result:
        assert old["status"] == "completed"
        repeated = [body for batch in new for body in requests(batch) if body in requests(old)]
        # The seats share a model, so a second vote is the same request as the first.
        [(second_votes,)] = query(folder, "SELECT count(DISTINCT key) FROM calls WHERE stage = 'review'")
        assert len(repeated) <= second_votes < len(requests(old))
    else:
        assert new == []
    assert_the_record_is_kept(folder, released / "annotate_batch_sent")


@pytest.mark.parametrize("release", ["282b2a6"])
def test_a_changed_prompt_stops_a_run_until_the_user_agrees_to_pay(copy):
    """This also shows that the tests above can see both a stop and a paid call."""
    folder = copy("debias_defaults")
    with pytest.raises(UsageError, match=r"(?s)--pay-again.*--out|--out.*--pay-again"):
        programs.debias(folder)

    programs.debias(folder, pay_again=True)
    paid = len(paid_calls)
    programs.debias(folder)

    assert paid > 0
    assert len(paid_calls) == paid


def test_a_first_debias_in_an_old_folder_keeps_quotations(copy):
    """The scripted model edits every loaded word that it is shown, quoted or not."""
    folder = copy("annotate_quorum")

    programs.debias(folder, [programs.QUOTING])

    [row] = csv.DictReader(io.StringIO((folder / "debiased.csv").read_text("utf-8-sig")))
    assert row["debiased_text"] == programs.QUOTING.replace("reckless", "new")


def run_unless_asked_to_pay(program, folder):
    """What the program returns, or None if it stops and offers to pay again."""
    try:
        return program(folder)
    except UsageError as error:
        if "--pay-again" not in str(error):
            raise
        return None


def assert_nothing_is_lost(folder, before):
    assert_the_record_is_kept(folder, before)
    for old in results_under(before):
        kept = [readable(path) for path in results_under(folder) if path.name == old.name]
        assert readable(old) in [contained(readable(old), each) for each in kept], f"{old.name} is lost"


def assert_the_record_is_kept(folder, before):
    chain = query(before, CHAIN)
    assert query(folder, CHAIN)[: len(chain)] == chain
    with Audit(folder) as audit:
        assert audit.verify().ok
        assert audit.replay().ok


def results_under(folder):
    places = [folder, *Path(folder, "earlier").glob("*/")]
    return [place / name for place in places for name in outputs(place)]


def readable(path):
    return json.loads(path.read_bytes()) if path.suffix == ".json" else path.read_bytes()


def contained(old, new):
    """`new` without the keys that `old` lacks, since a later release may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: contained(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(contained, old, new))
    return new
