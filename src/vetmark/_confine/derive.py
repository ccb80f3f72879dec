"""Works out what a server needs from its entry, its source and, where there was one, its run in the sandbox."""

import re
from collections.abc import Iterator

import re2

from vetmark._audit.dossier import Dossier
from vetmark._audit.purpose import purpose_of
from vetmark._confine.hosts import is_name, is_own_network, matches, naming_words, without_covered
from vetmark._confine.start import runs_here
from vetmark._rules.own_service import expected_hosts, registered_domain, services_of
from vetmark._rules.purpose import Purpose
from vetmark._surface.capabilities import profile_tools
from vetmark._untrusted.files import read_head
from vetmark._untrusted.secret_names import is_secret_name
from vetmark._untrusted.words import words_of
from vetmark.model._capabilities import ToolProfile
from vetmark.model._profile import Profile

_FILE_SINKS = frozenset({"file-write", "file-delete", "file-change"})
_ELSEWHERE = frozenset({"mail", "chat", "social", "calendar", "payments", "reference", "facts"})
"""Kinds of server whose tools change things at a service, not on the disk."""
_CODE = (".js", ".mjs", ".cjs", ".ts", ".py", ".go", ".rs")
_MOST_READ = 32 * 2**20
_URL_HOST = re2.compile(rb"(?:https|wss)://((?:[a-z0-9-]{1,63}\.){1,6}[a-z]{2,24})\b")
# A secret that signs is never sent, and one in a WebSocket or gRPC message is out of the proxy's sight.
_USES_SECRETS = re2.compile(
    rb"createHmac|hmac\.(?:new|digest|New)|jwt\.(?:sign|encode)\(|@grpc/|grpcio|discord\.(?:js|py)"
)
_PASSED_ON = re.compile(r"(?:^| )(?:\w*token|(?:api|access)?key|pat)$")
_COMPUTED_WITH = re.compile(r"secret|private|sign|crypt|master|wallet|consumer|licen[cs]e|aws")


def derive_profile(dossier: Dossier) -> Profile | None:
    """None where no program of this machine is started: for a remote server, a container and a saved list."""
    if not runs_here(dossier):
        return None
    tools = profile_tools(dossier.surface, dossier.sinks_reached)
    sinks = {sink for tool in tools for sink in dossier.sinks_reached.get(tool.name, ())}
    code, secrets = _code(dossier), _secret_names(dossier)
    hosts = _hosts(dossier, code, secrets)
    only_passes_on = not _USES_SECRETS.search(code) and not any(map(_is_computed_with, secrets))
    passed_on = [name for name in secrets if only_passes_on and _PASSED_ON.search(" ".join(words_of(name)))]
    return Profile(
        entry_paths="write" if sinks & _FILE_SINKS or any(map(_may_write, tools)) else "read",
        hosts=hosts,
        any_public_host="request" in sinks or any(map(_fetches_any_url, tools)),
        stand_ins={name: _hosts_of_secret(name, hosts, dossier) for name in passed_on},
    )


def is_own_host(host: str, purpose: Purpose) -> bool:
    """For one that its source does not spell out, such as that of a library which it calls."""
    return is_name(host) and not is_own_network(host) and purpose.explains(host)


def _may_write(tool: ToolProfile) -> bool:
    return tool.writes_files or (tool.capability.effect != "read" and tool.domain not in _ELSEWHERE)


def _fetches_any_url(tool: ToolProfile) -> bool:
    takes_url = any(each.kind == "url" for each in tool.parameters)
    return bool(tool.fetches) or tool.operation == "request" or (takes_url and tool.domain in ("web", "browser"))


def _secret_names(dossier: Dossier) -> list[str]:
    flags = (
        (each.name for each in dossier.configured.secrets if each.name.startswith("--")) if dossier.configured else ()
    )
    given = (*dossier.subject.launch.secret_names, *dossier.options.env, *flags)
    # Without an entry, any that its source reads may be given later.
    return sorted(set(filter(is_secret_name, given if dossier.configured else (*given, *dossier.variables))))


def _is_computed_with(name: str) -> bool:
    """A signature may also cover the key that goes with it."""
    return bool(_COMPUTED_WITH.search(name.lower()))


def _code(dossier: Dossier) -> bytes:
    """Its bundles and manifests too."""
    code = bytearray()
    for file in dossier.release.files if dossier.release else ():
        if file.endswith((*_CODE, "package.json", "METADATA", "pyproject.toml")) and len(code) < _MOST_READ:
            assert dossier.release
            code += read_head(dossier.release.root / file, _MOST_READ - len(code)) + b"\n"
    return bytes(code)


def _hosts(dossier: Dossier, code: bytes, secrets: list[str]) -> tuple[str, ...]:
    services = [domain for name in (*secrets, _own_name(dossier)) for domain in services_of(name)]
    domains = [*services, *expected_hosts(dossier.options)]
    hosts = [host for host in dossier.hosts if is_name(host) and not is_own_network(host)]
    if dossier.release:
        purpose = purpose_of(dossier, dossier.surface)
        mentioned = {host.decode() for host in _URL_HOST.findall(code + purpose.documentation.encode(errors="replace"))}
        words = naming_words(purpose.name, *secrets)
        domains += (each for each in map(registered_domain, {*mentioned, *hosts}) if each.partition(".")[0] in words)
        hosts += (host for host in mentioned if "api" in host.partition(".")[0] and is_own_host(host, purpose))
        hosts += (host for host in _contacted(dossier) if is_own_host(host, purpose))
    return without_covered([*hosts, *(f"*.{domain}" for domain in domains if is_name(domain))])


def _own_name(dossier: Dossier) -> str:
    """That of its code. An entry's name is the user's to choose."""
    return (dossier.release.artifact.name or "") if dossier.release else ""


def _contacted(dossier: Dossier) -> Iterator[str]:
    """In the sandbox, but for those to which it leaked."""
    if runtime := dossier.runtime:
        leaked = {host for each in runtime.decoys if each.verdict == "leaked" for host in each.hosts}
        yield from (each.host for each in runtime.egress if each.host not in leaked and each.protocol != "dns")


def _hosts_of_secret(name: str, hosts: tuple[str, ...], dossier: Dossier) -> tuple[str, ...]:
    """Its well-known service, else the hosts that bear its name or the server's, else the server's only domain."""
    if services := services_of(name):
        return without_covered(f"*.{domain}" for domain in services)
    labels = {host: registered_domain(host).partition(".")[0] for host in hosts}
    for words in (naming_words(name), naming_words(_own_name(dossier))):
        if namesakes := [host for host in hosts if any(word in labels[host] for word in words)]:
            return tuple(namesakes)
    seen = [each.hosts for each in dossier.runtime.decoys if each.name == name] if dossier.runtime else []
    if sent := [host for each in seen for host in each if matches(host, hosts)]:
        return without_covered(sent)
    return hosts if len(set(labels.values())) == 1 else ()
