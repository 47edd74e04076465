"""List prices, from the `genai-prices` package."""

from contextlib import suppress
from functools import partial

from evenhand.core.calls import Price

_SAMPLE = 1000
"""Tokens to price: few enough to stay in the lowest tier of a price that rises with the prompt's length."""


def list_price(model: str, url: str) -> Price | None:
    """The price at this provider, or else at the model's maker, which is what a proxy would pass on."""
    from genai_prices import Usage, calc_price  # Slow to import.

    for provider_url in (url, None):
        quote = partial(calc_price, model_ref=model, provider_api_url=provider_url)
        with suppress(LookupError):
            samples = (
                Usage(input_tokens=_SAMPLE),
                Usage(output_tokens=_SAMPLE),
                Usage(input_tokens=_SAMPLE, cache_read_tokens=_SAMPLE),
            )
            return Price(*(float(quote(sample).total_price * 1_000_000 / _SAMPLE) for sample in samples))
    return None
