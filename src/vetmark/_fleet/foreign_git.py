"""Keeps a repository that someone else chose from leading to our disk or into our network."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from vetmark._protocol.urls import origin_of

# These redirect only to themselves, for a repository that was renamed.
_FORGES = ("github.com", "gitlab.com", "bitbucket.org")


def is_public(url: str, offline: bool) -> bool:
    from vetmark._probes.auth.reach import Network

    origin = origin_of(url) if url.startswith("https://") else None
    return bool(origin and (offline or not Network(origin, public_only=True).forbidden_address(*origin[1:])))


@contextmanager
def without_redirects() -> Iterator[None]:
    """It changes the process's variables, so it is for a runner, which does one task at a time."""
    settings = {"http.followRedirects": "false"}
    settings |= {f"http.https://{host}/.followRedirects": "initial" for host in _FORGES}
    before = os.environ.get("GIT_CONFIG_COUNT") or "0"
    for number, (key, value) in enumerate(settings.items(), int(before)):
        os.environ.update({f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value})
    os.environ["GIT_CONFIG_COUNT"] = str(int(before) + len(settings))
    try:
        yield
    finally:
        os.environ["GIT_CONFIG_COUNT"] = before
