"""The credential table: what a server asks for, the least that its tools need, and the gap."""

import re
from collections.abc import Iterable, Iterator, Sequence

from vetmark._credentials.catalogue import Kind, Service, identity_of, matches, services
from vetmark._untrusted.secret_names import is_secret_name
from vetmark._untrusted.wording import count, listed
from vetmark.model import ServerReport
from vetmark.model._credentials import UNKNOWN, Credential

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+\d*|\d+")
_IMPLICIT = "its own login or an argument"


def credential_table(
    server: ServerReport, names: Iterable[str] = (), values: Sequence[str] = (), readme: str = ""
) -> tuple[Credential, ...]:
    """`names` are secrets known beside the report's. `values` are the configured ones: only their kind is kept."""
    configured = server.configuration.secrets if server.configuration else ()
    secrets = list(dict.fromkeys((*configured, *names, *filter(is_secret_name, server.variables))))
    settings = server.configuration.settings if server.configuration else {}
    candidates = list(dict.fromkeys((*secrets, *settings, *server.variables)))
    rows = []
    for service in services():
        own = [name for name in candidates if matches(service.variables, name)]
        is_its_server = matches(service.servers, identity_of(server))
        kinds = [kind for kind in service.kinds if any(matches(kind.pattern, value) for value in values)]
        if is_its_server and not own:
            own = [name for name in secrets if name.lower() == "authorization"]
        if service.needs and (own or is_its_server or kinds):
            rows.append(_row(service, own or [_IMPLICIT], kinds[:1], server, readme))
            secrets = [name for name in secrets if name not in own]
    return (*rows, *(Credential(names=(name,)) for name in secrets))


def _row(service: Service, names: list[str], kinds: list[Kind], server: ServerReport, readme: str) -> Credential:
    needed, unplaced = _needs(service, server)
    asked = list(_scopes_in(readme, service))
    asks_for = [*(f"it is given {kind.name}" for kind in kinds), *([f"its README names {listed(asked)}"] * bool(asked))]
    gaps = [kind.excess for kind in kinds if kind.excess]
    minimum = UNKNOWN
    if needed:
        least = [right for right in needed if not any(right in _included(other, service) for other in needed)]
        minimum = f"{service.form} {listed(least)}"
        covered = {*needed, *(right for each in needed for right in _included(each, service))}
        granted = dict.fromkeys(right for scope in asked for right in service.scopes[scope] or (scope,))
        if beyond := [right for right in granted if right not in covered]:
            gaps.append(f"no {'other ' if unplaced else ''}tool needs {listed(beyond)}")
        elif asked and not gaps and not unplaced:
            gaps.append("none in the scopes that its README names; the token's own rights are unknown")
        if unplaced:
            minimum += f"; unknown for {count(len(unplaced), 'tool')}: {listed(unplaced, 3)}"
    return Credential(
        names=tuple(names),
        service=service.name,
        asks_for="; ".join(asks_for) or UNKNOWN,
        minimum=minimum,
        gap="; ".join(gaps) or UNKNOWN,
        personal=any(kind.personal for kind in kinds),
    )


def _needs(service: Service, server: ServerReport) -> tuple[list[str], list[str]]:
    """The rights, and the tools of which the data says nothing."""
    rights: set[str] = set()
    unplaced = []
    for tool, capability in server.capabilities.items():
        words = {form for word in _WORD.findall(tool[:200]) for form in (word.lower(), word.lower().removesuffix("s"))}
        fitting = (each for each in service.needs if not each.words or any({*w.split()} <= words for w in each.words))
        if need := next(fitting, None):
            rights.update(need.write if capability.effect != "read" or words & {*need.writing} else need.read)
        else:
            unplaced.append(tool)
    return sorted(rights), unplaced


def _included(right: str, service: Service) -> tuple[str, ...]:
    reading = (right.removesuffix("write") + "read",) if right.endswith(": write") else ()
    return (*reading, *service.includes.get(right, ()))


def _scopes_in(readme: str, service: Service) -> Iterator[str]:
    """A scope that is an ordinary word, such as `repo`, counts only on a line that speaks of scopes."""
    about_scopes = "\n".join(line for line in readme.splitlines() if "scope" in line.lower())
    for scope in service.scopes:
        if re.search(
            rf"[`'\"/]{re.escape(scope)}[`'\"]", about_scopes if scope.isalpha() and scope.islower() else readme
        ):
            yield scope
