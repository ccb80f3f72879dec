"""Actions on URLs and the hosts in them."""

from msgspec.structs import replace

from vetmark._code.solver.checks import EMPTY, arguments_in, learn, tested
from vetmark._code.solver.joins import concatenated, text_of
from vetmark._code.solver.knowledge import (
    ADDRESS_CHECKED,
    ARGUMENT,
    HEADERS,
    NO_DASH,
    Check,
    Knowledge,
    Origin,
    both,
    lacks,
    safe_for,
)
from vetmark._code.solver.paths import ROOT, joined_path
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import NONE, UNKNOWN, Const, Data, External, Value, is_callable, is_none, taints_of

_ENCODED = ";|$`\"'<>\\{(/"


@action("url", pure=True)
def _url(use: Use) -> Value:
    """The operands are a reference, then its base. A reference that the caller starts can name any host."""
    reference, base = use[0], use[1]
    if text_of(base).startswith(ROOT) and not taints_of(reference):
        return joined_path(use.machine, [base, Const(".."), reference], use.site)
    if not is_none(base) and any(t.before == "/" and "lacks:/" not in t.known.holds for t in arguments_in(reference)):
        # With a second slash it names a host.
        reference = Data(tuple(replace(t, before=t.before[1:]) for t in taints_of(reference)), text_of(reference)[1:])
    if not is_none(base):
        absolute = "://" in text_of(reference)[:12] or any(not taint.before for taint in taints_of(reference))
        if not absolute:
            reference = concatenated([base, Const("/"), reference])
    if isinstance(reference, Const):
        return reference
    known = Knowledge(frozenset({NO_DASH}) if use.summary.value == "throws" else EMPTY)
    taints = [replace(taint, known=taint.known.plus(known)) for taint in use.machine.derived([reference]).taints]
    return use.machine.noted(Data(tuple(taints), text_of(reference), True), use.site, "parsed as a URL")


@action("set-host")
def _set_host(use: Use) -> Value:
    return use.machine.noted(concatenated([Const("https://"), use[1], Const("/")]), use.site, "made a URL's host")


@action("set-path")
def _set_path(use: Use) -> Value:
    start = use[0] if taints_of(use[0]) else Data(text="/".join(text_of(use[0]).split("/")[:3]))
    return use.machine.noted(concatenated([start, Const("/"), use[1]]), use.site, "made a URL's path")


@action("set-fragment")
def _set_fragment(use: Use) -> Value:
    """Or the whole query. Neither is encoded."""
    return use.machine.noted(concatenated([use[0], Const("?"), use[1]]), use.site, "added to a URL")


@action("percent-encode", pure=True)
def _percent_encode(use: Use) -> Value:
    """The operands are the text, then the characters to keep. `value` is those that are kept by default."""
    if isinstance(use[0], Const):
        return use[0]
    kept = str(use.summary.value or "") if is_none(use[1]) else text_of(use[1])
    clears = ("request", "shell", "query", "code", *(() if "/" in kept else ("request-path",)))
    known = Knowledge(safe_for(*clears) | lacks(*(token for token in _ENCODED if token not in kept)))
    taints = tuple(replace(taint, known=taint.known.plus(known)) for taint in use.machine.derived([use[0]]).taints)
    return use.machine.noted(Data(taints), use.site, f"passed through {use.invocation.name}")


@action("resolve-host")
def _resolve_host(use: Use) -> Value:
    """Gives addresses. A test of one is what makes a check of a host hold."""
    machine = use.machine
    addresses = machine.derived([use[0]], view="address")
    begun = Knowledge(checks=frozenset({Check("address", use.site, True, frozenset({ADDRESS_CHECKED}))}))
    if failed := learn(use[0], use.site, "lookup", EMPTY, passed=False, whole=True):
        # Whoever names the host decides whether it resolves, so a handler that goes on after this has no check.
        machine.thrown.append(both(machine.facts, failed))
    machine.facts = both(machine.facts, {(taint.origin, ""): begun for taint in arguments_in(use[0])})
    if is_callable(use.operands[-1] if use.operands else NONE):
        use.call(use.operands[-1], NONE, addresses)
        machine.live = True
    return addresses


@action("inspects-host")
def _inspects_host(use: Use) -> Value:
    """A library's test for a private address, which is as good as what it is given: an address, or only a name."""
    return tested(use.machine, use[0], use.site, "host-text", EMPTY, on=False, whole=True)


@action("attach")
def _attach(use: Use) -> Value:
    """Gives a client an adapter or a hook, which each of its later requests then has."""
    for link in use[0].chain() if isinstance(use[0], External) else ():
        if link.site:
            link.keywords[f"%attached{use.site.start}"] = use.items(use.operands[1:])
    return UNKNOWN


@action("request-headers")
def _request_headers(use: Use) -> Value | None:
    """Those of the HTTP request that carried the call. The caller chooses them as freely as arguments."""
    if not use.machine.entry_time:
        return None
    headers = use.machine.source(Origin(ARGUMENT, (HEADERS,)), use.site, "comes from the caller")
    if use.summary.value != "request":
        return headers
    request = use.record()
    request.slots["headers"], request.includes = headers, [UNKNOWN]
    return request
