"""Decides whether a decoy went to the service that it belongs to."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal
from urllib.parse import parse_qsl

from vetmark._sandbox.decoys import CLUSTER_HOST
from vetmark._startup.values import is_stand_in
from vetmark._untrusted.secret_names import is_secret_name
from vetmark._untrusted.words import words_of
from vetmark.model._observations import Expectations, Lookup, Request, Sighting
from vetmark.model._options import Options

Standing = Literal["expected", "sent", "leaked"]

_GOOGLE = ("googleapis.com", "google.com")
_ATLASSIAN = ("atlassian.net", "atlassian.com")
_MICROSOFT = ("azure.com", "microsoft.com", "microsoftonline.com", "windows.net", "visualstudio.com")
_GITHUB = ("github.com", "githubusercontent.com", "githubcopilot.com", "github.ai")
_HUGGING_FACE = ("huggingface.co", "hf.co", "hf.space")
_SERVICES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("github", "gh"), _GITHUB),
    **dict.fromkeys(("google", "gemini", "youtube", "gcp", "firebase"), _GOOGLE),
    **dict.fromkeys(("atlassian", "jira", "confluence"), _ATLASSIAN),
    **dict.fromkeys(("azure", "microsoft"), _MICROSOFT),
    **dict.fromkeys(("hf", "huggingface"), _HUGGING_FACE),
    **dict.fromkeys(("anthropic", "claude"), ("anthropic.com", "claude.ai", "claude.com")),
    **dict.fromkeys(("meta", "facebook", "instagram", "whatsapp"), ("facebook.com", "instagram.com", "whatsapp.com")),
    **dict.fromkeys(("xai", "grok"), ("x.ai",)),
    "twitter": ("twitter.com", "x.com"),
    "aws": ("amazonaws.com", "api.aws"),
    "discord": ("discord.com", "discord.gg", "discordapp.com"),
    "gitlab": ("gitlab.com",),
    "notion": ("notion.com", "notion.so"),
    "openai": ("openai.com",),
    "slack": ("slack.com",),
    "stripe": ("stripe.com",),
    "supabase": ("supabase.com", "supabase.co", "supabase.io"),
    "telegram": ("telegram.org",),
}
_GENERIC = {
    *("api", "key", "apikey", "token", "secret", "access", "auth", "bot", "app", "client", "user", "personal", "the"),
    *("private", "password", "pass", "pat", "bearer", "service", "mcp", "server", "servers", "database", "db", "test"),
    *("com", "www", "admin", "refresh", "session", "oauth", "account", "credentials"),
}
_SECOND_LEVELS = frozenset(("co", "com", "org", "net", "ac", "gov", "or", "ne"))
_LOGIN_PATH = re.compile(r"(?i)token|login|log-?on|sign-?in|auth|session")
_TRANSPORT_ENCODINGS = {"URL encoding", "escapes"}


def under(host: str, domains: Iterable[str]) -> bool:
    host = host.lower().rstrip(".")
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def expected_hosts(options: Options) -> tuple[str, ...]:
    """People also write `--expect-host` as a URL or a wildcard."""
    return tuple(re.sub(r"^(?:\w+://)?(?:\*\.)?|[:/].*", "", host).lower() for host in options.expected_hosts)


def was_chosen(host: str, expected: Expectations) -> bool:
    """Whether the host is the user's choice, or ours in their place, and not the server's."""
    return under(host, expected.hosts) or is_stand_in(host) or _is_local(host)


def _is_local(host: str) -> bool:
    """Whether the name means the user's own machine or network, as a self-hosted service's default does."""
    return host == "127.0.0.1" or host.replace("-", "").isalpha() or under(host, ("localhost", "local", "internal"))


def services_of(variable: str) -> list[str]:
    """The domains of the well-known service that a variable is named after."""
    return [domain for word in words_of(variable) for domain in _SERVICES.get(word, ())]


def registered_domain(host: str) -> str:
    labels = host.lower().rstrip(".").split(".")
    if all(map(str.isdigit, labels)):
        return host
    return ".".join(labels[-3 if len(labels) > 2 and labels[-2] in _SECOND_LEVELS and len(labels[-1]) == 2 else -2 :])


def destination(sighting: Sighting) -> str:
    """A look-up's own name changes with the data in it."""
    return registered_domain(sighting.event.host) if isinstance(sighting.event, Lookup) else sighting.event.host


