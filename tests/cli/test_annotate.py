import csv
import io
import json
import socket
from pathlib import Path

import pytest
from scipy.stats import spearmanr

from evenhand.testing import FakeProvider, PlantedOrder


def write_corpus(texts):
    Path("corpus.csv").write_text("id,text\n" + "".join(f"t{n},{text}\n" for n, text in enumerate(texts)))


def annotate(cli, url, *options):
    return cli(
        "annotate",
        "corpus.csv",
        "--bias",
        "political",
        "--out",
        "out",
        "--model",
        "m",
        "--base-url",
        url,
        *options,
    )


@pytest.mark.slow
def test_two_thousand_tuples_recover_a_planted_order_and_resume(cli, rows, monkeypatch):
    planted, key = PlantedOrder.normal(1000, noise=0.3), "sk-a-secret-for-this-test"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    write_corpus(planted.texts)
    with FakeProvider(planted, api_key=key, keep_requests=False) as provider:
        result = annotate(cli, provider.url, "--protocol", "umad")
        first, calls = Path("out/scores.csv").read_bytes(), provider.answered
        assert annotate(cli, provider.url, "--protocol", "umad").exit_code == result.exit_code == 0
    assert provider.answered == calls >= 6000
    assert Path("out/scores.csv").read_bytes() == first
    scores = [float(row["bias_score"]) for row in rows("out/scores.csv")]
    assert spearmanr(scores, list(planted.truth.values())).statistic > 0.92
    assert "2,000/2,000 done" in result.stderr and "scores.csv" in result.stdout
    assert not any(key.encode() in path.read_bytes() for path in Path("out").iterdir())


def test_every_row_is_kept_and_identical_texts_are_rated_once(cli, rows):
    planted = PlantedOrder.normal(8)
    texts = [*planted.texts, "", planted.texts[0]]
    write_corpus(texts)
    with FakeProvider(planted) as provider:
        assert annotate(cli, provider.url, "--id-column", "id", "--protocol", "umad").exit_code == 0
    scored = rows("out/scores.csv")
    assert list(scored[0]) == ["id", "text", "bias_score", "bias_se", "is_biased", "p_biased"]
    assert [row["text"] for row in scored] == texts
    assert scored[8]["bias_score"] == scored[8]["is_biased"] == ""
    assert scored[9]["bias_score"] == scored[0]["bias_score"]

    rescored = csv.DictReader(io.StringIO(cli("score", "out/judgements.csv").stdout))
    expected = {row["id"]: float(row["bias_score"]) for row in scored[:8]}
    assert {row["item"]: float(row["score"]) for row in rescored} == pytest.approx(expected, abs=1e-4)


def test_each_seat_can_have_its_own_model(cli):
    planted = PlantedOrder.normal(8)
    write_corpus(planted.texts)
    with FakeProvider(planted) as provider:
        tables = [f'[endpoints.{n}]\nname = "model-{n}"\nbase_url = "{provider.url}"' for n in "abc"]
        seats = [f'[[referees]]\nmodel = "{n}"\ntemperature = {t}' for n, t in ("a0", "b1", "b1")]
        Path("panel.toml").write_text("\n".join([*tables, *seats, '[judge]\nmodel = "c"']))
        result = cli(
            "annotate", "corpus.csv", "--bias", "gender", "--config", "panel.toml", "--protocol", "umad"
        )
    assert result.exit_code == 0 and Path("runs/corpus/scores.csv").exists()
    sent = {(body["model"], body.get("temperature")) for body in provider.requests}
    assert sent == {("model-a", 0), ("model-b", 1), ("model-c", None)}


def test_a_protocol_and_a_referee_of_the_users_own(cli, rows):
    write_corpus(["a" * length for length in range(1, 13)])
    Path("mine.py").write_text((Path(__file__).parents[2] / "examples" / "own_seats.py").read_text())
    Path("panel.toml").write_text('[[referees]]\nname = "ruler"\nclass = "mine:Longest"')
    result = cli(
        "annotate",
        "corpus.csv",
        "--bias",
        "wordiness",
        "--config",
        "panel.toml",
        "--protocol",
        "mine:first_only",
    )
    scores = [float(row["bias_score"]) for row in rows("runs/corpus/scores.csv")]
    assert result.exit_code == 0 and spearmanr(scores, range(12)).statistic > 0.9
    assert {row["Referee"] for row in rows("runs/corpus/judgements.csv")} == {"ruler"}


def test_a_dry_run_needs_no_key_and_writes_nothing(cli):
    write_corpus(PlantedOrder.normal(100).texts)
    result = cli(
        "annotate", "corpus.csv", "--bias", "race", "--model", "gpt-6-luna", "--dry-run", "--max-cost", 1
    )
    assert "Calls   about 270" in result.stdout  # 200 tuples, and 70 verdicts for the cut.
    assert "$" in result.stdout
    assert "--tuples-per-item" in result.stdout
    assert not Path("runs").exists()


def test_logs_can_be_json(cli):
    result = cli("annotate", "absent.csv", "--bias", "gender", "--log-json")
    assert json.loads(result.stderr)["level"] == "error"


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("absent.csv", "absent.csv"),
        ("corpus.csv --text-column body", "text"),
        ("three.txt", "add more"),
        ("corpus.csv --model m", "OPENAI_API_KEY"),
        ("corpus.csv --model m --base-url CLOSED", "start the server"),
        ("corpus.csv --rpm 5", "needs --model"),
        ("corpus.csv --protocol vote", "quorum"),
        ("corpus.csv --protocol nowhere:vote", "no module nowhere"),
        ("corpus.csv --protocol os:getcwd", "async def"),
        ("corpus.csv --config key.toml", "name of a variable"),
        ("corpus.csv --config typo.toml", "did you mean base_url?"),
        ("corpus.csv --model m --out three.txt", "choose another"),
    ],
)
def test_a_mistake_gets_one_sentence_that_names_the_fix(cli, arguments, fix):
    write_corpus("abcde")
    Path("three.txt").write_text("a\nb\nc\na\n")
    Path("typo.toml").write_text('[endpoints.a]\nname = "m"\nbaseurl = "x"')
    Path("key.toml").write_text('[endpoints.a]\nname = "m"\napi_key_env = "sk-secret"')
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        result = cli("annotate", *arguments.replace("CLOSED", url).split(), "--bias", "political")
    [sentence] = [
        line
        for line in result.stderr.splitlines()
        if not line.startswith("Read ") and "done, 0 failed" not in line
    ]
    assert result.exit_code == 2 and fix in sentence and "sk-secret" not in sentence
