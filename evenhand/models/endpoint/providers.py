"""What is known of particular providers, as data: their hosts, their finish reasons and their errors' words.

The patterns are searched for in an error's code, type and message, in lower case.
"""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Provider:
    """How a provider differs from a plain OpenAI-compatible server."""

    key_variable: str | None = None
    """The usual variable for its key. A server that has none may not need a key."""
    cap_field: str = "max_tokens"
    """OpenAI's reasoning models reject the old name for the cap, and Ollama ignores the new one."""
    counted_tokens: Callable[[float, float], float] = operator.add
    """From a call's prompt tokens and cap to what it counts for against the token limit."""
    daily_requests: bool = False
    """Its headers give the limit on requests for a day."""
    quota_returns: str | None = None
    """When its daily quota starts again."""
    name: str = "openai"
    """Its name in spans. A server that is not known is named for the API that it speaks."""
    no_chat_tools: tuple[str, ...] = ()
    """How the names begin of the models that take tools only on the Responses API."""


OPENAI_URL = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"
_NO_CHAT_TOOLS = ("gpt-6-astra", "gpt-6.1-sol")
OPENAI = Provider(
    OPENAI_KEY, cap_field="max_completion_tokens", counted_tokens=max, no_chat_tools=_NO_CHAT_TOOLS
)
AZURE = Provider(
    "AZURE_OPENAI_API_KEY",
    cap_field="max_completion_tokens",
    name="azure.ai.openai",
    no_chat_tools=_NO_CHAT_TOOLS,
)
AZURE_PATH = "/openai/deployments/"
_GOOGLE_QUOTA = "after midnight, Pacific time"

_BY_DOMAIN = {
    "api.openai.com": OPENAI,
    "api.anthropic.com": Provider(
        "ANTHROPIC_API_KEY", counted_tokens=lambda prompt, cap: prompt, name="anthropic"
    ),
    "api.groq.com": Provider("GROQ_API_KEY", daily_requests=True, name="groq"),
    "generativelanguage.googleapis.com": Provider(
        "GEMINI_API_KEY", quota_returns=_GOOGLE_QUOTA, name="gcp.gemini"
    ),
    "googleapis.com": Provider(quota_returns=_GOOGLE_QUOTA, name="gcp.gen_ai"),
    "openrouter.ai": Provider("OPENROUTER_API_KEY", name="openrouter"),
    "api.together.xyz": Provider("TOGETHER_API_KEY", name="together"),
    "api.together.ai": Provider("TOGETHER_API_KEY", name="together"),
    "api.mistral.ai": Provider("MISTRAL_API_KEY", name="mistral_ai"),
    "api.deepseek.com": Provider("DEEPSEEK_API_KEY", name="deepseek"),
    "api.x.ai": Provider("XAI_API_KEY", name="x_ai"),
    "api.fireworks.ai": Provider("FIREWORKS_API_KEY", name="fireworks"),
    "api.cerebras.ai": Provider("CEREBRAS_API_KEY", name="cerebras"),
    "openai.azure.com": AZURE,
    "cognitiveservices.azure.com": AZURE,
    "services.ai.azure.com": AZURE,
}


def provider_at(host: str) -> Provider:
    return next(
        (each for domain, each in _BY_DOMAIN.items() if f".{host}".endswith(f".{domain}")), Provider()
    )


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# In a reply.

REFUSING_FINISHES = ("content_filter", "refusal", "guardrail_intervened", "sensitive")
"""How a `finish_reason` begins when the text was withheld."""
THOUGHT_FIELDS = ("reasoning_content", "reasoning")
DROPS_TURNS = ("fp_ollama",)
"""The `system_fingerprint` of servers that leave out earlier turns, and count cached tokens as read."""

# In an error, which `failures` classifies by them.

QUOTA_SPENT = _any(
    "insufficient_quota|billing_not_active|credit_balance_exhausted",  # OpenAI
    "spend_limit_(exceeded|reached)|usage_limit_exceeded",  # OpenAI, Anthropic
    "credit balance is too low|reached your specified (workspace )?api usage limits",  # Anthropic
    "blocked_api_access",  # Groq
    "key limit exceeded",  # OpenRouter
)
DAILY = _any(r"per[ _-]?day|\b[rt]pd\b|daily")
TRY_AGAIN = _any(r"try again in ([\d.hms]+)")
FILTERED = _any("content_filter|content_policy|responsibleai|moderation|flagged")
TOO_LONG = _any(
    "request too large|context[_ ](length|size)",  # OpenAI, vLLM, llama.cpp
    "prompt is too long",  # Anthropic
    "exceeds the maximum number of tokens",  # Gemini
    r"(tokens|token count) \+ .?max_(new_)?tokens",  # Together
)
OUT_OF_ROOM = _any(r"context[_ ](length|size|window)|\bkv[_ ](cache|size)")
"""In a 5xx, which blames the server's state and not the request."""
CUT_OFF = _any(
    "max_tokens or model output limit was reached",  # OpenAI, Azure
    "max completion tokens reached before generating",  # Groq, in `failed_generation`
)
BAD_GENERATION = _any("json_validate_failed")  # Groq
BAD_KEY = _any("invalid_api_key|api_key_invalid|api key not valid|(valid|incorrect) api key")
UNKNOWN_MODEL = _any(
    "model_not_found|deploymentnotfound|(unknown|invalid|not a valid|no such) model|server is pinned to",
    r"\bmodels?\b.{0,200}\b(not found|does not exist)",
)
QUEUE_FULL = "token_limit_exceeded"
"""The code of a batch that is too large for the queue."""

# In a rejection, which `adapting` answers by changing the request.

NO_SYSTEM_ROLE = _any("system role (is )?not supported|roles must alternate")  # Gemma 2, Mistral
TOOLS_WITH_REASONING = _any(r"\btools\b.*reasoning.?effort|reasoning.?effort.*\btools\b")  # OpenAI
ABOUT_EFFORT = _any("reasoning.?effort")
RESPONSES_API = _any("v1/responses|responses (api|endpoint)")
ABOUT_FORMAT = _any("response.?format|json.?(schema|object|mode\\b)|response.?schema|structured output")
UNWANTED = _any(
    "unsupported|not support|n't support|unknown (name|field|param|arg)|unrecogni[sz]ed|unexpected",
    "extra.(inputs|fields|forbidden)|not (permitted|allowed|enabled)|deprecated|only be|cannot both",
)
"""A value out of range is not among these: that is the user's to mend."""
SETTING_ALIASES = {"thinking": "reasoning_effort"}  # Ollama
