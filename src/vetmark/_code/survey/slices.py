"""Follows a value backwards to where its contents come from."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Optional

from vetmark._code import ir
from vetmark._code.source_file import Site
from vetmark._code.survey.frames import Frame, constant_text, last_name, operands
from vetmark._code.survey.headers import are_headers, header_read
from vetmark._code.survey.places import takes_self
from vetmark._code.survey.resolver import Resolver
from vetmark._code.survey.roles import roles_of
from vetmark._code.survey.texts import joined
from vetmark._code.survey.things import Library, Own, Ref, Setting, Written, text_of

Kind = Literal[
    "environment", "variable", "file", "state", "clock", "response", "output", "argument", "header", "decoded"
]
Mode = Literal["contents", "whole", "tests"]
"""`whole` stops where a value is cut, masked or computed with. `tests` also follows what is only compared."""

Seen = set[tuple[tuple[int, ...], bool]]

MAX_STEPS = 10_000
_MUTATION = re.compile(
    rb"\.(push|append|extend|update|set|add|insert|unshift|write|enterWith|run|setdefault|Set|Add)\("
)
_KEEP_WHOLE = frozenset(
    [
        "stringify",
        "dumps",
        "str",
        "repr",
        "String",
        "format",
        "toString",
        "join",
        "trim",
        "strip",
        "dict",
        "inspect",
        "text",
        "json",
        "%enter",
        "decode",
        "Sprintf",
    ]
)
_MEASURES = frozenset(
    [
        "length",
        "size",
        "len",
        "bool",
        "Boolean",
        "%typeof",
        "isinstance",
        "type",
        "status",
        "status_code",
        "ok",
        "includes",
        "startsWith",
        "startswith",
        "endsWith",
        "endswith",
        "has",
        "test",
        "keys",
        "%keys",
        "digest",
        "hexdigest",
        "int",
        "Number",
        "parseInt",
        "float",
    ]
)


class Trail(NamedTuple):
    ref: Ref
    towards: Optional["Trail"] = None
    """The next place on the way to the value that was asked about."""
    field: str | None = None
    """Only this field of the value is wanted."""
    through: tuple[Frame, Ref] | None = None
    """The function and the call of it by which the value was passed."""

    def steps(self) -> Iterator["Trail"]:
        step: Trail | None = self
        while step:
            yield step
            step = step.towards


@dataclass(slots=True)
class Source:
    kind: Kind
    name: str
    trail: Trail

    @property
    def ref(self) -> Ref:
        return self.trail.ref

    def seen_from(self, ref: Ref) -> Ref:
        """Another expression at the end of the trail, under the calls that the trail went through."""
        return Ref(ref.node, ref.frame, tuple(step.through for step in self.trail.steps() if step.through))

    def sites(self) -> list[Site]:
        """One a line, from the source onwards."""
        sites = [(step.through[1] if step.through else step.ref).site for step in self.trail.steps()]
        lines = {(site.file, site.line): site for site in reversed(sites) if site.end}
        return [site for site in dict.fromkeys(sites) if lines.get((site.file, site.line)) == site]


class Slicer:
    def __init__(self, resolver: Resolver, handlers: Iterable[ir.Function] = ()) -> None:
        self.resolver = resolver
        self._handlers = set(map(id, handlers))
        self._mutations: dict[tuple[Frame, str], list[Ref]] = {}
        self.cut_short: set[str] = set()

    def sources(self, refs: Iterable[Ref], mode: Mode = "contents", seen: Seen | None = None) -> list[Source]:
        """With `seen`, what earlier slices went through is not followed again."""
        waiting, found = deque(Trail(ref) for ref in refs), []
        seen = set() if seen is None else seen
        limit = len(seen) + MAX_STEPS
        while waiting and self.resolver.index.steps_left > 0:
            trail = waiting.popleft()
            key = trail.ref.key, trail.field is None
            if isinstance(trail.ref.node, ir.Constant) or key in seen:
                continue
            seen.add(key)
            self.resolver.index.steps_left -= 1
            if len(seen) > limit:
                self.cut_short.add(list(trail.steps())[-1].ref.frame.file.path)
                break
            for each in self._before(trail, mode):
                if isinstance(each, Source):
                    found.append(each)
                else:
                    waiting.append(each if isinstance(each, Trail) else Trail(each, trail, trail.field))
        return found

    def _before(self, trail: Trail, mode: Mode) -> Iterable[Source | Trail | Ref]:
        ref, node = trail.ref, trail.ref.node
        if isinstance(node, ir.Member | ir.Index | ir.Call):
            if header := header_read(self.resolver, ref):
                return [Source("header", header, trail)]
            if are_headers(self.resolver, ref):
                return [Source("header", (trail.field or "").lower(), trail)]
        if isinstance(node, ir.Name):
            return self._variable(trail, node.name)
        if isinstance(node, ir.Member | ir.Index):
            return self._field(trail, node, mode)
        if isinstance(node, ir.Call):
            return self._call(trail, node, mode)
        if isinstance(node, ir.Function):
            return [ref.to(each.node, each.frame) for each in self.resolver.results(ref, ref.frame.child(node))]
        inner = operands(node)
        if mode != "tests":
            if isinstance(node, ir.Not) or (isinstance(node, ir.Binary) and node.operator in ("==", "<", "<=", "in")):
                return []
            if isinstance(node, ir.Choice):
                inner = inner[1:]
            elif isinstance(node, ir.Series) or (isinstance(node, ir.Logical) and node.operator == "and"):
                inner = inner[-1:]
        if isinstance(node, ir.RecordOf) and trail.field:
            inner = [value for key, value in node.entries if constant_text(key) in (None, trail.field)]
            return [
                Trail(ref.to(each), trail, None if (None, each) not in node.entries else trail.field) for each in inner
            ]
        return [ref.to(each) for each in inner[:200]]

    def _variable(self, trail: Trail, name: str) -> Iterator[Source | Trail | Ref]:
        resolver, ref = self.resolver, trail.ref
        frame = resolver.declaring(ref, name)
        if frame is None:
            return
        assigned, parameter = resolver.definitions(ref, name, frame)
        yield from assigned
        for store, value in resolver.stores(ref):
            if not trail.field or last_name(store.target) in ("", trail.field):
                yield Trail(value, trail)
        if not any(isinstance(each.node, ir.Import | ir.Deferred) for each in assigned):
            yield from (ref.to(each.node, each.frame) for each in self._added_to(frame, name))
        if not parameter or (takes_self(frame) and parameter is frame.parameters[0]):
            return
        if id(frame.node) in self._handlers:
            yield Source("argument", trail.field or ("" if name.startswith("%") else name), trail)
            return
        chosen = any(callee is frame for callee, _ in ref.calls)
        for call, value in resolver.given(ref, frame, parameter):
            yield Trail(value, trail, trail.field, None if chosen else (frame, call))
        for outer in frame.parent.all(ir.Call) if frame.parent and not frame.name else ():
            if any(each is frame.node for each in outer.arguments):
                given_to = ref.to(outer, frame.parent)
                if resolver.roles(given_to) & {"request", "read", "process"}:
                    yield given_to
                elif isinstance(outer.callee, ir.Member):
                    yield given_to.to(outer.callee.owner)

    def _added_to(self, frame: Frame, name: str) -> list[Ref]:
        if (frame, name) not in self._mutations:
            found = self._mutations[frame, name] = []
            if len(name) > 3 or frame.end - frame.start < 5000:
                for at in self.resolver.index.mentions(frame.file, name, frame.start, frame.end):
                    if len(found) < 60 and (method := _MUTATION.match(frame.file.data, at + len(name))):
                        inner = frame.at(at)
                        for call in self.resolver.calls_named(inner, method[1].decode()):
                            if call.start == at and self.resolver.declaring(Ref(call, inner), name) is frame:
                                found += [
                                    Ref(each, inner) for each in operands(call)[1:] if type(each) is not ir.Function
                                ]
        return self._mutations[frame, name]

    def _field(self, trail: Trail, node: ir.Member | ir.Index, mode: Mode) -> Iterator[Source | Trail | Ref]:
        resolver, ref, name = self.resolver, trail.ref, last_name(node)
        owner = ref.to(node.owner)
        if name in _MEASURES and mode != "tests":
            return
        if name == "token" and last_name(node.owner) in ("authInfo", "auth_info"):
            yield Source("header", "authorization", trail)
        elif "environment" in resolver.roles(ref):
            yield Source("environment", "", trail) if trail.field is None else Source("variable", trail.field, trail)
        elif not isinstance(node.owner, ir.Call) and "environment" in resolver.roles(owner):
            settings = [each.name for each in resolver.things(ref) if isinstance(each, Setting)]
            looped = isinstance(node, ir.Index) and not node.key.end
            yield from [owner] if looped else (Source("variable", each, trail) for each in settings)
        elif fields := resolver.fields(owner, name):
            yield from fields
        elif mode != "whole" or name in ("text", "data", "content", "body") or resolver.things(owner) == (None,):
            yield Trail(owner, trail, name if name and not name.isdecimal() else trail.field)

    def _call(self, trail: Trail, node: ir.Call, mode: Mode) -> Iterator[Source | Trail | Ref]:
        resolver, ref, name = self.resolver, trail.ref, last_name(node.callee)
        if name in _MEASURES and mode != "tests":
            return
        roles = resolver.roles(ref)
        given = [ref.to(each) for each in operands(node)[1:]]
        receiver = [ref.to(node.callee.owner)] if isinstance(node.callee, ir.Member) else []
        if "variable" in roles:
            yield from (Source("variable", each, trail) for each in resolver.texts(given[:1]))
        elif "environment" in roles:
            yield Source("environment", "", trail)
        elif "inbound-token" in roles:
            yield Source("header", "authorization", trail)
        elif roles & {"read", "list", "exists"}:
            kind: Kind = "state" if "exists" in roles else "file"
            yield from (Source(kind, path, trail) for path in self.paths(ref))
        elif "request" in roles:
            yield Source("response", "", trail)
        elif "process" in roles:
            yield Source("output", self.command(ref)[0], trail)
        elif "clock" in roles:
            yield Source("clock", "", trail)
        elif own := [each.frame for each in resolver.things(ref.to(node.callee)) if isinstance(each, Own)]:
            for frame in own:
                yield from given if frame.is_class and mode != "whole" else resolver.results(ref, frame)
        elif name == "Promise" and node.arguments and isinstance(node.arguments[0], ir.Function):
            yield from self._resolved_with(ref.frame.child(node.arguments[0]), ref)
        elif mode != "whole" or name in _KEEP_WHOLE:
            if roles & {"decode", "characters"} or resolver.encoding(ref, roles):
                yield Source("decoded", name, trail)
            key = constant_text(node.arguments[0]) if name in ("get", "pop") and node.arguments else None
            yield from (Trail(each, trail, key or trail.field) for each in receiver)
            if (
                not any(
                    isinstance(each, Library) and "()." in each.name for each in resolver.things(ref.to(node.callee))
                )
                or name in _KEEP_WHOLE
                or name in ("update", "encrypt", "encode", "then", "map", "concat", "parse")
            ):
                yield from given

    def _resolved_with(self, executor: Frame, ref: Ref) -> Iterator[Ref]:
        for name in (each.name for each in executor.parameters[:1]):
            places = self.resolver.index.mentions(executor.file, name, executor.start, executor.end)
            for frame in {executor.at(at): 0 for at in places}:
                calls = self.resolver.calls_named(frame, name)
                yield from (ref.to(each, frame) for call in calls for each in call.arguments)

    def path_of(self, call: Ref) -> list[Ref]:
        """A path object's method acts on its owner."""
        node, language = call.call, call.frame.file.language
        on_owner = isinstance(node.callee, ir.Member) and any(
            name.startswith(("unknown.", "pathlib.")) and roles_of(language).of(name)
            for name in self.resolver.names(call.to(node.callee))
        )
        if on_owner and isinstance(node.callee, ir.Member):
            return [call.to(node.callee.owner)]
        return self.resolver.argument(call, ["0", "file", "path", "filename"])

    def paths(self, call: Ref) -> list[str]:
        return self.resolver.texts(self.path_of(call))

    def command(self, call: Ref) -> list[str]:
        """The command lines that a call may start."""
        given = [each for each in map(call.to, call.call.arguments[:8]) if type(each.node) is not ir.RecordOf]
        words = [
            item
            for each in given or self.resolver.argument(call, ["args", "cmd"])
            for item in (self.resolver.items(each) if _is_list(self.resolver, each) else [each])
        ]
        return [text_of(each) for each in joined([self.resolver.things(word) for word in words], " ")]


def _is_list(resolver: Resolver, ref: Ref) -> bool:
    return any(isinstance(each, Written) and isinstance(each.ref.node, ir.ListOf) for each in resolver.things(ref))
