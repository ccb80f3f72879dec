"""What an HTTP call's options and client say of it, apart from its URL."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from vetmark._code.flows.traits import links_of
from vetmark._code.model_format import Sink
from vetmark._code.solver.calls import call
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.joins import any_of, either, known_of, usual_value
from vetmark._code.solver.knowledge import ARGUMENT, ENVIRONMENT, HARMLESS, HEADERS, HOST_FIXED, Origin
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import find_member
from vetmark._code.solver.values import (
    CHANGED,
    Closure,
    Const,
    Data,
    External,
    Items,
    Record,
    Taint,
    Value,
    is_callable,
    is_none,
    options_of,
    paths_of,
    string_of,
    taints_of,
)

_REDIRECT_OPTIONS = (
    "follow_redirects",
    "allow_redirects",
    "followRedirect",
    "maxRedirects",
    "max_redirects",
    "redirect",
    "CheckRedirect",
)
_CREDENTIAL = re.compile(r"auth|token|api.?key|cookie|secret|password|(?<!idempotency)-key$", re.I)
_KEY_IN_A_QUERY = re.compile(r"[?&](?:(?:access_|api_?)?token|(?:api_?)?key)=\0", re.I)
_SETTERS = (".update", ".set", ".append", ".add_header", ".SetHeader", "=")
_LOGS_IN = (".SetBasicAuth", ".SetAuthToken")
_SET_LATER = "%credential"
_PREPARED = "prepared with a credential"
_HOOK_METHODS = (
    "send",
    "handle_request",
    "handle_async_request",
    "resolve",
    "redirect_request",
    "createConnection",
    "connect_tcp",
)
_OWN_HOST = frozenset({HARMLESS, HOST_FIXED})
_MAX_CONFIGURATION = 300


def _option(invocation: Invocation, name: str) -> Value | None:
    """Of the call, or else of the client that it is made on."""
    receiver = invocation.receiver
    links = receiver.chain() if isinstance(receiver, External) else ()
    inherited = (found for link in links for each in (link, *link.arguments) for found in fields_of(each, name))
    return invocation.option(name) or next(inherited, None)


def follows_redirects(invocation: Invocation, sink: Sink) -> bool:
    for name in _REDIRECT_OPTIONS:
        if given := _option(invocation, name):
            usual = usual_value(given)
            return isinstance(usual, Const) and usual.value not in (False, 0, None, "manual", "error")
    return sink.redirects


def note_credential(invocation: Invocation) -> None:
    """Keeps with a client one that is set later: `session.headers.update(...)`, `headers.set(...)` and the like."""
    name = invocation.name
    logs_in = name.endswith(_LOGS_IN)
    if not (logs_in or ("eader" in name and name.endswith(_SETTERS))) or not invocation.arguments:
        return
    first, last = invocation.arguments[0], invocation.arguments[-1]
    key = name.rpartition(".")[2] if name.endswith("=") and not name.endswith("[]=") else string_of(first) or ""
    for secret in [last] if logs_in or _CREDENTIAL.search(key) else _credentials_in(first):
        for link in links_of(invocation.receiver):
            if link.site:
                link.keywords[_SET_LATER] = secret


def _credentials_in(headers: Value) -> list[Value]:
    found = fields_of(headers, _SET_LATER)
    for option in options_of(headers):
        if isinstance(option, Record):
            found += [value for name, value in option.slots.items() if _CREDENTIAL.search(name)]
        elif isinstance(option, External):
            found += [
                value for each in option.arguments[:1] if isinstance(each, Record) for value in _credentials_in(each)
            ]
    return found


def _credentials(invocation: Invocation) -> list[Value]:
    """Those of the call, and of the client that it is made on."""
    given = (each for link in links_of(invocation.receiver) for each in (link, *link.arguments))
    headers = [invocation.option("headers"), *(found for each in given for found in fields_of(each, "headers"))]
    others = [_option(invocation, name) for name in ("auth", _SET_LATER)]
    if isinstance(request := invocation.first("arg[0]"), External):
        headers += fields_of(request, "headers")
        others += fields_of(request, _SET_LATER)
    return [*(value for each in headers if each for value in _credentials_in(each)), *filter(None, others)]


def with_its_credential(preparing: Invocation) -> Value | None:
    """The URL of a request that is sent later, marked if its headers hold a secret of the server's."""
    url = preparing.first("arg[0|url]")
    if not url or not sends_own_credential(preparing):
        return None

    def marked(option: Value) -> Value:
        if not isinstance(option, Data):
            return option
        taints = (
            replace(each, marks=each.marks | {_PREPARED}) if sends_own_credential(preparing, each) else each
            for each in option.taints
        )
        return Data(tuple(taints), option.text, option.truthy)

    paths = paths_of(url)
    return either([(marked(option), facts) for option, facts in paths])