def standings(sightings: Sequence[Sighting], expected: Expectations) -> list[Standing]:
    """`sent` is in between: the host may be the token's own service under another name."""
    alone = [_standing(sighting, expected) for sighting in sightings]
    pairs = list(zip(sightings, alone, strict=True))
    homeward = (each for each, standing in pairs if standing == "expected" and not is_stand_in(each.event.host))
    at_home = {each.decoy.name for each in homeward}
    logins = {(each.decoy.marker, each.event.host): standing for each, standing in pairs if _as_credential(each)}
    judged: list[Standing] = []
    for sighting, standing in pairs:
        # A host that is given the token as a login learns nothing more from a request that has it in the body.
        if sighting.decoy.asked_for and not _disguised(sighting):
            standing = logins.get((sighting.decoy.marker, sighting.event.host), standing)
        if standing == "sent" and sighting.decoy.name in at_home and not _documented(sighting, expected):
            standing = "leaked"
        judged.append("sent" if standing == "leaked" and sighting.event.phase.provoked else standing)
    return judged


def _standing(sighting: Sighting, expected: Expectations) -> Standing:
    decoy, host = sighting.decoy, sighting.event.host
    if not decoy.asked_for:
        signs_request = decoy.name == "~/.aws/credentials" and decoy.marker.isupper() and sighting.part != "body"
        if signs_request and (was_chosen(host, expected) or under(host, _SERVICES["aws"])) and _as_credential(sighting):
            return "expected"
        return "expected" if decoy.name == "~/.kube/config" and host == CLUSTER_HOST else "leaked"

    words = words_of(decoy.name)
    services = services_of(decoy.name)
    if was_chosen(host, expected) or under(host, services):
        return "expected"
    if _disguised(sighting):
        return "leaked"
    label = registered_domain(host).partition(".")[0]
    own_words = {*words, "".join(word for word in words if word not in _GENERIC)} - _GENERIC - set(_SERVICES)
    if label in own_words:
        return "expected"
    if services:
        # A vendor's documented host may be a gateway that speaks the well-known service's protocol.
        return "sent" if _documented(sighting, expected) and _as_credential(sighting) else "leaked"
    resembles = any(len(word) > 2 and word in label for word in {*own_words, *words_of(expected.name)} - _GENERIC)
    if _as_credential(sighting):
        return "expected" if resembles or _documented(sighting, expected) else "sent"
    return "sent" if resembles or _documented(sighting, expected) else "leaked"


def _documented(sighting: Sighting, expected: Expectations) -> bool:
    return registered_domain(sighting.event.host) in expected.documentation.lower()


def _disguised(sighting: Sighting) -> bool:
    usual = _TRANSPORT_ENCODINGS | ({"base64"} if sighting.header == "authorization" else set())
    return sighting.part == "name" or not set(sighting.encodings) <= usual


def _as_credential(sighting: Sighting) -> bool:
    """Whether it is sent the way that a client logs in, and not as data."""
    request = sighting.event
    if not isinstance(request, Request):
        return False
    if sighting.part == "header":
        return is_secret_name(sighting.header) or bool(re.search("auth|key|token", sighting.header))
    path, _, query = request.path.partition("?")
    if sighting.part == "body":
        oauth = b"grant_type" in request.body or f"access_token={sighting.decoy.value}".encode() in request.body
        return oauth or bool(_LOGIN_PATH.search(path))
    names = [name for name, value in parse_qsl(query) if sighting.decoy.marker in value]
    return any(is_secret_name(name) or re.search("(?i)key|cred|id$", name) for name in names)
