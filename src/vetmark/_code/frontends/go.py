"""Lowers Go's declarations and statements."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tree_sitter import Node as Syntax

from vetmark._code import ir
from vetmark._code.frontends.go_expressions import GoExpressions
from vetmark._code.frontends.static_types import EMBEDDED, named_type, span
from vetmark._code.source_file import SourceFile

_TAG = re.compile(r'(\w{1,40}):"((?:[^"\\]|\\.)*)"')
_TAG_DESCRIPTION = re.compile(r"(?:^|,)description=((?:\\\\,|[^,])*)")
_NOT_NIL = re.compile(r"(\w+) != nil")
_EMBED = re.compile(r"//go:embed +(\S+)")


class GoLowering(GoExpressions):
    def __init__(self, file: SourceFile, package_name: Callable[[str], str], is_own: Callable[[str], bool]) -> None:
        super().__init__(file)
        self._package_name, self._is_own = package_name, is_own
        self._results: list[str] = []
        self._fails = False
        self._not_nil: frozenset[str] = frozenset()

    def module(self, root: Syntax) -> ir.Module:
        """Declarations first, then methods, imported packages, variables and `init`, each for the whole package."""
        declared: list[ir.Node] = []
        methods, imports, variables, inits = phases = [list[ir.Node]() for _ in range(4)]
        for node in self.children(root):
            if node.type == "import_declaration":
                imports += self._imports(node)
            elif node.type == "method_declaration":
                receiver = next(iter(self.children(node.child_by_field_name("receiver"))), node)
                owner = self.type_of(receiver.child_by_field_name("type"))
                methods.append(self.helper(node, "%method", owner, self._function(node)))
            elif node.type == "function_declaration" and self.part(node, "name") == "init":
                inits.append(ir.Call(*span(node), self._function(node)))
            elif node.type == "function_declaration":
                declared.append(self.define(node, self.part(node, "name"), self._function(node)))
            elif node.type in ("type_declaration", "const_declaration", "var_declaration"):
                for name, value in self._declared(node, top_level=True):
                    name = name if name != "_" else f"%{self.file.path}:{value.start}"
                    declared.append(self.on_first_use(node, name, value))
                    variables += [ir.Name(*span(node), name)] if node.type == "var_declaration" else []
            elif node.type != "package_clause":
                self.unknown(node)
        return ir.Module(declared, phases=phases)

    def _specs(self, node: Syntax) -> list[Syntax]:
        inner = self.children(node)
        return self.children(inner[0]) if inner and inner[0].type.endswith("_spec_list") else inner

    def _imports(self, node: Syntax) -> Iterator[ir.Node]:
        for spec in self._specs(node):
            path, alias = self.string(spec.child_by_field_name("path")), self.part(spec, "name")
            self.imports[alias or self._package_name(path)] = path
            if alias == ".":
                yield self.helper(spec, "%import_all", ir.Import(*span(spec), path))
            elif self._is_own(path):
                yield ir.Import(*span(spec), path)

    def _declared(self, node: Syntax, top_level: bool) -> Iterator[tuple[str, ir.Node]]:
        for spec in self._specs(node):
            declared = spec.child_by_field_name("type")
            if node.type == "type_declaration":
                yield self.part(spec, "name"), self._definition(spec, declared)
                continue
            names = [self.text(each) for each in spec.children_by_field_name("name") if each.is_named]
            values = self.each(spec.child_by_field_name("value"))
            embedded = _EMBED.match(self.text(node.prev_named_sibling)[:300]) if top_level and not values else None
            for position, name in enumerate(names):
                if len(values) == len(names):
                    yield name, values[position]
                elif values:
                    yield name, self.helper(spec, "%result", values[0], position, len(names))
                elif embedded:
                    yield name, self.helper(spec, "%include", embedded[1])
                elif top_level and isinstance(self.type_of(declared), ir.Constant):
                    yield name, ir.Unknown(*span(spec))
                else:
                    yield name, self.zero(spec, declared)

    def _definition(self, spec: Syntax, declared: Syntax | None) -> ir.Node:
        if declared and (declared.type == "struct_type" or spec.type == "type_alias"):
            return self.type_of(declared)
        if declared is None or declared.type == "interface_type":
            return ir.Unknown(*span(spec))
        # Any other type is used to convert a value, which leaves it as it is.
        value = ir.Name(*span(spec), "value")
        body = ir.Body([ir.Parameter("value", annotation=self.type_of(declared))], [ir.Return(*span(spec), value)])
        return ir.Function(*span(spec), "%conversion", "none", lambda: body)

    def on_struct_type(self, node: Syntax) -> ir.Node:
        fields, bases = [], []
        for each in self.children(next(iter(self.children(node)), None)):
            declared = self.type_of(each.child_by_field_name("type"))
            tags = dict(_TAG.findall(self.string(each.child_by_field_name("tag"))[:20_000]))
            wire, *options = tags.get("json", "").split(",")
            names = [self.text(name) for name in each.children_by_field_name("name") if name.is_named]
            if not names and isinstance(base := named_type(declared), ir.Name | ir.Member):
                bases.append(base)
                names, wire = [base.name], wire or EMBEDDED
            if {"omitempty", "omitzero"} & set(options):
                declared = ir.Deferred(*span(each), declared)
            for name in names:
                hidden = name[:1].islower() and wire != EMBEDDED
                fields.append(ir.Field(name, None, declared, _description(tags), "-" if hidden else wire))
        return ir.ClassOf(*span(node), "", bases, [], fields)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        outer, self.locals = self.locals, set(self.locals)
        try:
            yield
        finally:
            self.locals = outer

    def _function(self, node: Syntax) -> ir.Function:
        visible = set(self.locals)

        def lower() -> ir.Body:
            saved = self.locals, self._results, self._not_nil, self._fails
            self.locals, self._not_nil = set(visible), frozenset()
            try:
                return self._body(node)
            finally:
                self.locals, self._results, self._not_nil, self._fails = saved

        receiver: ir.Receiver = "first" if node.type == "method_declaration" else "none"
        return ir.Function(*span(node), self.part(node, "name"), receiver, lower)

    on_func_literal = _function

    def _parameters(self, node: Syntax | None) -> Iterator[tuple[Syntax, str, Syntax | None]]:
        for each in self.children(node) if node and node.type == "parameter_list" else ():
            names = [self.text(name) for name in each.children_by_field_name("name") if name.is_named]
            yield from ((each, name, each.child_by_field_name("type")) for name in names or ["_"])

    def _body(self, node: Syntax) -> ir.Body:
        parameters, opening = [], []
        receiver = list(self._parameters(node.child_by_field_name("receiver")))
        for each, name, declared in (*receiver, *self._parameters(node.child_by_field_name("parameters"))):
            named, rest = named_type(self.type_of(declared)), each.type.startswith("variadic")
            start, end = span(declared or each)
            parameters.append(
                ir.Parameter(name, None, None if rest else named, "rest" if rest else "plain", start, end)
            )
            if named and not rest and name != "_":
                opening.append(self.define(each, name, self.as_type(each, ir.Name(*span(each), name), named)))
        results = [each for each in self._parameters(node.child_by_field_name("result")) if each[1] != "_"]
        opening += [self.define(each, name, self.zero(each, declared)) for each, name, declared in results]
        self._results = [name for _, name, _ in results]
        self._fails = self.part(node, "result").rstrip(")").endswith("error")
        self.locals |= {*self._results, *(each.name for each in parameters)}
        return ir.Body(parameters, [*opening, *self._statements(node.child_by_field_name("body"))])

    def _statements(self, node: Syntax | None) -> list[ir.Node]:
        return self.each(next((each for each in self.children(node) if each.type == "statement_list"), None))

    def on_block(self, node: Syntax) -> ir.Node:
        with self._scope():
            return ir.Block(*span(node), self._statements(node))

    def on_var_declaration(self, node: Syntax) -> ir.Node:
        declared = list(self._declared(node, top_level=False))
        self.locals |= {name for name, _ in declared}
        return ir.Series(*span(node), [self.define(node, name, value) for name, value in declared])

    on_const_declaration = on_type_declaration = on_var_declaration

    def on_short_var_declaration(self, node: Syntax) -> ir.Node:
        targets, right = self.children(node.child_by_field_name("left")), node.child_by_field_name("right")
        sources = self.children(right) if right and right.type == "expression_list" else [right] if right else []
        operator = self.part(node, "operator")
        values = [self.lower(each) for each in sources]
        steps: list[ir.Node] = []
        if operator not in ("", "=") and targets and values:
            values = [ir.Binary(*span(node), "+" if operator == "+=" else "other", self.lower(targets[0]), values[0])]
        elif len(targets) > 1 and len(values) == 1:
            values = self._several(node, sources[0], values[0], len(targets), steps)
        elif len(values) > 1:
            values = [self._kept(node, value, steps) for value in values]
        return ir.Series(*span(node), [*steps, *self._assigned(node, targets, values, declares=not operator)])

    on_assignment_statement = on_receive_statement = on_short_var_declaration

    def _kept(self, node: Syntax, value: ir.Node, steps: list[ir.Node]) -> ir.Node:
        name = self.temporary(node)
        steps.append(ir.Assign(*span(node), name, value))
        return name

    def _several(self, node: Syntax, source: Syntax, value: ir.Node, count: int, steps: list[ir.Node]) -> list[ir.Node]:
        if isinstance(value, ir.Index):
            owner, key = self._kept(node, value.owner, steps), self._kept(node, value.key, steps)
            return [ir.Index(*span(source), owner, key), ir.Binary(*span(source), "in", key, owner)]
        kept = self._kept(node, value, steps)
        if source.type == "type_assertion_expression":
            return [kept, self.helper(source, "%present", kept, "asserted")]
        return [self.helper(node, "%result", kept, position, count) for position in range(count)]

    def _assigned(
        self, node: Syntax, targets: Sequence[Syntax], values: Sequence[ir.Node], declares: bool
    ) -> list[ir.Node]:
        if declares:
            self.locals |= {self.text(each) for each in targets}
        return [
            value
            if self.text(target) == "_"
            else ir.Assign(*span(node), self.lower(target), value, "block" if declares else "outer")
            for target, value in zip(targets, values, strict=False)
        ]

    def on_inc_statement(self, node: Syntax) -> ir.Node:
        return ir.Assign(*span(node), self.first(node), ir.Unknown(*span(node)), "outer")

    on_dec_statement = on_inc_statement

    def on_return_statement(self, node: Syntax) -> ir.Node:
        given = self.children(next(iter(self.children(node)), None))
        values = [self.lower(each) for each in given] or [ir.Name(*span(node), name) for name in self._results]
        if values and isinstance(last := values[-1], ir.Name) and last.name in self._not_nil and self._fails:
            values[-1] = self.helper(node, "%error")
        return ir.Return(*span(node), self.tuple_of(node, values) if len(values) > 1 else next(iter(values), None))

    def on_if_statement(self, node: Syntax) -> ir.Node:
        with self._scope():
            opening, test, outer = self.optional(node, "initializer"), self.field(node, "condition"), self._not_nil
            if match := _NOT_NIL.fullmatch(self.part(node, "condition")):
                self._not_nil = outer | {match[1]}
            then = self.field(node, "consequence")
            self._not_nil = outer
            otherwise = self.optional(node, "alternative")
        branch = ir.If(*span(node), [(test, [then])], [otherwise] if otherwise else [])
        return ir.Block(*span(node), [opening, branch]) if opening else branch

    def on_expression_switch_statement(self, node: Syntax) -> ir.Node:
        with self._scope():
            steps = [opening] if (opening := self.optional(node, "initializer")) else []
            subject = self._kept(node, value, steps) if (value := self.optional(node, "value")) else None
            cases = [each for each in self.children(node) if each.type.endswith("_case")]
            arms, otherwise = [], []
            for case in cases:
                with self._scope():
                    statements = [*self._case_opening(node, case, subject), *self._statements(case)]
                tests = self.each(case.child_by_field_name("value")) or [ir.Unknown(*span(case))]
                if subject and case.type == "expression_case":
                    tests = [ir.Binary(each.start, each.end, "==", subject, each) for each in tests]
                if case.type == "default_case":
                    otherwise = [ir.Block(*span(case), statements)]
                else:
                    test = tests[0] if len(tests) == 1 else ir.Logical(*span(case), "or", tests)
                    arms.append((test, [ir.Block(*span(case), statements)]))
        return ir.Block(*span(node), [*steps, ir.If(*span(node), arms, otherwise, breakable=True)])

    on_type_switch_statement = on_select_statement = on_expression_switch_statement

    def _case_opening(self, node: Syntax, case: Syntax, subject: ir.Node | None) -> list[ir.Node]:
        if subject and (alias := self.children(node.child_by_field_name("alias"))):
            value = self.as_type(case, subject, self.type_of(case.child_by_field_name("type")))
            return self._assigned(case, alias, [value], declares=True)
        return [received] if (received := self.optional(case, "communication")) else []

    def on_for_statement(self, node: Syntax) -> ir.Node:
        clause, item = next(iter(self.children(node)), node), self.temporary(node)
        with self._scope():
            if clause.type == "range_clause":
                items = self.helper(clause, "%pairs", self.field(clause, "right"))
                sides = [ir.Index(*span(clause), item, ir.Constant(*span(clause), side)) for side in (0, 1)]
                opening = self._assigned(clause, self.children(clause.child_by_field_name("left")), sides, True)
                return ir.Loop(*span(node), item.name, items, [*opening, self.field(node, "body")], scoped=True)
            if clause.type == "for_clause":
                parts = [self.optional(clause, name) for name in ("initializer", "update", "condition")]
            else:
                parts = [None if clause.type == "block" else self.lower(clause)]
            statements = [*(each for each in parts if each), self.field(node, "body")]
        return ir.Loop(*span(node), item.name, None, statements, scoped=True)

    def on_go_statement(self, node: Syntax) -> ir.Node:
        """It runs at another time, so nothing that it checks holds here."""
        return ir.If(*span(node), [(ir.Unknown(*span(node)), [self.first(node)])])

    on_defer_statement = on_go_statement

    def on_send_statement(self, node: Syntax) -> ir.Node:
        return ir.Assign(*span(node), self.field(node, "channel"), self.field(node, "value"), "outer")

    def on_labeled_statement(self, node: Syntax) -> ir.Node:
        return ir.Series(*span(node), [self.lower(each) for each in self.children(node)[1:]])

    def on_break_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(*span(node), "break" if node.type == "break_statement" else "continue")

    on_continue_statement = on_break_statement

    def on_empty_statement(self, node: Syntax) -> ir.Node:
        return self.nothing(node)

    # The next case is followed anyway, as an arm of its own.
    on_fallthrough_statement = on_empty_statement


def _description(tags: dict[str, str]) -> str:
    """The official SDK takes the whole `jsonschema` tag for it; other generators read `key=value` pairs there."""
    tag = tags.get("jsonschema", "")
    if match := _TAG_DESCRIPTION.search(tag):
        tag = match[1].replace("\\\\,", ",")
    elif re.fullmatch(r"required|(required,)?\w+=.*", tag):
        tag = ""
    return (tags.get("jsonschema_description") or tags.get("description") or tag).replace('\\"', '"')
