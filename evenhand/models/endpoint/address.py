"""An endpoint's URL and API key, and keeping their secrets out of logs and errors."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from evenhand.core.calls import Reply
from evenhand.core.errors import UsageError
from evenhand.models.endpoint.headers import ExtraHeaders
from evenhand.models.endpoint.providers import (
    AZURE,
    AZURE_PATH,
    OPENAI,
    OPENAI_KEY,
    OPENAI_URL,
    Provider,
    provider_at,
)

_NAME_A_VARIABLE = "a variable, and name it with --api-key-env (api_key_env in a config)"


class Address:
    """A server's URL, taken apart so that its secrets are sent but never shown."""

    def __init__(
        self,
        base_url: str | None,
        api_key: str | None,
        api_key_env: str | None,
        headers: ExtraHeaders | None = None,
    ) -> None:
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
        self._host = parts.hostname or ""
        self.server = self._host, parts.port or (443 if parts.scheme == "https" else 80)
        self.takes_openai_key = hosted is OPENAI or _is_own(self._host, "OPENAI_BASE_URL")
        """Whether OpenAI's variables, which hold its key and the account's ids, are meant for this host."""
        variable = api_key_env or self._usual_variable(hosted)
        in_variable = f"the environment variable {variable}" if variable else _NAME_A_VARIABLE
        self.key_source = "api_key" if api_key else in_variable
        self._key = (api_key or os.environ.get(variable or "", "")).strip()
        self._needs_key = bool(api_key_env or hosted.key_variable)
        self._lacks_tls = bool(hosted.key_variable) and parts.scheme != "https"
        self._login = b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
        in_query = [value for name, value in parse_qsl(parts.query) if name != "api-version"]
        secrets = [self._key, self._login, password or user, *in_query]
        self._secrets = _any_of(secrets)

        self.url = origin + self.redact(path)
        """The base URL, safe to show and record."""
        self.request_url = f"{origin}{path}/chat/completions" + (f"?{parts.query}" if parts.query else "")

        # The headers' values are added only now, since they must not change the URL that is recorded.
        self.headers = headers or ExtraHeaders(None, None)
        in_headers = self.headers.secrets()
        self._secrets = _any_of([*secrets, *in_headers])
        in_prose = [*secrets, *(value for value in in_headers if len(value) >= 12 and " " not in value)]
        self._secrets_in_prose = _any_of(secret for secret in in_prose if not _is_placeholder(secret))

    def _usual_variable(self, hosted: Provider) -> str | None:
        """The variable whose key belongs to this host. A key is sent to no other host unless it is named."""
        variables = [hosted.key_variable] if hosted.key_variable else []
        if self.provider is AZURE and _is_own(self._host, "AZURE_OPENAI_ENDPOINT"):
            variables.append(str(AZURE.key_variable))
        if self.takes_openai_key:
            variables.append(OPENAI_KEY)
        return next(filter(os.environ.get, variables), variables[0] if variables else None)

    def key_headers(self) -> dict[str, str]:
        """The user's headers, and the key's. Azure gets two, as it may be an API key or an Entra token."""
        headers = {"Authorization": self.authorization()}
        if self.provider is AZURE and self._key:
            headers["api-key"] = self._key
        extra = self.headers.to_send()
        if "authorization" in extra:
            headers["Authorization"] = extra.pop("authorization")
        return headers | extra

    def authorization(self) -> str:
        """The `Authorization` header's value. Only calls need it, so reading a run needs no key."""
        if self._lacks_tls:
            raise UsageError(f"{self.url} would get the key unencrypted: begin the base URL with https://.")
        if self._login:
            return f"Basic {self._login}"
        if self._needs_key and not self._key and "authorization" not in self.headers.names:
            raise UsageError(f"{self.url} needs an API key: set {self.key_source}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"The API key holds a character that no key has: check {self.key_source}.")
        return f"Bearer {self._key or 'no-key'}"

    def redact(self, text: str) -> str:
        return self._secrets.sub("***", text) if self._secrets else text

    def redact_reply(self, reply: Reply) -> Reply:
        """The reply without any secret that the server has echoed in it."""
        if self._secrets is None:
            return reply
        return replace(
            reply,
            text=self._redact_json(reply.text),
            model=self._redact_json(reply.model),
            refusal=reply.refusal and self.redact(reply.refusal),
            tool_calls=self._redact_json(reply.tool_calls),
            logprobs=self._redact_json(reply.logprobs),
            turn_fields=self._redact_json(reply.turn_fields),
        )

    def _redact_json(self, value: Any) -> Any:
        match value:
            case str() if self._secrets_in_prose:
                return self._secrets_in_prose.sub("***", value)
            case list():
                return [self._redact_json(each) for each in value]
            case dict():
                return {self._redact_json(name): self._redact_json(each) for name, each in value.items()}
        return value


def _is_own(host: str, url_variable: str) -> bool:
    """Whether the host is this machine, or that of the URL in an environment variable."""
    with suppress(ValueError):
        if host == urlsplit(os.environ.get(url_variable, "").strip()).hostname:
            return True
    with suppress(ValueError):
        return host == "localhost" or ip_address(host).is_loopback
    return False


def _is_placeholder(key: str) -> bool:
    """Whether a key is a word such as `EMPTY` or `ollama`. Removing that from replies would corrupt them."""
    return len(key) < 6 or (key.isalpha() and len(key) < 16 and (key.islower() or key.isupper()))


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
    """Match the secrets, however they are escaped. A short one, like `x`, counts only as a whole word."""
    patterns = []
    for secret in sorted(set(filter(None, secrets)), key=len, reverse=True):
        pattern = "".join(map(_spellings, secret))
        patterns.append(pattern if len(secret) >= 8 else rf"(?<!\w){pattern}(?!\w)")
    return re.compile("|".join(patterns)) if patterns else None


def _spellings(character: str) -> str:
    """A pattern for a character as it is, as a URL escapes it and as JSON does."""
    in_url = "".join(f"%{byte:02x}" for byte in character.encode(errors="replace"))
    forms = [re.escape(character), rf"(?i:{in_url}|\\u{ord(character):04x})"]
    if character in '/"\\':
        forms.append(re.escape(f"\\{character}"))
    if character == " ":
        forms.append(r"\+")
    return f"(?:{'|'.join(forms)})"
