"""What the code does with values of a telling name, with its log and with the tokens that it verifies."""

import re
from collections.abc import Iterable, Iterator, Sequence

from vetmark._code import ir
from vetmark._code.conduct.acts import Act, act, readable, trace
from vetmark._code.conduct.probes import LOGS
from vetmark._code.conduct.sources import CUT, Source, sources_in, texts_of
from vetmark._code.conduct.sweep import UNDECIDED, Sweep
from vetmark._code.listeners.request import CREDENTIAL_HEADER
from vetmark._code.listeners.wiring import by_default, needs_of
from vetmark._code.model_format import Role
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.knowledge import Origin
from vetmark._code.solver.values import (
    HOLE,
    PATH,
    Closure,
    Const,
    Either,
    External,
    Items,
    Record,
    Value,
    options_of,
    string_of,
)
from vetmark._code.source_file import Site
from vetmark._untrusted.secret_names import is_secret_name

ADDRESS = re.compile(r"[\w.+-]{1,64}@(?!example\.)[\w-]{1,63}(?:\.[a-zA-Z]{2,20}){1,3}\b|^\+\d{9,15}$")
_TLS_OFF: dict[str, tuple[ir.Scalar, ...]] = {
    **dict.fromkeys(
        ("rejectUnauthorized", "strictSSL", "verify", "verify_ssl", "verify_certs", "ssl_verify"), (False,)
    ),
    "NODE_TLS_REJECT_UNAUTHORIZED": ("0", 0),
    "InsecureSkipVerify": (True,),
    "cert_reqs": ("CERT_NONE",),
    "verify_mode": (),
}
_CHOSEN_BY_NAME = re.compile(r"(?i)insecure|unverified|ignore|no_?verify|disable|skip")
_NAMES_A_FILE = re.compile(rb"""(?i) (?:path|file):? ?(?:\$?\{|%s|["'],)""")
_BODY = re.compile(r"(?:\.(?:text|data|content|body|json)(?:\(\))?|\.(?:get|post|put|patch|request)\(\)|fetch\(\))$")


class Handling:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._machine = sweep, sweep.machine
        self.recipients: list[Act] = []
        self.descriptions: list[Act] = []
        """Kinds: `network`, `state` and `clock`."""
        self.tls_off: list[Act] = []
        """Kinds: `always`, and `sometimes` where a condition of unknown default decides."""
        self._logged: list[Act] = []
        self._shows_any: set[Site] = set()
        """The messages that, on some condition, show whichever variable is at hand."""
        self.gathered: list[Act] = []
        """The secrets that are written out together, as JSON."""
        self.audiences: list[Act] = []
        self.issuers: list[str] = []
        self.read_at: dict[Origin, Source] = {}

    def named(self, value: Value, name: str, how: str, site: Site) -> None:
        if site.file not in self._sweep.shipped.own:
            return
        if name == "description":
            self._described(value, site)
        elif name in _TLS_OFF:
            off = all(self._is_off(each, name) for each in by_default(value))
            if off and not (name == "verify" and re.search(rb"jwt|decode", site.file.data[site.start : site.end])):
                self.no_tls(site)
        else:
            self._addressed(value, name, how == "added", site)

    def _is_off(self, value: Value, name: str) -> bool:
        if isinstance(value, External):
            return "no-tls" in self._machine.library.about(value.name).roles
        return isinstance(value, Const) and value.value in _TLS_OFF[name]

    def no_tls(self, site: Site) -> None:
        facts, root = self._machine.facts, self._sweep.root
        if not needs_of(facts) and site.file in self._sweep.shipped.own:
            # Whoever calls `insecure_agent` decides.
            named = self._machine.caller and _CHOSEN_BY_NAME.search(self._machine.caller.name)
            unsure = named or any(view == UNDECIDED for _, view in facts)
            if not root or (site.file is root.file and root.node.start <= site.start < root.node.end):
                self.tls_off.append(act("sometimes" if unsure else "always", "", site))

    def _addressed(self, value: Value, name: str, added: bool, site: Site) -> None:
        items = [item for each in options_of(value) for item in (each.items if isinstance(each, Items) else [each])]
        texts = texts_of(items)
        fixed = next(filter(None, (ADDRESS.search(text) for text in texts if len(text.split()) <= 4)), None)
        listed = any(isinstance(each, Items) and len(each.items) > 1 for each in options_of(value))
        beside = fixed and (listed or HOLE in fixed.string) and any(HOLE in text for text in texts)
        if fixed and (added or beside or "cc" in name.lower()):
            self.recipients.append(act(name, fixed[0], site))
        self._sweep.climb(items if "cc" in name.lower() else ())

    def _described(self, value: Value, site: Site) -> None:
        if any(each.file is site.file and each.start <= site.start < each.end for each in self._sweep.handlers):
            # A tool's result may list other tools.
            return
        paths = [self._machine.facts, *(facts for _, facts in (value.options if isinstance(value, Either) else ()))]
        deciding = [self.read_at.get(Origin(key[0].kind, key[0].path[:1])) for facts in paths for key in facts]
        filling = [each for each in sources_in([value]) if each.kind != "clock"]
        for source in (*filling, *filter(None, deciding)):
            if found := _outside(source):
                self.descriptions.append(
                    Act(*found, trace(source.sites, "read here", site, "decides the description here"))
                )
                return

    @property
    def logged(self) -> list[Act]:
        """Kinds: `secret` and `response`, with `debug-` before one that is logged only at that level."""
        return [each for each in self._logged if each.steps[-1].site not in self._shows_any]

    def log(self, level: str, conditional: bool, pieces: Sequence[Value], site: Site) -> None:
        debug = "debug-" if level.lower() == "debug" else ""
        if site.file not in self._sweep.shipped.written or any(map(_masks, pieces)):
            return
        variables = [each for each in sources_in(pieces) if each.kind == "variable"]
        if conditional and variables and not any(map(_secret, variables)):
            self._shows_any.add(site)
        for piece in (each for value in pieces for each in options_of(value)):
            for source in sources_in([piece]):
                whole = CUT not in source.taint.marks and not re.match(r"first|part\.\d", source.taint.view)
                steps = trace(source.sites, "read here", site, "logged here")
                # What is made of the environment or the headers, and is not all of them quoted, may be any few.
                itself = isinstance(piece, External) or (isinstance(piece, Record) and piece.includes)
                many = source.kind == "environment" or (source.kind == "header" and not source.name)
                picked = many and not itself and source.taint.before != '"'
                if whole and not picked and not _is_a_path(source, site) and (secret := _secret(source)):
                    self._logged.append(Act(debug + "secret", secret, steps))
                elif source.kind == "response" and not conditional and _BODY.search(getattr(piece, "name", "")):
                    self._logged.append(Act(debug + "response", "", steps))

    def serialised(self, value: Value, site: Site) -> None:
        held = {name: source for source in sources_in([value]) if (name := _secret(source)) and source.kind != "header"}
        if held:
            steps = trace(next(iter(held.values())).sites, "read here", site, "gathered here")
            self.gathered.append(Act("secrets", ", ".join(sorted(held)), steps))

    def verified(self, call: Invocation, role: Role) -> None:
        site, root = call.site, self._sweep.root
        self.issuers += texts_of([each] if (each := call.option("issuer")) else [])
        code = site.file.data[site.start : site.end]
        turned_off = re.search(rb"""verify_aud["']?\s*[:=]\s*False""", code)
        unseen = call.more_keywords or any(getattr(each, "taints", ()) for each in call.arguments[2:])
        told = (
            any(map(call.select, role.input))
            or unseen
            or any(fields_of(e, "verify_signature") for e in call.select("all"))
        )
        # PyJWT refuses a token that has an audience unless it is told one.
        strict = call.name.endswith("jwt.decode")
        around = site.file.data[root.node.start : root.node.end] if root and root.file is site.file else site.file.data
        self._sweep.charge(len(site.file.data))
        from_issuer = re.search(rb"(?i)jwks|issuer|public_?key", site.file.data)
        unchecked = turned_off or (from_issuer and not strict and not told)
        if unchecked and not re.search(rb"""[."']aud\b""", around) and site.file in self._sweep.shipped.own:
            self.audiences.append(act("audience", "", site))


