"""Stops a test before it looks up or connects to any host but this machine and the model downloads."""

import ipaddress
import os
import socket
from fnmatch import fnmatch
from functools import wraps
from urllib.parse import urlsplit

_DOWNLOAD_HOSTS = ("huggingface.co", "cdn-lfs*.huggingface.co", "*.hf.co", "conda.anaconda.org")


class Blocked(BaseException):
    """It is no `Exception`, so that the code under test does not take it for a failure to retry."""


class NetworkGuard:
    def __init__(self):
        self.blocked = []
        """The hosts that were tried, which shows an attempt even if its error was swallowed."""
        self._resolved = set()

    def install(self, replace=setattr):
        for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
            replace(socket, name, self.guard_look_up(getattr(socket, name)))
        for name in ("connect", "connect_ex", "sendto"):
            replace(socket.socket, name, self.guard_method(getattr(socket.socket, name)))

    def allows(self, host):
        return is_local(host) or is_download_host(host) or host in self._resolved

    def guard_look_up(self, look_up):
        @wraps(look_up)
        def guarded(host, *args, **kwargs):
            self._check(host)
            found = look_up(host, *args, **kwargs)
            if isinstance(found, list):  # From `getaddrinfo`, whose caller will connect to these addresses.
                self._resolved.update(address[0] for *_, address in found)
            return found

        return guarded

    def guard_method(self, method):
        @wraps(method)
        def guarded(sock, *args):
            if sock.family in (socket.AF_INET, socket.AF_INET6):
                self._check(args[-1][0])
            return method(sock, *args)

        return guarded

    def _check(self, host):
        host = host.decode() if isinstance(host, bytes) else host
        if not self.allows(host):
            self.blocked.append(host)
            raise Blocked(f"A test tried to reach {host!r}. Use a FakeProvider or a ScriptedModel.")


def is_local(host):
    if not host or host in ("localhost", socket.gethostname()):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    return address.is_loopback or address.is_unspecified


def is_download_host(host):
    mirror = urlsplit(os.environ.get("HF_ENDPOINT", "")).hostname
    return host == mirror or any(fnmatch(host, pattern) for pattern in _DOWNLOAD_HOSTS)
