"""Actions on modules: imports by computed names, and the helpers of compilers and bundlers."""

import re

from vetmark._code import ir
from vetmark._code.solver.containers import entries_of
from vetmark._code.solver.instances import stand_in
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.joins import any_of, text_of
from vetmark._code.solver.members import find_member
from vetmark._code.solver.use import Use, action
from vetmark._code.solver.values import (
    HOLE,
    NONE,
    UNKNOWN,
    Closure,
    Const,
    External,
    Holder,
    Lazy,
    Native,
    Record,
    Value,
    is_callable,
    string_of,
)
from vetmark._code.source_file import Site

_MAX_MODULES = 300
_HEADING = re.compile(rb"(?m)^// (\S+)\nvar \w+ = \Z")
_PACKAGE = re.compile(r"(?:@[\w.-]+/)?[\w.-]+")


@action("define-property")
def _define_property(use: Use) -> Value:
    name = string_of(use[1])
    if name and name != "__esModule" and isinstance(use[0], Holder):
        for value in fields_of(use[2], "value"):
            use.machine.heap.write(use[0], name, value)
        for getter in fields_of(use[2], "get"):
            use.machine.heap.write(use[0], name, _read_through(getter))
    return use[0]


def _read_through(getter: Value) -> Value:
    if not isinstance(getter, Closure):
        return UNKNOWN
    return Lazy(ir.Call(getter.node.start, getter.node.end, getter.node), getter.scope)


@action("export-getters")
def _export_getters(use: Use) -> Value:
    """A bundler's namespace: each field of the second operand is a function that gives an export."""
    target = use[0]
    if isinstance(target, Record) and isinstance(use[1], Record):
        for name, getter in use[1].slots.items():
            use.machine.heap.write(target, name, _read_through(getter))
    elif isinstance(target, Record) and isinstance(use[1], External):
        target.includes = [use[1]]
    return target


@action("include")
def _include(use: Use) -> Value:
    """`export * from`: the first operand gains the fields of the second."""
    if isinstance(use[0], Record) and use[1] is not use[0]:
        use[0].includes = [*use[0].includes, use[1]]
    return use[0]


@action("import-all")
def _import_all(use: Use) -> Value:
    scope = use.machine.scope
    while scope.parent:
        scope = scope.parent
    scope.includes = [*scope.includes, use[0]]
    return NONE


@action("default-export", pure=True)
def _default_export(use: Use) -> Value:
    """`value = "wrap"` gives an object with it under `default`, as a compiler's helper does."""
    module = use[0]
    default = find_member(use.machine, module, "default", use.site) if isinstance(module, Record) else None
    if use.summary.value != "wrap":
        return default or module
    if default or isinstance(module, External):
        return module
    wrapper = use.record()
    wrapper.slots["default"], wrapper.includes = module, [module]
    return wrapper


def _comment_above(site: Site) -> str:
    """Bun names a module only there."""
    found = _HEADING.search(site.file.data[max(0, site.start - 400) : site.start])
    return found[1].decode("utf-8", "replace") if found else ""


@action("lazy-module")
def _lazy_module(use: Use) -> Value:
    """A bundler's wrapper, which runs a module's body when it is first asked for."""
    machine = use.machine
    body = use[0] if is_callable(use[0]) else next((value for _, value in entries_of(machine, use[0])), UNKNOWN)
    module = Record(0, use.site)
    label = next(iter(use[0].slots), "") if isinstance(use[0], Record) else _comment_above(use.site)
    if (
        use.summary.value == "commonjs"
        and (package := _PACKAGE.match(label.rpartition("node_modules/")[2]))
        and "node_modules/" in label
    ):
        # A dependency that was copied in is the library that the models know.
        machine.entered.update([id(body.node)] if isinstance(body, Closure) else [])
        return Native(lambda _: External(package[0]))

    def run(invocation: Invocation) -> Value:
        if "exports" not in module.slots:
            module.slots["exports"] = Record(0, use.site)
            with machine.apart():
                use.call(body, module.slots["exports"], module)
        exports = module.slots["exports"]
        return stand_in(machine, exports) if isinstance(exports, Record) else exports

    return Native(run)


@action("import", pure=True)
def _import(use: Use) -> Value:
    """Of a module whose name is computed."""
    name, package = text_of(use[0]), text_of(use[1])
    if HOLE in name:
        return _any_module(use, name.partition(HOLE)[0])
    if name.startswith(".") and isinstance(use[1], Const) and package not in (".", HOLE):
        name = package + name
    return use.machine.evaluate(ir.Import(use.site.start, use.site.end, name))


def _any_module(use: Use, start: str) -> Value:
    """Any of those in the folder that the known start of a name leads to."""
    machine, file = use.machine, use.site.file
    folder = machine.program.front_ends[file.language].folder_of(start, file.path)
    if folder is None or machine.entry_time:
        return UNKNOWN
    inside = [path for path in machine.program.beside(file.path) if path.startswith(folder) and path != file.path]
    return any_of([machine.load(path) for path in inside if machine.program.front_end(path)][:_MAX_MODULES])
