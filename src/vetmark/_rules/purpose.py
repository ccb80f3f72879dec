"""Whether a host has to do with what a server says that it is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vetmark._rules.own_service import registered_domain, under
from vetmark._untrusted.words import words_of

_GENERIC = {
    *("mcp", "server", "servers", "api", "key", "token", "secret", "access", "auth"),
    *("the", "tool", "tools", "com", "app", "client"),
}


@dataclass(frozen=True)
class Purpose:
    """What a server says that it is for."""

    name: str
    vocabulary: str
    """Its name, tools and dependencies, in lower case."""
    documentation: str
    hosts: Sequence[str] = ()
    """Those that the user expects it to reach."""

    def explains(self, host: str, *names: str) -> bool:
        """Whether the host is the service that the server, or one of these names, is about."""
        label = registered_domain(host).partition(".")[0]
        words = {word for name in (self.name, *names) for word in words_of(name) if len(word) > 2} - _GENERIC
        named = len(label) > 2 and re.search(rf"\b{re.escape(label.removesuffix('apis'))}\b", self.vocabulary)
        return under(host, self.hosts) or bool(named) or any(word in label for word in words)

    def covers(self, job: str | None) -> bool:
        """`job` is a pattern of the words for it."""
        return bool(job and re.search(job, self.vocabulary))

    def documents(self, host: str) -> bool:
        return registered_domain(host) in self.documentation
