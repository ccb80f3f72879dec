"""Lowers the statements, functions, classes and modules of JavaScript and TypeScript."""

from tree_sitter import Node as Syntax

from vetmark._code import ir
from vetmark._code.frontends.base import method_call
from vetmark._code.frontends.inlined_zod import inlined_constructor
from vetmark._code.frontends.javascript_expressions import Expressions

_HOISTED = frozenset({"function_declaration", "generator_function_declaration"})
_DECLARING = _HOISTED | {"lexical_declaration", "class_declaration"}
_LEAVING = (ir.Return, ir.Throw, ir.Jump)
_MAX_FALL_THROUGH = 8


class JavaScriptLowering(Expressions):
    def module(self, root: Syntax) -> ir.Module:
        exports, module = ir.Name(0, 0, "exports"), ir.Name(0, 0, "module")
        prologue: list[ir.Node] = [
            ir.Assign(0, 0, exports, ir.RecordOf(0, 0, [])),
            ir.Assign(0, 0, module, ir.RecordOf(0, 0, [(ir.Constant(0, 0, "exports"), exports)])),
            ir.Assign(0, 0, ir.Name(0, 0, "%module"), module),
            ir.Assign(0, 0, ir.Name(0, 0, "%exports"), exports),
        ]
        folder = "/".join(("%root", *self.file.path.split("/")[:-1]))
        exported = ir.Member(0, 0, ir.Name(0, 0, "%module"), "exports")
        constants: dict[str, ir.Scalar] = {"__dirname": folder, "__filename": f"%root/{self.file.path}"}
        return ir.Module([*prologue, *self.statements(self.children(root))], exported, constants)

    def statements(self, nodes: list[Syntax]) -> list[ir.Node]:
        def hoisted(node: Syntax) -> bool:
            declaration = node.child_by_field_name("declaration") if node.type == "export_statement" else None
            return (declaration or node).type in _HOISTED

        return [self.lower(node) for node in sorted(nodes, key=lambda node: not hoisted(node))]

    def body(self, node: Syntax | None) -> list[ir.Node]:
        if node is None:
            return []
        lowered = self.lower(node)
        return list(lowered.steps) if isinstance(lowered, ir.Series) else [lowered]

    def on_statement_block(self, node: Syntax) -> ir.Node:
        children = self.children(node)
        kind = ir.Block if any(child.type in _DECLARING for child in children) else ir.Series
        return kind(node.start_byte, node.end_byte, self.statements(children))

    def on_expression_statement(self, node: Syntax) -> ir.Node:
        return self.as_it_comes(next(iter(self.children(node)), None))

    def on_else_clause(self, node: Syntax) -> ir.Node:
        return self.first(node)

    on_decorator = on_type_annotation = on_else_clause

    def on_empty_statement(self, node: Syntax) -> ir.Node:
        return self.nothing(node)

    on_debugger_statement = on_interface_declaration = on_type_alias_declaration = on_empty_statement
    on_ambient_declaration = on_function_signature = on_import_alias = on_empty_statement

    def on_labeled_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        return ir.If(start, end, [(ir.Constant(start, end, True), [self.field(node, "body")])], (), True)

    def on_internal_module(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        inner = ir.Assign(start, end, ir.Name(start, end, "%exports"), self.field(node, "name"))
        declared = ir.Assign(start, end, self.field(node, "name"), ir.RecordOf(start, end, []))
        body = self.statements(self.children(node.child_by_field_name("body")))
        return ir.Series(start, end, [declared, ir.Block(start, end, [inner, *body])])

    def on_lexical_declaration(self, node: Syntax) -> ir.Node:
        binding: ir.Binding = "function" if node.type == "variable_declaration" else "block"
        steps = []
        for declarator in self.children(node):
            target, given = declarator.child_by_field_name("name"), declarator.child_by_field_name("value")
            value = self.named(given, self.text(target)) if given else self.nothing(declarator)
            step = self.bind(target, value, binding, declarator)
            if isinstance(step, ir.Assign):
                step.annotation = self.annotation(declarator)
            steps.append(step)
        return steps[0] if len(steps) == 1 else ir.Series(node.start_byte, node.end_byte, steps)

    on_variable_declaration = on_using_declaration = on_lexical_declaration

    def annotation(self, node: Syntax) -> ir.Node | None:
        """Only a type that names a class or a library's type says anything of a value."""
        annotation = node.child_by_field_name("type")
        kind = annotation.named_child(0) if annotation and annotation.named_child_count else None
        while kind and kind.type in ("union_type", "generic_type") and kind.named_child_count:
            kind = kind.named_child(0)
        if kind is None or kind.type not in ("type_identifier", "nested_type_identifier"):
            return None
        first, *rest = self.text(kind).split(".")
        named: ir.Node = ir.Name(kind.start_byte, kind.end_byte, first)
        for name in rest:
            named = ir.Member(kind.start_byte, kind.end_byte, named, name)
        return named

    def on_function_declaration(self, node: Syntax) -> ir.Node:
        return ir.Assign(node.start_byte, node.end_byte, self.field(node, "name"), self.function(node))

    on_generator_function_declaration = on_function_declaration

    def function(self, node: Syntax, name: str = "") -> ir.Function:
        return inlined_constructor(self.file, node) or self._function(node, name)

    def _function(self, node: Syntax, name: str) -> ir.Function:
        name = self.text(node.child_by_field_name("name")) or name
        getter = node.type == "method_definition" and any(child.type == "get" for child in node.children)
        receiver: ir.Receiver = "none" if node.type == "arrow_function" else "this"
        start, end = node.start_byte, node.end_byte
        is_async = self.data.startswith((b"async ", b"async(", b"static async ", b"private async "), start)
        return ir.Function(start, end, name[:80], receiver, lambda: self._body(node), getter, is_async)

    def _body(self, node: Syntax) -> ir.Body:
        parameters, prologue = [], []
        single = node.child_by_field_name("parameter")
        for child in [single] if single else self.children(node.child_by_field_name("parameters")):
            at = child.start_byte, child.end_byte
            pattern = child.child_by_field_name("pattern") or child.child_by_field_name("left") or child
            if pattern.type == "this":
                continue
            default = self.optional(child, "value") or self.optional(child, "right")
            parameter = ir.Parameter(self.text(pattern), default, self.annotation(child), "plain", *at)
            if pattern.type == "rest_pattern":
                parameter.kind, pattern = "rest", pattern.named_child(0) or pattern
                parameter.name = self.text(pattern)
            if pattern.type != "identifier":
                held = self.temporary(child)
                parameter.name = held.name
                prologue.append(self.bind(pattern, held, "block", child))
            elif any(part.type in ("accessibility_modifier", "readonly") for part in child.children):
                own = ir.Member(*at, ir.Name(*at, "this"), parameter.name)
                prologue.append(ir.Assign(*at, own, ir.Name(*at, parameter.name)))
            parameters.append(parameter)
        body = node.child_by_field_name("body")
        if body is None or body.type == "statement_block":
            return ir.Body(parameters, [*prologue, *self.statements(self.children(body))])
        return ir.Body(parameters, [*prologue, ir.Return(body.start_byte, body.end_byte, self.lower(body))])

    def on_class_declaration(self, node: Syntax) -> ir.Node:
        return ir.Assign(node.start_byte, node.end_byte, self.field(node, "name"), self.on_class(node))

    on_abstract_class_declaration = on_class_declaration

    def on_class(self, node: Syntax) -> ir.Node:
        bases = []
        for heritage in (child for child in node.named_children if child.type == "class_heritage"):
            for clause in self.children(heritage):
                if clause.type != "implements_clause":
                    bases.append(self.first(clause) if clause.type == "extends_clause" else self.lower(clause))
        statements: list[ir.Node] = []
        fields: list[ir.Field] = []
        decorators: list[ir.Node] = []
        for member in self.children(node.child_by_field_name("body")):
            at = member.start_byte, member.end_byte
            name = self.text(member.child_by_field_name("name") or member.child_by_field_name("property"))
            words = {child.type for child in member.children}
            if member.type == "decorator":
                decorators.append(self.lower(member))
            elif member.type == "method_definition":
                name = ir.SETTER + name if "set" in words else name
                statements.append(ir.Assign(*at, ir.Name(*at, name), self.function(member)))
                statements += [ir.Call(each.start, each.end, each, [ir.Name(*at, name)]) for each in decorators]
                decorators = []
            elif member.type in ("field_definition", "public_field_definition"):
                given = member.child_by_field_name("value")
                value = self.named(given, name) if given else None
                if "static" in words:
                    statements.append(ir.Assign(*at, ir.Name(*at, name), value or self.nothing(member)))
                else:
                    fields.append(ir.Field(name, value, self.annotation(member)))
            elif member.type == "class_static_block":
                statements.append(self.field(member, "body"))
        name = self.text(node.child_by_field_name("name"))
        return ir.ClassOf(node.start_byte, node.end_byte, name, bases, statements, fields, "constructor")

    def on_enum_declaration(self, node: Syntax) -> ir.Node:
        entries: list[tuple[ir.Node | None, ir.Node]] = []
        for position, member in enumerate(self.children(node.child_by_field_name("body"))):
            value = self.optional(member, "value") or ir.Constant(member.start_byte, member.end_byte, position)
            entries.append((self.key(member.child_by_field_name("name") or member), value))
        start, end = node.start_byte, node.end_byte
        return ir.Assign(start, end, self.field(node, "name"), ir.RecordOf(start, end, entries))

    def on_return_statement(self, node: Syntax) -> ir.Node:
        return ir.Return(node.start_byte, node.end_byte, self.first(node))

    def on_throw_statement(self, node: Syntax) -> ir.Node:
        return ir.Throw(node.start_byte, node.end_byte, self.first(node))

    def on_break_statement(self, node: Syntax) -> ir.Node:
        return ir.Jump(node.start_byte, node.end_byte, "break" if node.type == "break_statement" else "continue")

    on_continue_statement = on_break_statement

    def on_if_statement(self, node: Syntax) -> ir.Node:
        arms = []
        current: Syntax | None = node
        while current and current.type == "if_statement":
            test = self.as_it_comes(current.child_by_field_name("condition"))
            arms.append((test, self.body(current.child_by_field_name("consequence"))))
            current = next(iter(self.children(current.child_by_field_name("alternative"))), None)
        return ir.If(node.start_byte, node.end_byte, arms, self.body(current))

    def on_switch_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        subject = self.temporary(node)
        cases = self.children(node.child_by_field_name("body"))
        bodies = [self.statements(case.children_by_field_name("body")) for case in cases]
        arms: list[tuple[ir.Node, list[ir.Node]]] = []
        otherwise: list[ir.Node] = []
        tests: list[ir.Node] = []
        for position, case in enumerate(cases):
            if value := self.optional(case, "value"):
                tests.append(ir.Binary(value.start, value.end, "==", subject, value))
                if not bodies[position] and position + 1 < len(cases):
                    continue
            body: list[ir.Node] = []
            for following in bodies[position : position + _MAX_FALL_THROUGH]:
                body += following
                if body and isinstance(body[-1], _LEAVING):
                    break
            if tests:
                arms.append((ir.Logical(start, end, "or", tests) if len(tests) > 1 else tests[0], body))
                tests = []
            if value is None:
                otherwise = body
        held = ir.Assign(start, end, subject, self.field(node, "value"))
        return ir.Block(start, end, [held, ir.If(start, end, arms, otherwise, True)])

    def on_for_in_statement(self, node: Syntax) -> ir.Node:
        item, items = self.temporary(node), self.field(node, "right")
        if self.text(node.child_by_field_name("operator")) == "in":
            items = method_call(items, "%keys")
        target = node.child_by_field_name("left")
        bound = self.bind(target, item, "block" if node.child_by_field_name("kind") else "outer", target or node)
        body = [bound, *self.body(node.child_by_field_name("body"))]
        return ir.Loop(node.start_byte, node.end_byte, item.name, items, body, True)

    def on_for_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        # The step runs first too, so that the counter is unknown and not its first value.
        before = [each for name in ("initializer", "increment", "condition") if (each := self.optional(node, name))]
        loop = ir.Loop(start, end, "", None, self.body(node.child_by_field_name("body")))
        return ir.Block(start, end, [*before, loop])

    def on_while_statement(self, node: Syntax) -> ir.Node:
        body = [self.field(node, "condition"), *self.body(node.child_by_field_name("body"))]
        return ir.Loop(node.start_byte, node.end_byte, "", None, body)

    on_do_statement = on_while_statement

    def on_try_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        handlers = []
        if handler := node.child_by_field_name("handler"):
            error = ir.Name(start, end, ir.CAUGHT)
            caught = self.bind(handler.child_by_field_name("parameter"), error, "block", handler)
            handlers.append([ir.Block(start, end, [caught, *self.body(handler.child_by_field_name("body"))])])
        finalizer = node.child_by_field_name("finalizer")
        final = self.body(finalizer.child_by_field_name("body")) if finalizer else []
        return ir.Try(start, end, self.body(node.child_by_field_name("body")), handlers, final)

    def on_import_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        clause = next((child for child in node.named_children if child.type.endswith("_clause")), None)
        source = node.child_by_field_name("source") or (clause and clause.child_by_field_name("source"))
        module = ir.Import(start, end, self.string(source))
        steps: list[ir.Node] = [] if any(child.type == "type" for child in node.children) else [module]

        def declare(name: Syntax | None, value: ir.Node) -> None:
            steps.append(ir.Assign(start, end, self.lower(name), ir.Deferred(start, end, value)))

        for part in self.children(clause):
            if part.type == "identifier":
                declare(part, method_call(module, "%default"))
            elif part.type == "namespace_import":
                declare(part.named_child(0), module)
            elif part.type == "named_imports":
                for specifier in self.children(part):
                    name = specifier.child_by_field_name("name")
                    imported = ir.Member(start, end, module, self.text(name).strip("'\""))
                    declare(specifier.child_by_field_name("alias") or name, imported)
        return ir.Series(start, end, steps)

    def on_export_statement(self, node: Syntax) -> ir.Node:
        start, end = node.start_byte, node.end_byte
        exports = ir.Name(start, end, "%exports")
        steps: list[ir.Node] = []

        def export(name: str, value: ir.Node) -> None:
            steps.append(ir.Assign(start, end, ir.Member(start, end, exports, name), value))

        if declaration := node.child_by_field_name("declaration"):
            steps.append(self.lower(declaration))
            default = any(child.type == "default" for child in node.children)
            for name in _declared(steps[0]):
                export("default" if default else name.name, ir.Deferred(start, end, name))
        elif value := self.optional(node, "value"):
            export("default", value)
        else:
            source = node.child_by_field_name("source")
            module = ir.Import(start, end, self.string(source)) if source else None
            clause = next((child for child in node.named_children if "export" in child.type), None)
            if module:
                steps.append(module if clause else method_call(exports, "%include", module))
            if module and clause and clause.type == "namespace_export":
                export(self.text(clause.named_child(0)), module)
            else:
                for specifier in self.children(clause):
                    local = self.text(specifier.child_by_field_name("name"))
                    held = ir.Member(start, end, module, local) if module else ir.Name(start, end, local)
                    export(self.text(specifier.child_by_field_name("alias")) or local, ir.Deferred(start, end, held))
        return ir.Series(start, end, steps)


def _declared(node: ir.Node) -> list[ir.Name]:
    if isinstance(node, ir.Series):
        return [name for step in node.steps for name in _declared(step)]
    if isinstance(node, ir.Assign) and isinstance(node.target, ir.Name) and not node.target.name.startswith("%"):
        return [node.target]
    return []
