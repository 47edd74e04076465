import csv
import json
import shutil
import subprocess
import sys

import pytest
from rewriters import WordList, checker, strike_out
from typer.testing import CliRunner

import evenhand
from evenhand import Audit, ComparingReferee, Endpoint, LLMJudge, Panel, Transcript, annotate_sync, publish
from evenhand.audit.publishing.phrases import near_duplicates, words_of
from evenhand.audit.publishing.places import Places
from evenhand.audit.publishing.redacting import Redactor
from evenhand.cli import app
from evenhand.core.errors import UsageError
from evenhand.corpus import write_table
from evenhand.runs.workflow import Workflow
from evenhand.testing import FakeProvider, PlantedOrder, ScriptedModel
from evenhand.workflows.annotation import reviews
from evenhand.workflows.annotation.study import Study

SECRET = 'Zoë Quillfeather called the vile "marzipan</b>" levy a swindle on Thornbury pensioners.'
TEXTS = [SECRET, *(f"Committee {n} discussed the w{n}x drainage." for n in range(23))]
TRUTH = {text: -place / 6 for place, text in enumerate(TEXTS)}
TELLING = ["quillfeather", "marzipan", "swindle", "thornbury", "confectionery"]
PRIVATE = [
    "respondent_mail",
    "@example.org",
    "secret_party",
    "whiggish",
    "gwendolyn",
    "ottoline",
    "127.0.0.1",
]
QUIET = {"progress": False}


def found_in(folder, words):
    contents = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).lower()
    return [word for word in words if word.encode() in contents]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def column(path, name):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return [row[name] for row in csv.DictReader(stream)]


