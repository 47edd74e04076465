"""A mistake in a command, a file or a config exits with 2 and names the fix, before any call."""

import shlex
from pathlib import Path

import pytest

from evenhand import annotate_sync
from evenhand.testing import FakeProvider, PlantedOrder, ScriptedModel

PLANTED = PlantedOrder.normal(12)
ENDPOINT = '[endpoints.a]\nname = "m"\nbase_url = "URL"\n'
REFEREE = '[[referees]]\nmodel = "a"\n'
FILES = {
    "texts.csv": "\n".join(
        ["text,id,topic", *(f"{text},{n},{n % 2}" for n, text in enumerate(PLANTED.texts))]
    ),
    "empty.csv": "",
    "empty.txt": "",
    "ragged.csv": "id,text\n1,It is fine.\n2,It is late, and dark.\n3,It is early.\n",
    "twice.csv": "text,text\nIt is fine.,It is late.\n",
    "no_id.csv": "id,text\n1,It is fine.\n,It is late.\n",
    "nested.json": '{"data": [{"text": "It is fine."}]}',
    "torn.csv": "text,label\nIt is fine.,yes\nIt is fine.,no\nIt is late.,no\n",
    "few.csv": "text,label\nSample sentence 0.,yes\nSample sentence 1.,no\n",
    "unknown_tuples.csv": "Item1,Item2,Item3,Item4\n1,2,3,99\n",
    "empty.toml": "",
    "broken.toml": "[endpoints",
    "no_model.toml": f'{ENDPOINT}[[referees]]\nmodel = "b"\n',
    "same_model.toml": f'{ENDPOINT}[local.a]\nname = "m"\n{REFEREE}',
    "same_seat.toml": f'{ENDPOINT}{REFEREE}name = "x"\n{REFEREE}name = "x"\n',
    "one_referee.toml": f"{ENDPOINT}{REFEREE}",
    "no_agent.toml": '[[referees]]\nclass = "builtins:slice"\n',
}


@pytest.fixture(scope="module")
def provider():
    with FakeProvider(PLANTED) as provider:
        yield provider


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    annotate_sync(PLANTED.texts, "political", model=ScriptedModel(PLANTED), out=folder, progress=False)
    return folder


@pytest.fixture
def assert_refused(cli, provider, run):
    for name, text in FILES.items():
        Path(name).write_text(text.replace("URL", provider.url))
    Path("nothing").mkdir()
    provider.requests.clear()

    def assert_refused(command, fix):
        words = shlex.split(command.replace("MODEL", f"--model m --base-url {provider.url}"))
        result = cli(*(run if word == "RUN" else word for word in words))
        assert fix in " ".join(result.stderr.split())
        assert result.exit_code == 2
        assert provider.requests == []

    return assert_refused


@pytest.mark.parametrize(
    ("source", "fix"),
    [
        ("empty.csv", "give a file with one text a row"),
        ("nothing", "holds no .txt, .md, .html or .docx file"),
        ("ragged.csv", "put double quotes around"),
        ("twice.csv --text-column text", "rename all but one"),
        ("no_id.csv --id-column id", "fill it in, or drop --id-column"),
        ("nested.json --json-path rows", "the keys there are"),
        ("texts.csv --encoding klingon", "use one such as utf-8"),
        ("texts.csv --delimiter ab", "give one character"),
        ("texts.csv --header-row first", "give the row's number"),
        ("texts.csv --sheet One", "has no use for --sheet"),
    ],
)
def test_a_file_that_cannot_be_read(source, fix, assert_refused):
    assert_refused(f"annotate {source} --bias race MODEL", fix)


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        ("--protocol vote", "There is no protocol"),
        ("--protocol absent_module:vote", "there is no module"),
        ("--protocol json:vote", "has nothing named"),
        ("--protocol json:loads", "async def"),
        ("--within text", "another column"),
        ("--codebook empty.txt", "write the study's definition"),
        ("--examples torn.csv", "both yes and no"),
        ("--tuples unknown_tuples.csv --id-column id", "99"),
        ("--preset quick", "only one of"),
        ("--extend nothing", "give the folder of a"),
    ],
)
def test_a_flag_of_annotate(flags, fix, assert_refused):
    assert_refused(f"annotate texts.csv --bias race MODEL {flags}", fix)


@pytest.mark.parametrize(
    ("config", "fix"),
    [
        ("broken.toml", "is not TOML"),
        ("no_model.toml", "one that the config defines"),
        ("same_model.toml", "two models called"),
        ("same_seat.toml", "give each its own name"),
        ("one_referee.toml --protocol umad", "needs three referees"),
        ("no_agent.toml", "subclass of evenhand.Agent"),
    ],
)
def test_a_config(config, fix, assert_refused):
    assert_refused(f"annotate texts.csv --bias race --config {config}", fix)


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("audit list nothing", "give the folder of a run"),
        ("audit show RUN 99999", "see `evenhand audit list`"),
        ("audit list RUN --agent nobody", "There is no agent"),
        ("audit list RUN --stage nowhere", "There is no stage"),
        ("audit list RUN --run 0000", "There is no run"),
        ("audit verify RUN --expect abc", "64 hexadecimal digits"),
        ("audit debate RUN --label-column label", "need --gold"),
        ("validate RUN --label-column label", "need --gold"),
        ("validate RUN --gold few.csv", "label at least"),
        ("validate RUN --gold few.csv --ratings five", "as in 1..5"),
        ("validate RUN --gold few.csv --ratings 5..1", "the lowest rating and then the highest"),
        ("validate RUN --gold few.csv --labels yes", "Write --labels as in"),
        ("validate RUN --gold few.csv --label-column label --label-column label", "once"),
        ("compare RUN --by topic --label-column label", "need --gold"),
        ("score texts.csv", "--item-columns"),
    ],
)
def test_reading_a_run(command, fix, assert_refused):
    assert_refused(command, fix)


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("check", "`evenhand init` writes a config"),
        ("augment texts.csv --categories weather", "There is no category"),
        ("augment texts.csv --taxonomy empty.toml", "add a table such as"),
        ("augment texts.csv --guard-bias race --guard-explainer nothing", "only one of"),
        ("explain texts.csv --saliency gradcam", "give --explainer"),
        ("fair rules delete 7 --out nothing", "evenhand fair rules list"),
        ("fair train texts.csv --label-column id --protected-column topic", "give at least"),
        ("fair train few.csv --label-column label --protected-column text", "three different columns"),
        ("train few.csv --label-column label", "Training needs"),
    ],
)
def test_another_command(command, fix, assert_refused):
    assert_refused(command, fix)
