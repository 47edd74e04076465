"""An endpoint's URL and API key, and keeping their secrets out of logs and errors."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import SplitResult, parse_qsl, quote, quote_plus, unquote, urlsplit

from evenhand.core.errors import UsageError
from evenhand.models.endpoint.providers import AZURE, AZURE_PATH, OPENAI_URL, provider_at


class Address:
    """A server's URL, taken apart so that its secrets are sent but never shown."""

    def __init__(self, base_url: str | None, api_key: str | None, api_key_env: str | None) -> None:
        if (
            api_key_env
            and not (api_key_env.isidentifier() and api_key_env.isupper())
            and api_key_env not in os.environ
        ):
            # Not quoted, since it is most likely the key itself.
            raise UsageError("api_key_env must be the name of a variable that holds the key, such as MY_KEY.")
        parts = _split(base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        user, password = unquote(parts.username or ""), unquote(parts.password or "")

        hosted = provider_at(parts.hostname or "")
        self.provider = AZURE if AZURE_PATH in path else hosted  # A gateway may stand in front of Azure.
        if hosted is AZURE and path in ("", "/openai"):
            path = "/openai/v1"
        variable = api_key_env or self.provider.key_variable
        self.key_source = "api_key" if api_key else f"the environment variable {variable}"
        self._key = (api_key or os.environ.get(variable, "")).strip()
        self._needs_key = bool(api_key_env) or hosted.needs_key
        self._login = b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
        in_query = [value for name, value in parse_qsl(parts.query) if name != "api-version"]
        self._secrets = _any_of([self._key, self._login, password or user, *in_query])

        self.url = origin + self.redact(path)
        """The base URL, safe to show and record."""
        self.request_url = f"{origin}{path}/chat/completions" + (f"?{parts.query}" if parts.query else "")

    def key_headers(self) -> dict[str, str]:
        """The headers that carry the key. Azure gets two, as it may be an API key or an Entra token."""
        headers = {"Authorization": self.authorization()}
        return headers | {"api-key": self._key} if self.provider is AZURE and self._key else headers

    def authorization(self) -> str:
        """The `Authorization` header's value. Only calls need it, so reading a run needs no key."""
        if self._login:
            return f"Basic {self._login}"
        if self._needs_key and not self._key:
            raise UsageError(f"{self.url} needs an API key: set {self.key_source}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"The API key holds a character that no key has: check {self.key_source}.")
        return f"Bearer {self._key or 'no-key'}"

    def redact(self, text: str) -> str:
        return self._secrets.sub("***", text) if self._secrets else text


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    # The URL is not quoted, because there is no telling which part of a broken one is secret.
    raise UsageError("The base URL is not valid: give one like http://localhost:8000/v1.")


def _any_of(secrets: Iterable[str]) -> re.Pattern[str] | None:
    """Match the secrets, plain or URL-encoded. A short one, like `x`, counts only as a whole word."""
    forms = {form for secret in secrets if secret for form in (secret, quote(secret), quote_plus(secret))}
    patterns = [
        re.escape(form) if len(form) >= 8 else rf"(?<!\w){re.escape(form)}(?!\w)"
        for form in sorted(forms, key=len, reverse=True)
    ]
    return re.compile("|".join(patterns)) if patterns else None
