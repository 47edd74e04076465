from evenhand.models.prices import list_price


def test_a_known_model_has_a_price_even_behind_a_proxy():
    price = list_price("gpt-6-luna", "https://api.openai.com/v1")
    assert 0 < price.cached < price.input < price.output
    assert list_price("gpt-6-luna", "http://127.0.0.1:4000/v1") == price


def test_an_unknown_model_has_none():
    assert list_price("my-model", "http://127.0.0.1:8000/v1") is None