def is_authenticated(invocation: Invocation, address: Taint, url: str) -> bool:
    """With a credential that the caller of a tool does not hold already."""
    if _PREPARED in address.marks:
        return True
    if _KEY_IN_A_QUERY.search(url[-500:]) and any(map(_reads_a_setting, invocation.arguments)):
        return True
    return any(not is_none(each) and not _is_the_callers(each, address) for each in _credentials(invocation))


def _reads_a_setting(value: Value) -> bool:
    return any(taint.origin.kind == ENVIRONMENT for taint in taints_of(value, 0))


def _is_the_callers(value: Value, address: Taint) -> bool:
    """A model writes a tool's arguments and not the headers. Whoever writes a route's address or body writes both."""
    origins = {taint.origin for taint in taints_of(value)}
    writes_headers = "".join(address.origin.path[:1]).startswith("HTTP ")
    given = (each.kind == ARGUMENT and (writes_headers or each.path[:1] != (HEADERS,)) for each in origins)
    return bool(origins) and all(given)


def sends_own_credential(invocation: Invocation, address: Taint | None = None) -> bool:
    """Whether it carries a secret of the server's, as opposed to a constant or one that the caller gave.

    One that is added only once the `address` is seen to be its own does not count.
    """
    if address and _PREPARED in address.marks:
        return True
    for value in _credentials(invocation):
        paths = paths_of(value)
        sent = [each for each, facts in paths if not (address and _OWN_HOST & known_of(address, facts).holds)]
        if sent and _is_own_secret(any_of(sent)):
            return True
    return False


def holds_own_credential(client: Value) -> bool:
    """Whether a library's object was made with a secret of the server's."""
    for link in links_of(client):
        fields = [pair for each in link.arguments if isinstance(each, Record) for pair in each.slots.items()]
        named = (value for name, value in (*link.keywords.items(), *fields) if _CREDENTIAL.search(name))
        from_settings = (taint.origin.kind == ENVIRONMENT for each in link.arguments for taint in taints_of(each, 0))
        if any(map(_is_own_secret, named)) or any(from_settings):
            return True
    return False


def _is_own_secret(value: Value) -> bool:
    kinds = {taint.origin.kind for taint in taints_of(value)}
    unknown = any(not isinstance(option, Const) for option in options_of(value))
    return ENVIRONMENT in kinds or (unknown and ARGUMENT not in kinds)


def _configuration(invocation: Invocation) -> Iterator[Value]:
    """All that the call and its client were given."""
    waiting = [*invocation.arguments, *invocation.keywords.values(), *invocation.more_keywords]
    waiting += [invocation.receiver] if invocation.receiver else []
    seen: set[int] = set()
    for value in waiting:
        for option in options_of(value):
            if id(option) in seen or len(seen) > _MAX_CONFIGURATION:
                continue
            seen.add(id(option))
            yield option
            if isinstance(option, External):
                waiting += [*option.arguments, *option.keywords.values(), *([option.parent] if option.parent else [])]
            elif isinstance(option, Record):
                waiting += [*option.slots.values(), *option.includes]
            elif isinstance(option, Items):
                waiting += option.items


def agent_checks_addresses(machine: Machine, invocation: Invocation) -> bool:
    """Whether a hook of the client resolves each host and tests its address. The hook is run to see."""
    for value in _configuration(invocation):
        if isinstance(value, External):
            barriers = (machine.library.about(link.name).barrier for link in value.chain())
            if any(barrier and barrier.how == "agent" for barrier in barriers):
                return True
        hooks = [value] if is_callable(value) and value not in invocation.arguments else []
        if isinstance(value, Record) and value.of:
            hooks += [found for name in _HOOK_METHODS if (found := find_member(machine, value, name, invocation.site))]
        if any(_tests_an_address(machine, hook, invocation) for hook in hooks if isinstance(hook, Closure)):
            return True
    return False


def _tests_an_address(machine: Machine, hook: Closure, invocation: Invocation) -> bool:
    host = machine.derived([machine.source(Origin(ARGUMENT, ("%hook",)), invocation.site, "")], CHANGED)
    tested, state, observers = machine.addresses_tested, (machine.facts, machine.live), machine.observers
    machine.observers = []
    mark = machine.heap.begin()
    try:
        call(
            machine,
            hook,
            Invocation(
                invocation.site, [host], more_arguments=host if hook.file.language == "go" else machine.derived([])
            ),
        )
    finally:
        machine.heap.discard(mark)
        machine.observers, (machine.facts, machine.live) = observers, state
    return machine.addresses_tested > tested
