import re
import socket
from html import unescape

import httpx2
import pytest
from panels import comparers
from roles import YES, Skeptic, asking, claims

from evenhand import Audit, Engine, Viewer, annotate, write_report
from evenhand.testing import PlantedOrder, ScriptedModel


def at(viewer, path, **query):
    return httpx2.URL(viewer.url).copy_with(path=path).copy_merge_params(query)


@pytest.mark.parametrize(
    ("headers", "token", "status"),
    [
        ({}, None, 200),
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, None, 200),
        ({}, "", 403),
        ({}, "é", 403),
        ({"host": "localhost.example.org"}, None, 403),
        ({"origin": "http://127.0.0.1:1"}, None, 403),
        ({"origin": "null"}, None, 403),
    ],
)
def test_who_gets_in(viewer, headers, token, status):
    url = at(viewer, "/texts", **({} if token is None else {"token": token}))
    response = httpx2.get(url, headers=headers)
    assert response.status_code == status and ("vile" in response.text) == (status == 200)


def test_a_bad_vote_is_not_kept(viewer, study):
    with Audit(study) as audit:
        a_tuple, other = (audit.list(stage=stage)[0].number for stage in ("compare", "explain"))
    good = {"name": "Reviewer", "tuple": a_tuple, "most": "A", "least": "B"}
    for change in ({"name": " "}, {"least": "A"}, {"most": "Z"}, {"tuple": other}, {"tuple": ""}):
        assert httpx2.post(at(viewer, "/review"), data=good | change).status_code == 400
    assert (
        httpx2.post(at(viewer, "/review"), data=good, headers={"origin": "http://example.org"}).status_code
        == 403
    )
    assert not (study / "reviews.sqlite").exists()
    assert httpx2.post(at(viewer, "/review"), data=good).status_code == 303


def test_a_wrong_address_gets_a_page(viewer):
    for path, query in (
        ("/texts/999", {}),
        ("/texts", {"page": "x"}),
        ("/conversations/0", {}),
        ("/docs", {}),
    ):
        response = httpx2.get(at(viewer, path, **query))
        assert response.status_code in (400, 404) and 'class="notice' in response.text


@pytest.mark.parametrize("kind", ["empty", "own protocol", "direct", "nothing scored"])
async def test_every_link_works_for_any_run(tmp_path, kind):
    planted = PlantedOrder.normal(6)
    async with Engine(tmp_path) as engine:
        if kind == "own protocol":
            [
                _
                async for _ in engine.map(
                    asking(Skeptic("skeptic", ScriptedModel([YES]))), claims("a", "\ud800")
                )
            ]
    if kind in ("direct", "nothing scored"):
        options = {"protocol": "direct"} if kind == "direct" else {"max_calls": 0}
        await annotate(planted.texts, "race", panel=comparers(planted.truth, 0.5), out=tmp_path, **options)
    with Viewer(tmp_path) as viewer, httpx2.Client() as client:
        links = [viewer.url]
        for link in links:
            page = client.get(link).raise_for_status().text
            found = {
                str(httpx2.URL(viewer.url).join(unescape(path)))
                for path in re.findall(r'href="(/.*?)"', page)
            }
            links += found - set(links)
    assert len(links) > 1 and write_report(tmp_path).exists()


def test_a_port_in_use_names_the_fix(cli, study):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", study, "--port", taken.getsockname()[1])
    assert result.exit_code == 2 and "choose another" in result.stderr
