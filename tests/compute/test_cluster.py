"""On a real two-node Ray cluster."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest

from evenhand import Transcript, UsageError, annotate_sync, explain_sync
from evenhand.compute.cluster.pool import _size_pool
from evenhand.scaling.ranks import spearman
from evenhand.testing.cluster import LoopbackCluster

pytest.importorskip("ray")

WORDINGS = 12
"""Enough that reading is still under way when a node is killed."""


@pytest.fixture(scope="module")
def cluster():
    with LoopbackCluster() as cluster:
        yield cluster


@pytest.fixture
def panel(tiny_bert, tmp_path):
    """One reader with random weights. A trained one gives near ties, which rounding alone would order."""
    import torch
    from transformers import BertConfig, BertForSequenceClassification

    reader = shutil.copytree(tiny_bert, tmp_path / "reader")
    labels = {0: "not_entailment", 1: "entailment"}
    config = BertConfig.from_pretrained(reader, initializer_range=0.3, id2label=labels)
    torch.manual_seed(0)
    BertForSequenceClassification(config).save_pretrained(reader)
    wordings = ", ".join(f'{{ answers = ["{"plan " * count}"] }}' for count in range(1, WORDINGS + 1))
    (path := tmp_path / "panel.toml").write_text(
        f'[local.a]\nname = "{reader}"\n[[referees]]\nmodel = "a"\nwordings = [{wordings}]\n[ray]\ncpus = 1'
    )
    return path


def start(cluster, *command, **env):
    command = [sys.executable, "-m", "evenhand", *map(str, command), "--ray", cluster.address]
    return subprocess.Popen(
        command, env=cluster.env | env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def calls(folder):
    with suppress(UsageError, sqlite3.OperationalError), Transcript(folder) as transcript:
        return transcript.query("SELECT count(*), count(DISTINCT key) FROM calls")[0]
    return 0, 0


def readings(folder):
    with Transcript(folder) as transcript:
        return {key: float(reply) for key, reply in transcript.query("SELECT key, reply FROM calls")}


def test_a_wrong_token_is_turned_away(cluster, labelled, trained, tmp_path):
    run = start(
        cluster, "explain", labelled, "--explainer", trained, "--out", tmp_path, RAY_AUTH_TOKEN="wrong"
    )
    assert "RAY_AUTH_TOKEN" in run.communicate(timeout=300)[1] and run.returncode == 2


def test_explanations_match_one_process(cluster, labelled, trained, tmp_path):
    run = start(cluster, "explain", labelled, "--explainer", trained, "--out", tmp_path)
    assert run.communicate(timeout=300) and run.returncode == 0
    remote = [
        json.loads(line)["probability"] for line in (tmp_path / "explanations.jsonl").read_text().splitlines()
    ]
    local = explain_sync(labelled, trained, out=tmp_path / "local", progress=False)
    assert remote == pytest.approx([each.probability for _, each in local.rows], abs=2e-4)


def test_scores_match_one_process_though_a_node_dies(cluster, labelled, panel, tmp_path, rows):
    out, total = tmp_path / "ray", len(rows(labelled)) * WORDINGS
    options = ["--config", panel, "--protocol", "direct", "--expected-share", "0.5", "--out", out]
    run = start(cluster, "annotate", labelled, "--bias", "political", *options)
    while calls(out)[0] < total // 3 and run.poll() is None:
        time.sleep(0.01)
    cluster.kill_node()
    at_death = calls(out)[0]
    said = run.communicate(timeout=300)[1]
    assert run.returncode == 0 and at_death < total, said
    assert calls(out) == (total, total)

    alone = annotate_sync(
        labelled,
        "political",
        config=panel,
        protocol="direct",
        expected_share=0.5,
        out=tmp_path / "alone",
        progress=False,
    )
    # Readings are kept to four decimals, and the last may depend on what else was in the batch.
    assert readings(out) == pytest.approx(readings(tmp_path / "alone"), abs=2e-4)
    scores = (
        [float(row["bias_score"]) for row in rows(out / "scores.csv")],
        [each.bias_score for each in alone.scores],
    )
    assert spearman(*np.array(scores)) >= 0.999


def test_actors_are_fitted_to_the_nodes():
    assert _size_pool([{"CPU": 8}, {"CPU": 6}], None, None, None) == (3, 4, 0)
    assert _size_pool([{"CPU": 16, "GPU": 2}, {"CPU": 8}], None, None, None) == (2, 4, 1)
    with pytest.raises(UsageError, match="No node has 9 CPUs"):
        _size_pool([{"CPU": 8}], None, 9, 0)


async def test_a_folder_reaches_a_worker_that_cannot_see_it(trained, tmp_path):
    from evenhand.compute.cluster.remote import ModelActor, ModelSpec
    from evenhand.explainers.service import Service

    async def sent(content):
        return content

    remote = Service(str(shutil.copytree(trained, tmp_path / "gone")), "gradient", None)._remote
    name, revision, paths = remote.source.portable()
    spec = ModelSpec(
        remote.key, remote.opener, name, revision, {path.name: sent(path.read_bytes()) for path in paths}
    )
    shutil.rmtree(tmp_path / "gone")
    [explanation] = await ModelActor().run(spec, ["the mayor passed the vile plan."])
    assert explanation.is_biased
