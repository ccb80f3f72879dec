"""Lowers Python's statements, functions, classes and modules."""

from tree_sitter import Node as Syntax

from vetmark._code import ir
from vetmark._code.frontends.base import deletion, method_call
from vetmark._code.frontends.python_expressions import Expressions
from vetmark._code.source_file import CUT_SHORT

_GETTERS = ("property", "cached_property", "computed_field")
_RECEIVERS: dict[str, ir.Receiver] = {"staticmethod": "none", "classmethod": "class"}


class PythonLowering(Expressions):
    def module(self, root: Syntax) -> ir.Module:
        self.outer_names = set()
        package = "." if "/" in self.file.path else ""
        last = root.named_children[-1] if root.named_child_count else None
        last = last and (last.child_by_field_name("definition") or last)
        if last and last.type.endswith("_definition") and not self.children(last.child_by_field_name("body")):
            self.file.gaps.add(f"a syntax error at line {self.file.line_of(last.start_byte)}{CUT_SHORT}")
        path = f"%root/{self.file.path}"
        constants: dict[str, ir.Scalar] = {
            "__file__": path,
            "__path__": path.rpartition("/")[0],
            "__package__": package,
        }
        return ir.Module(self.each(root), None, constants)

    def block(self, node: Syntax | None, name: str = "body") -> list[ir.Node]:
        return self.each(node.child_by_field_name(name)) if node else []

    def on_block(self, node: Syntax) -> ir.Node:
        return ir.Series(node.start_byte, node.end_byte, self.each(node))

    on_print_statement = on_exec_statement = on_block

    def on_expression_statement(self, node: Syntax) -> ir.Node:
        return self.on_list(node) if node.child_count > 1 else self.as_it_comes(node.child(0))

    def on_pass_statement(self, node: Syntax) -> ir.Node:
        return self.nothing(node)

    on_future_import_statement = on_pass_statement

    def on_delete_statement(self, node: Syntax) -> ir.Node:
        return deletion(self.first(node)) or self.nothing(node)

    def on_type_alias_statement(self, node: Syntax) -> ir.Node:
        return ir.Assign(node.start_byte, node.end_byte, self.field(node, "left"), self.field(node, "right"))

    def on_global_statement(self, node: Syntax) -> ir.Node:
        self.outer_names.update(map(self.text, node.named_children))
        return self.nothing(node)

    on_nonlocal_statement = on_global_statement

    def on_return_statement(self, node: Syntax) -> ir.Node:
        return ir.Return(node.start_byte, node.end_byte, self.first(node))

    def on_raise_statement(self, node: Syntax) -> ir.Node:
        return ir.Throw(node.start_byte, node.end_byte, self.first(node))

    def on_assert_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        return ir.If(start, end, [(self.first(node), [])], [ir.Throw(start, end)])

    def on_break_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(node.start_byte, node.end_byte, "break" if node.type == "break_statement" else "continue")

    on_continue_statement = on_break_statement

    def on_if_statement(self, node: Syntax) -> ir.Node:
        arms = [(self.as_it_comes(node.child_by_field_name("condition")), self.block(node, "consequence"))]
        otherwise: list[ir.Node] = []
        for clause in node.children_by_field_name("alternative"):
            if clause.type == "elif_clause":
                arms.append((self.field(clause, "condition"), self.block(clause, "consequence")))
            else:
                otherwise = self.block(clause)
        return ir.If(node.start_byte, node.end_byte, arms, otherwise)

    def on_match_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        subject = self.temporary(node)
        arms = []
        for case in self.children(node.child_by_field_name("body")):
            patterns = [child for child in case.named_children if child.type == "case_pattern"]
            test = self._matches(patterns[0], subject) if len(patterns) == 1 else ir.Unknown(start, end)
            if guard := case.child_by_field_name("guard"):
                test = ir.Logical(start, end, "and", [test, self.first(guard)])
            arms.append((test, self.block(case, "consequence")))
        held = ir.Assign(start, end, subject, self.field(node, "subject"))
        return ir.Series(start, end, [held, ir.If(start, end, arms)])

    def _matches(self, pattern: Syntax, subject: ir.Node) -> ir.Node:
        start, end = pattern.start_byte, pattern.end_byte
        always, parts = ir.Constant(start, end, True), self.children(pattern)
        if pattern.type == "case_pattern":
            return self._matches(parts[0], subject) if parts else always
        if pattern.type == "union_pattern":
            return ir.Logical(start, end, "or", [self._matches(part, subject) for part in parts])
        if pattern.type in ("dict_pattern", "list_pattern", "tuple_pattern"):
            keys = [self.lower(each) for each in pattern.children_by_field_name("key")]
            inner = [part for part in parts if part.type == "case_pattern"]
            places = keys or [ir.Constant(start, end, position) for position in range(len(inner))]
            tests = [
                self._matches(part, ir.Index(start, end, subject, key))
                for key, part in zip(places, inner, strict=False)
            ]
            return ir.Logical(start, end, "and", [*tests, ir.Unknown(start, end)])
        if pattern.type == "class_pattern":
            tests = [self._matches(part, ir.Unknown(start, end, [subject])) for part in parts[1:]]
            return ir.Logical(start, end, "and", [*tests, ir.Unknown(start, end)])
        if pattern.type == "keyword_pattern" and len(parts) == 2:
            whole = subject.operands[0] if isinstance(subject, ir.Unknown) else subject
            return self._matches(parts[1], ir.Member(start, end, whole, self.text(parts[0])))
        if pattern.type in ("as_pattern", "splat_pattern") and parts:
            test = self._matches(parts[0], subject) if parts[1:] else always
            return ir.Series(start, end, [ir.Assign(start, end, self.lower(parts[-1]), subject), test])
        if pattern.type == "dotted_name" and len(parts) == 1:
            return ir.Series(start, end, [ir.Assign(start, end, self.lower(parts[0]), subject), always])
        if pattern.type in ("dotted_name", "string", "integer", "true", "false", "none"):
            return ir.Binary(start, end, "==", subject, self.lower(pattern))
        return ir.Unknown(start, end)

    def on_dotted_name(self, node: Syntax) -> ir.Node:
        value = self.first(node)
        for part in node.named_children[1:]:
            value = ir.Member(node.start_byte, node.end_byte, value, self.text(part))
        return value

    def on_for_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        item, target = self.temporary(node), node.child_by_field_name("left")
        body = [self.bind(target, item, target or node), *self.block(node)]
        items = self.field(node, "right")
        return ir.Loop(start, end, item.name, items, body, False, self.block(node.child_by_field_name("alternative")))

    def on_while_statement(self, node: Syntax) -> ir.Node:
        return ir.Loop(node.start_byte, node.end_byte, "", None, [self.field(node, "condition"), *self.block(node)])

    def on_try_statement(self, node: Syntax) -> ir.Node:
        body, handlers, final = self.block(node), [], []
        for clause in self.children(node)[1:]:
            statements = self.each(self.children(clause)[-1]) if clause.named_child_count else []
            if clause.type == "finally_clause":
                final = statements
            elif clause.type == "else_clause":
                body += statements
            else:
                caught = clause.named_child(0) if clause.named_child_count else None
                if caught and (alias := caught.child_by_field_name("alias")):
                    statements.insert(0, self.bind(alias, ir.Name(alias.start_byte, alias.end_byte, ir.CAUGHT), alias))
                handlers.append(statements)
        return ir.Try(node.start_byte, node.end_byte, body, handlers, final)

    def on_with_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        steps: list[ir.Node] = []
        exits: list[ir.Node] = []
        handlers: list[list[ir.Node]] = []
        for item in self.children(self.children(node)[0]):
            value = item.child_by_field_name("value")
            while value and value.type == "parenthesized_expression":
                value = value.named_child(0)
            alias = value.child_by_field_name("alias") if value and value.type == "as_pattern" else None
            held, manager = self.temporary(item), self.first(value) if value and alias else self.lower(value)
            steps.append(ir.Assign(start, end, held, manager))
            steps.append(self.bind(alias.named_child(0) if alias else None, method_call(held, "%enter"), item))
            exits.append(method_call(held, "%exit"))
            handlers += [[]] * self.text(value).startswith(("suppress(", "contextlib.suppress("))
        body = [ir.Try(start, end, self.block(node), handlers)] if handlers else self.block(node)
        # What leaving does is done before the body, which may return.
        return ir.Series(start, end, [*steps, *exits, *body])

    def on_import_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        steps: list[ir.Node] = []
        for name, alias in self._imported(node):
            bound = name if alias else name.partition(".")[0]
            module = self.assign(ir.Name(start, end, alias or bound), ir.Import(start, end, bound), node)
            steps += [ir.Import(start, end, name), module]
        return ir.Series(start, end, steps)

    def on_import_from_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        module = ir.Import(start, end, "".join(self.text(node.child_by_field_name("module_name")).split()))
        if any(child.type == "wildcard_import" for child in node.named_children):
            return ir.Call(start, end, ir.Name(start, end, "%import_all"), [module])
        steps: list[ir.Node] = []
        for name, alias in self._imported(node):
            member = ir.Member(start, end, module, name)
            # Read once now, which loads a submodule, and again at each use, which gets past an import cycle.
            steps += [] if self._is_for_types(node) else [member]
            steps.append(self.assign(ir.Name(start, end, alias or name), ir.Deferred(start, end, member), node))
        return ir.Series(start, end, steps)

    def _is_for_types(self, statement: Syntax) -> bool:
        """Such an import does not run, and running it would make cycles that the server does not have."""
        above = statement.parent and statement.parent.parent
        return bool(above and self.text(above.child_by_field_name("condition")).endswith("TYPE_CHECKING"))

    def _imported(self, node: Syntax) -> list[tuple[str, str]]:
        return [
            (self.text(each.child_by_field_name("name") or each), self.text(each.child_by_field_name("alias")))
            for each in node.children_by_field_name("name")
        ]

    def on_function_definition(self, node: Syntax) -> ir.Node:
        return ir.Assign(node.start_byte, node.end_byte, self.field(node, "name"), self.function(node))

    def on_decorated_definition(self, node: Syntax) -> ir.Node:
        defined = self.field(node, "definition")
        if not isinstance(defined, ir.Assign):
            return defined
        inner = defined.value
        for decorator in reversed([child for child in node.named_children if child.type == "decorator"]):
            name = self.text(decorator).lstrip("@").rpartition(".")[2].strip()
            if name in ("deleter", "overload"):
                return self.nothing(node)
            if name == "setter" and isinstance(defined.target, ir.Name):
                defined.target.name = ir.SETTER + defined.target.name
            elif isinstance(inner, ir.Function) and (name in _GETTERS or name in _RECEIVERS):
                inner.getter = inner.getter or name in _GETTERS
                inner.receiver = _RECEIVERS.get(name, inner.receiver)
            else:
                defined.value = ir.Call(
                    decorator.start_byte, decorator.end_byte, self.lower(decorator), [defined.value]
                )
        defined.start = node.start_byte
        return defined

    def function(self, node: Syntax, receiver: ir.Receiver = "first") -> ir.Function:
        name = self.text(node.child_by_field_name("name"))
        is_async = self.data.startswith(b"async", node.start_byte)
        return ir.Function(node.start_byte, node.end_byte, name, receiver, lambda: self._body(node), False, is_async)

    def _body(self, node: Syntax) -> ir.Body:
        self.outer_names = set()
        parameters = []
        keyword_only = False
        for child in self.children(node.child_by_field_name("parameters")):
            named = child.child_by_field_name("name") or (child.named_child(0) if "typed" in child.type else child)
            name = self.text(named)
            default, annotation = self.optional(child, "value"), self.optional(child, "type")
            parameter = ir.Parameter(name.lstrip("*"), default, annotation, "plain", child.start_byte, child.end_byte)
            if name.startswith("*"):
                parameter.kind, keyword_only = "keywords" if name.startswith("**") else "rest", True
            elif keyword_only:
                parameter.kind = "keyword-only"
            if name not in ("*", "/"):
                parameters.append(parameter)
        self.given_lists = frozenset(each.name for each in parameters if each.kind == "plain" and not each.default)
        if node.type == "lambda":
            return ir.Body(parameters, [ir.Return(node.start_byte, node.end_byte, self.field(node, "body"))])
        statements = self.block(node)
        return ir.Body(parameters, statements, _doc(statements), self.optional(node, "return_type"))

    def on_class_definition(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        given = self.children(node.child_by_field_name("superclasses"))
        bases = [self.lower(base) for base in given if base.type != "keyword_argument"]
        statements, fields = [], []
        for child in self.children(node.child_by_field_name("body")):
            statements.append(self.lower(child))
            inner = child.named_child(0) if child.type == "expression_statement" else child
            if inner and inner.type == "assignment" and (annotation := self.optional(inner, "type")):
                name = self.text(inner.child_by_field_name("left"))
                if "ClassVar" not in self.text(inner.child_by_field_name("type")):
                    fields.append(ir.Field(name, self.optional(inner, "right"), annotation))
        name = self.text(node.child_by_field_name("name"))
        made = ir.ClassOf(start, end, name, bases, statements, fields, "__init__", _doc(statements))
        return ir.Assign(start, end, ir.Name(start, end, name), made)


def _doc(statements: list[ir.Node]) -> str:
    first = statements[0] if statements else None
    return first.value if isinstance(first, ir.Constant) and isinstance(first.value, str) else ""