def annotate(source, out, **options):
    panel = Panel(
        [ComparingReferee("ada", ScriptedModel(PlantedOrder({**TRUTH, **options.pop("truth", {})})))]
    )
    options |= {"expected_share": 0.25, "as_is": True, **QUIET}
    return annotate_sync(source, "political", panel=panel, out=out, **options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("publish")
    corpus, folder, planted = root / "corpus.csv", root / "run", PlantedOrder(TRUTH, noise=1)
    rows = [
        [t, f"p{n}@example.org", ("Whiggish", "Tory")[n % 2], "ab"[n % 3 > 0]] for n, t in enumerate(TEXTS)
    ]
    write_table(corpus, ["text", "respondent_mail", "secret_party", "outlet"], rows)

    def answer(body):
        reason = "MARZIPAN is a confectionery slur." if "marzipan" in json.dumps(body) else "It is plain."
        return json.dumps(json.loads(planted(body)) | {"reason": reason})

    options = {"out": folder, "id_column": "respondent_mail", "as_is": True, **QUIET}
    with FakeProvider(answer) as provider:
        model = Endpoint("chat", base_url=provider.url)
        panel = Panel([ComparingReferee(name, model) for name in ("ada", "bo")], LLMJudge("judge", model))
        for share in (0.5, 0.25):
            annotate_sync(
                corpus, "political", panel=panel, tuples_per_item=2, expected_share=share, **options
            )
    evenhand.explain_sync(corpus, WordList("explainer"), **options)
    rewriter = ScriptedModel(strike_out)
    evenhand.debias_sync(
        corpus, "political", WordList("explainer"), model=rewriter, checker=checker(), **options
    )
    write_table(root / "gold.csv", ["text", "Ottoline_B"], [[t, int(n < 8)] for n, t in enumerate(TEXTS)])
    evenhand.validate(folder, root / "gold.csv", label_columns=["Ottoline_B"])
    evenhand.compare(folder, "outlet")
    evenhand.compare(folder, "secret_party")
    with Audit(folder) as audit:
        audit.list()
        study = Study.published(audit.transcript)[0]
        reviews.add_review(folder, study, reviews.Review("Gwendolyn", "abc-1", TEXTS[:4], 0, 3))
    return folder


@pytest.fixture(scope="module")
def archive(run):
    return publish(run, run.parent / "archive", withhold=[SECRET.upper()], keep_columns=["outlet"])


def test_no_file_holds_a_withheld_text_or_anything_private(run, archive):
    assert found_in(run, TELLING + PRIVATE) == TELLING + PRIVATE
    assert found_in(archive.folder, TELLING + PRIVATE) == []


def test_the_rest_is_kept(run, archive):
    scores = archive.folder / "scores.csv"
    assert column(scores, "bias_score") == column(run / "scores.csv", "bias_score")
    assert column(scores, "text") == ["[withheld text 1]", *TEXTS[1:]]
    assert column(scores, "outlet") == column(run / "scores.csv", "outlet")
    with Audit(shutil.copytree(archive.folder, run.parent / "opened")) as audit, Audit(run) as source:
        assert [v["most"] for v in audit.votes()] == [v["most"] for v in source.votes()]
        assert {vote["reason"] for vote in audit.votes()} == {"It is plain.", "[withheld]"}
        held = audit.show(audit.list(text="[withheld text 1]", stage="compare")[0].number)
        assert held.calls[0].request["messages"][0]["content"].startswith("You are a referee")
        assert source.verify().digest in (archive.folder / "README.md").read_text()


def test_findings_stay_unless_they_rest_on_a_dropped_column(archive):
    assert {"comparison-outlet.md", "validation.md", "reviewed_scores.csv", "methods.md"} <= set(
        archive.files
    )
    assert archive.omissions.findings_left_out == 2  # The comparison, and its gaps under each referee.


def test_no_digest_of_the_source_can_confirm_a_guess(run, archive):
    with Transcript(run) as source:
        sql = "SELECT run FROM events UNION SELECT conversation FROM events UNION SELECT key FROM calls"
        digests = [name for (name,) in source.query(sql) if name] + [source.runs()[0].settings["corpus"]]
    assert found_in(archive.folder, digests) == []


def test_no_texts_from_the_command_line_leaves_the_source_alone(run, tmp_path):
    before = snapshot(run)
    result = CliRunner().invoke(
        app, ["audit", "publish", str(run), "--out", str(tmp_path / "a"), "--no-texts"]
    )
    assert "Texts withheld: 24 of 24." in result.output
    assert found_in(tmp_path, [*TELLING, *PRIVATE, "drainage", "w7x", "it is plain"]) == []
    assert snapshot(run) == before


@pytest.mark.slow
def test_it_verifies_and_replays_with_the_source_gone(run, tmp_path):
    source = shutil.copytree(run, tmp_path / "source")
    archive = publish(source, tmp_path / "archive", withhold=[SECRET])
    shutil.rmtree(source)
    for command in (["verify", ".", "--expect", archive.digest], ["replay", "."]):
        done = subprocess.run([sys.executable, "-m", "evenhand", "audit", *command], cwd=archive.folder)
        assert done.returncode == 0


def test_an_archive_cannot_be_resumed_or_extended(archive, tmp_path):
    copy = shutil.copytree(archive.folder, tmp_path / "copy")
    with pytest.raises(UsageError, match="published archive"):
        annotate(TEXTS, copy)
    with pytest.raises(UsageError, match="published archive"):
        annotate_sync(TEXTS, "political", model=ScriptedModel([]), out=tmp_path / "new", extend=copy)
    assert (copy / "transcript.sqlite").read_bytes() == (archive.folder / "transcript.sqlite").read_bytes()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"withhold": [SECRET, "Not in the run."]}, "Row 2 .* matches no text"),
        ({"keep_columns": ["outlett"]}, "no column 'outlett'"),
        ({"withhold": [SECRET], "no_texts": True}, "leave out --withhold"),
    ],
)
def test_a_mistake_writes_nothing(run, tmp_path, options, complaint):
    with pytest.raises(UsageError, match=complaint):
        publish(run, tmp_path / "archive", **options)
    assert list(tmp_path.iterdir()) == []


def test_out_must_be_empty_and_outside_the_run(run):
    with pytest.raises(UsageError, match="not empty"):
        publish(run, run.parent)
    with pytest.raises(UsageError, match="inside the run"):
        publish(run, run / "archive")


