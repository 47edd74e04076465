"""The Batch API, against the fake provider."""

import subprocess
import sys
import time
from collections import Counter

import pytest

from evenhand import Audit, Endpoint, Price, RunStopped, Transcript, UsageError, annotate_sync
from evenhand.models.endpoint import batching
from evenhand.models.endpoint.batch_api import BatchApi
from evenhand.testing import FakeProvider, Fault, PlantedOrder

PLANTED = PlantedOrder.normal(16, noise=0.5)


def run(provider, out, batch=True, **options):
    model = Endpoint("m", base_url=provider.url, price=Price(2, 8), batch=batch)
    options = {"expected_share": 0.5, "protocol": "umad"} | options
    return annotate_sync(PLANTED.texts, "political", model=model, out=out, progress=False, **options)


def lines(provider):
    return [provider.batches.files[batch["input_file_id"]] for batch in provider.batches.made]


def total(annotation, measure):
    return sum(getattr(line, measure) for line in annotation.summary.spending)


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with FakeProvider(PLANTED) as provider:
        return run(provider, tmp_path_factory.mktemp("live"), batch=False)


def test_a_protocol_of_several_steps_takes_a_round_for_each_at_half_the_price(live, tmp_path):
    with FakeProvider(PLANTED) as provider:
        batched = run(provider, tmp_path)
    assert batched.scores == live.scores and provider.requests == []
    assert [len(each) for each in lines(provider)] == [64, 32]  # Two referees, who agree, and then the judge.
    assert total(batched, "cost") == pytest.approx(total(live, "cost") / 2, rel=0.05)
    with Audit(tmp_path) as audit:
        assert audit.replay().ok and not audit.list(outcome="waiting")
        assert len(audit.transcript.query("SELECT 1 FROM events WHERE body LIKE '%\"batch_%'")) == 2


def test_failed_and_expired_lines_are_sent_again(live, tmp_path):
    asked = iter(range(10**6))
    faults = {
        0: Fault(drop=True),
        1: Fault(status=500),
        2: Fault(status=429),
        3: Fault(body={"error": "oops"}),
    }
    with FakeProvider(PLANTED, faults=lambda _: faults.get(next(asked))) as provider:
        assert run(provider, tmp_path).scores == live.scores
    assert len(lines(provider)[1]) == 4 and provider.answered == total(live, "calls")


def test_a_line_that_always_fails_fails_alone(tmp_path):
    def faults(body):
        return Fault(status=500) if PLANTED.texts[0] + '"' in body["messages"][-1]["content"] else None

    with FakeProvider(PLANTED, faults=faults) as provider:
        summary = run(provider, tmp_path).summary
    assert summary.rows_scored == 15 and "No reply in 4 batches" in summary.last_error


def test_a_rejected_setting_is_adapted_to(live, tmp_path):
    rejection = Fault(400, {"error": {"message": "Unsupported parameter: 'max_tokens'"}})
    with FakeProvider(PLANTED, faults=lambda body: rejection if "max_tokens" in body else None) as provider:
        assert run(provider, tmp_path).scores == live.scores


@pytest.mark.parametrize(("limit", "value"), [("MOST_LINES", 25), ("MOST_BYTES", 40_000)])
def test_files_keep_within_the_limits(live, tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(batching, limit, value)
    with FakeProvider(PLANTED) as provider:
        assert run(provider, tmp_path).scores == live.scores
    assert 10 < max(map(len, lines(provider))) <= 35


@pytest.mark.parametrize("rejects", [False, True])
def test_a_full_queue_gets_smaller_batches(live, tmp_path, rejects):
    with FakeProvider(PLANTED) as provider:
        provider.batches.most_queued, provider.batches.rejects_when_full = 20, rejects
        assert run(provider, tmp_path).scores == live.scores
    assert provider.answered == total(live, "calls")


def test_batches_grow_again_once_the_queue_has_room(tmp_path):
    def answer(body):
        provider.batches.most_queued = None
        return PLANTED(body)

    with FakeProvider(answer) as provider:
        provider.batches.most_queued, provider.batches.rejects_when_full = 6, True
        run(provider, tmp_path)
    assert [len(batch) for batch in lines(provider)[:3]] == [4, 8, 16]


def test_a_queue_with_no_room_at_all_is_reported(tmp_path):
    with FakeProvider(PLANTED) as provider, pytest.raises(UsageError, match=r"queue .* is full"):
        provider.batches.most_queued, provider.batches.rejects_when_full = 0, True
        run(provider, tmp_path)


@pytest.mark.parametrize(
    ("cap", "measure", "value"), [("max_calls", "calls", 40), ("max_cost", "cost", 0.03)]
)
@pytest.mark.slow
def test_calls_in_a_batch_count_against_the_budget(live, tmp_path, cap, measure, value):
    with FakeProvider(PLANTED) as provider:
        stopped = run(provider, tmp_path, **{cap: value})
        assert "raise --max" in stopped.summary.stopped and value * 0.7 < total(stopped, measure) <= value
        assert sum(map(len, lines(provider))) == total(stopped, "calls")
        assert run(provider, tmp_path).scores == live.scores and provider.answered == total(live, "calls")


def test_a_batch_made_just_before_a_crash_is_found_again(live, tmp_path, monkeypatch):
    async def crash(api, file, create=BatchApi.create):
        await create(api, file)
        raise RunStopped("The power went.")

    with FakeProvider(PLANTED) as provider:
        with monkeypatch.context() as patch:
            patch.setattr(BatchApi, "create", crash)
            assert not run(provider, tmp_path).complete
        assert run(provider, tmp_path).scores == live.scores
    assert sum(map(len, lines(provider))) == total(live, "calls")


@pytest.mark.slow
def test_a_run_killed_while_its_batch_is_pending_does_not_submit_it_again(tmp_path):
    (tmp_path / "in.txt").write_text("\n".join(PLANTED.texts))
    with FakeProvider(PLANTED) as provider:
        (tmp_path / "c.toml").write_text(f'[endpoints.a]\nname = "m"\nbase_url = "{provider.url}"')
        command = [sys.executable, "-m", "evenhand", "annotate", "in.txt", "--bias", "political", "--batch"]
        command += ["--config", "c.toml", "--out", "."]
        provider.batches.held = True
        with subprocess.Popen(command, cwd=tmp_path) as killed:
            while not provider.batches.made and killed.poll() is None:
                time.sleep(0.05)
            killed.kill()
        provider.batches.held = False
        resumed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert resumed.returncode == 0 and "Picking up the batch batch_0" in resumed.stderr
    sent = Counter(line["custom_id"] for each in lines(provider) for line in each)
    with Transcript(tmp_path) as transcript:
        assert sent.total() == len(sent) == sum(line.calls for line in transcript.spending())


def test_batch_needs_an_endpoint(cli):
    result = cli("annotate", "in.txt", "--bias", "political", "--batch")
    assert result.exit_code == 2 and "--batch is for endpoints" in result.stderr
