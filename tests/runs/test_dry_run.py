import pytest

from evenhand import Agent, Call, Endpoint, LLMAgent, Price, Text, UsageError, Workflow

MODEL = Endpoint("my-model", base_url="http://127.0.0.1:9/v1", price=Price(1, 1))
TEXTS = [f"text {number}" for number in range(10)]


class Asking(Workflow):
    name = "asking"

    async def stages(self, run):
        await run.stage("ask", lambda talk, text: talk.ask(self.agent, Text(text=text)), run.corpus.texts)
        return run.publish()


async def estimate(folder, agent, source=TEXTS):
    workflow = Asking(source, out=folder / "run")
    workflow.agent = agent
    return await workflow.estimate()


def look_up(country: str) -> str:
    pytest.fail("A dry run must not run a tool.")


@pytest.mark.parametrize(("steps", "calls"), [(8, 40), (1, 20)])
async def test_rounds_of_tool_calls_are_counted(tmp_path, steps, calls):
    agent = LLMAgent[Text, str]("checker", MODEL, tools=[look_up], max_tool_steps=steps)
    expected = await estimate(tmp_path, agent)
    assert expected.calls == calls
    assert expected.highest_cost > 10 * (steps + 1) * 1024 / 1e6
    assert "rounds" in str(expected)


async def test_an_agent_without_tools_makes_one_call(tmp_path):
    expected = await estimate(tmp_path, LLMAgent[Text, str]("checker", MODEL))
    assert expected.calls == 10
    assert expected.notes == ()


class Reviser(Agent[Text, str]):
    def __init__(self, name, drafts):
        super().__init__(name)
        self.drafts = drafts

    async def respond(self, request, context):
        text = request.text
        for _ in range(self.drafts):
            text = (await context.call(MODEL, Call([{"role": "user", "content": text}]))).text
        return text


async def test_each_call_of_a_users_agent_is_counted(tmp_path):
    assert (await estimate(tmp_path, Reviser("reviser", 3))).calls == 30


async def test_an_agent_that_never_stops_gets_no_estimate(tmp_path):
    with pytest.raises(UsageError, match="--max-calls"):
        await estimate(tmp_path, Reviser("reviser", 10**9))


async def test_a_dry_run_says_how_the_file_was_read(tmp_path, capsys):
    (file := tmp_path / "texts.csv").write_text("id,text\n1,Taxes rose.\n2,Prices fell.\n")
    await estimate(tmp_path, Reviser("reviser", 1), file)
    assert "Read 2 rows from the column 'text'" in capsys.readouterr().err