def test_the_last_search_stops_a_leak(run, tmp_path, monkeypatch):
    reduced = Redactor.reduced
    leak = json.dumps(SECRET.upper())
    monkeypatch.setattr(
        Redactor, "reduced", lambda *args: leak if args[1] == "It is plain." else reduced(*args)
    )
    with pytest.raises(UsageError, match="from a withheld text, so nothing was written"):
        publish(run, tmp_path / "archive", no_texts=True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
def test_the_first_line_of_a_list_without_a_header_is_withheld(run, tmp_path, name):
    (tmp_path / name).write_text("\n".join(TEXTS[1:3]) + "\n")
    assert publish(run, tmp_path / "archive", withhold=tmp_path / name).omissions.withheld == 2


def test_a_text_that_was_removed_before_the_last_run_is_withheld(tmp_path):
    annotate(TEXTS[:9], tmp_path / "run")
    annotate(TEXTS[1:9], tmp_path / "run")
    archive = publish(tmp_path / "run", tmp_path / "archive")
    assert archive.omissions.only_in_earlier_runs == 1
    assert found_in(archive.folder, TELLING) == []


def test_a_document_is_withheld_with_all_its_sentences(tmp_path):
    documents = [" ".join(TEXTS[start : start + 2]) for start in range(0, 10, 2)]
    annotate(documents, tmp_path / "run", split="sentences")
    archive = publish(tmp_path / "run", tmp_path / "archive", withhold=documents[:1])
    assert found_in(archive.folder, [*TELLING, "w0x", "w1x"]) == ["w1x"]
    assert (archive.folder / "documents.csv").read_text() == (tmp_path / "run/documents.csv").read_text()


@pytest.mark.parametrize("option", ["context_column", "within"])
def test_a_dropped_column_that_referees_read_is_gone(tmp_path, option):
    rows = [[text, ("Whiggish", "Tory")[n % 2]] for n, text in enumerate(TEXTS[:12])]
    write_table(tmp_path / "in.csv", ["text", "secret_party"], rows)
    truth = {f"{text} [secret_party: {party}]": TRUTH[text] for text, party in rows}
    annotate(tmp_path / "in.csv", tmp_path / "run", truth=truth, **{option: "secret_party"})
    archive = publish(tmp_path / "run", tmp_path / "archive")
    assert found_in(archive.folder, PRIVATE) == []
    assert column(archive.folder / "scores.csv", "text") == TEXTS[:12]


@pytest.mark.usefixtures("unchecked_swaps")
def test_a_withheld_texts_variants_are_gone(tmp_path):
    texts = ["She sold marzipan in Thornbury.", "He lost.", "He ran.", "She sang."]
    rows = [["Whiggish", text, sex] for text, sex in zip(texts, "FMMF", strict=True)]
    write_table(tmp_path / "in.csv", ["secret_party", "text", "sex"], rows)
    options = {"protected_column": "sex", "categories": ["gender"], **QUIET}
    evenhand.augment_sync(tmp_path / "in.csv", out=tmp_path / "run", **options)
    with pytest.raises(UsageError, match="--keep-column 'sex'"):
        publish(tmp_path / "run", tmp_path / "archive")
    archive = publish(tmp_path / "run", tmp_path / "archive", withhold=texts[:1], keep_columns=["sex"])
    assert found_in(archive.folder, TELLING + PRIVATE) == []
    for name in ("text", "sex"):
        source, published = (column(tmp_path / each / "augmented.csv", name) for each in ("run", "archive"))
        assert published[1:] == source[2:]


class Digest(Workflow):
    name = "digest_to_publish"
    uses_party = False

    async def stages(self, run):
        async def shorten(talk, item):
            return {"gist": item["text"].split()[1][::-1], item["text"].split()[1]: 1, "length": 5}

        rows = run.corpus.table.rows
        await run.stage(
            "shorten", shorten, [{"text": t, "by": p if self.uses_party else ""} for t, p in rows]
        )
        return run.publish()


def test_a_users_workflow_keeps_numbers_and_refuses_to_drop_what_agents_read(tmp_path):
    write_table(tmp_path / "in.csv", ["text", "secret_party"], [[text, "Whiggish"] for text in TEXTS[:3]])
    workflow = Digest(tmp_path / "in.csv", out=tmp_path / "run", **QUIET)
    workflow.run_sync()
    archive = publish(tmp_path / "run", tmp_path / "archive", withhold=[SECRET])
    assert found_in(archive.folder, [*TELLING, *PRIVATE, "rehtaeflliuq"]) == []
    assert column(archive.folder / "digest_to_publish.csv", "length") == ["5"] * 3
    workflow.uses_party = True
    workflow.run_sync()
    with pytest.raises(UsageError, match="--keep-column 'secret_party'"):
        publish(tmp_path / "run", tmp_path / "second")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("http://10.0.0.7:8000/v1 chat", "[private address 1]/v1 chat"),
        ("http://gpu7:80/v1 failed at gpu7:80", "[private address 1]/v1 failed at [private address]"),
        ("http://[::1]:80/v1", "[private address 1]/v1"),
        ('File "/home/jo bloggs/x.py", line 3', 'File "[local path 1]", line 3'),
        (r"in C:\Users\jo\model", "in [local path 1]"),
        ("~/models/a, ~/models/b", "[local path 1], [local path 2]"),
        ("https://api.example.org/v1/chat org/model and/or 1/2/3", None),
        ("See /usr/bin/env at 10.1.1.1", None),
    ],
)
def test_places(text, expected):
    assert Places(["Run /usr/bin/env on 10.1.1.1"]).remove(text) == (expected or text)


def test_words_are_found_through_escapes():
    assert words_of(json.dumps(json.dumps("ZOË\nsaid</b>"))) == ("zoe", "said", "b")


def test_near_duplicates():
    alike = {SECRET.replace("levy", "tax"), f"Then, at last, after much delay and some tea, {SECRET}"}
    assert near_duplicates([*alike, *TEXTS[1:]], [SECRET]) == alike
