"""Downloading a file whose checksum is known."""

import hashlib

from evenhand.core.errors import UsageError


def download(url: str, checksum: str, *, if_different: str) -> bytes:
    """The content at a URL. `if_different` says what to do if its SHA-256 is not the checksum."""
    import httpx2

    try:
        content = httpx2.get(url, follow_redirects=True, timeout=60).raise_for_status().content
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise UsageError(f"Could not get {url} ({type(error).__name__}); check your connection.") from error
    if hashlib.sha256(content).hexdigest() != checksum:
        raise UsageError(f"{url} does not match its checksum, and was not saved; {if_different}.")
    return content