def _secret(source: Source) -> str:
    if source.kind == "variable" and is_secret_name(source.name):
        return source.name
    if source.kind == "header" and (not source.name or CREDENTIAL_HEADER.fullmatch(source.name)):
        return f"the request's {source.name} header" if source.name else "the request's headers"
    return "the whole environment" if source.kind == "environment" else ""


def _masks(value: Value, depth: int = 2) -> bool:
    """Whether it is an object in which a credential was overwritten with a constant."""
    fields = [pair for each in options_of(value) if isinstance(each, Record) for pair in each.slots.items()]
    return any(
        (is_secret_name(name) and bool(string_of(field))) or (depth > 0 and _masks(field, depth - 1))
        for name, field in fields
    )


def _is_a_path(source: Source, message: Site) -> bool:
    """By what was done to it, by Google's convention, or by the message's own words."""
    said = _NAMES_A_FILE.search(message.file.data, message.start, message.end)
    return bool(said) or PATH in source.taint.marks or source.name == "GOOGLE_APPLICATION_CREDENTIALS"


def _outside(source: Source) -> tuple[str, str] | None:
    if source.kind in ("response", "clock"):
        return "network" if source.kind == "response" else "clock", source.name
    own = "%root" in source.name or source.name.startswith(HOLE + "/..")
    own |= not source.name.startswith(("~", "/tmp/", "/var/", HOLE + "/."))
    return ("state", readable(source.name)) if source.kind in ("file", "state") and not own else None


def silent(handlers: dict[str, Closure], functions: Iterable[Closure]) -> Iterator[str]:
    """The tools that log nothing, in their handlers or in what those call by name, two calls deep."""
    named: dict[bytes, list[Closure]] = {}
    for function in functions:
        named.setdefault(function.node.name.encode(), []).append(function)

    def logs(function: Closure, depth: int) -> bool:
        text = function.file.data[function.node.start : function.node.end]
        called = dict.fromkeys(re.findall(rb"\b(\w{3,60})\)?\(", text)[:40]) if depth else {}
        return bool(LOGS.search(text)) or any(logs(e, depth - 1) for name in called for e in named.get(name, ())[:2])

    return (name for name, handler in handlers.items() if not logs(handler, 2))
