import pytest

from evenhand.core.errors import UsageError
from evenhand.models.endpoint.address import Address

LOCAL = "http://127.0.0.1:8000/v1"


def test_the_url_comes_from_the_argument_then_the_environment(monkeypatch):
    assert Address(None, None, None).url == "https://api.openai.com/v1"
    monkeypatch.setenv("OPENAI_BASE_URL", LOCAL)
    assert Address(None, None, None).url == LOCAL
    assert Address("http://localhost/v1/", None, None).url == "http://localhost/v1"


def test_the_key_comes_from_the_argument_then_the_environment(monkeypatch):
    assert Address(LOCAL, None, None).authorization() == "Bearer no-key"
    monkeypatch.setenv("OPENAI_API_KEY", "usual")
    monkeypatch.setenv("MY_KEY", "named\n")
    assert Address(LOCAL, None, None).authorization() == "Bearer usual"
    assert Address(LOCAL, None, "MY_KEY").authorization() == "Bearer named"
    assert Address(LOCAL, "given", "MY_KEY").authorization() == "Bearer given"


def test_a_missing_or_mangled_key_names_its_source():
    with pytest.raises(UsageError, match="OPENAI_API_KEY"):
        Address(None, None, None).authorization()
    with pytest.raises(UsageError, match="UNSET_KEY"):
        Address(LOCAL, None, "UNSET_KEY").authorization()
    with pytest.raises(UsageError, match="api_key"):
        Address(LOCAL, "two\nlines", None).authorization()


def test_the_query_is_sent_but_not_shown():
    address = Address(f"{LOCAL}/chat/completions?api-version=1", None, None)
    assert (address.url, address.request_url) == (LOCAL, f"{LOCAL}/chat/completions?api-version=1")


def test_a_key_in_the_path_is_hidden_and_a_short_one_spares_other_words():
    assert Address("http://localhost/long-secret/v1", "long-secret", None).url == "http://localhost/***/v1"
    assert Address(LOCAL, "x", None).redact("key x expired") == "key *** expired"


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://localhost", "http://", "http://localhost:port"])
def test_a_broken_url_is_a_mistake(url):
    with pytest.raises(UsageError, match="base URL"):
        Address(url, None, None)


@pytest.mark.parametrize("path", ["", "/", "/openai", "/openai/v1/"])
def test_an_azure_host_needs_no_path(path, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure")
    address = Address(f"https://x.openai.azure.com{path}", None, None)
    assert address.request_url == "https://x.openai.azure.com/openai/v1/chat/completions"
    assert address.key_headers()["api-key"] == "azure"
