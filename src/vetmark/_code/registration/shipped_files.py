"""What set-up reads of the server's own files: manifests of tools, folders of modules, and code loaded by its path."""

import fnmatch
import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from vetmark._code.registration.forms import Context, form
from vetmark._code.registration.openapi import as_document
from vetmark._code.schemas.plain import from_plain
from vetmark._code.solver.branching import over_options
from vetmark._code.solver.containers import spread_items
from vetmark._code.solver.joins import any_of, either, text_of, usual_value
from vetmark._code.solver.knowledge import ENVIRONMENT, NO_FACTS, needs_setting
from vetmark._code.solver.paths import ROOT
from vetmark._code.solver.values import (
    FALSE,
    HOLE,
    NONE,
    TRUE,
    UNCERTAIN,
    UNKNOWN,
    Const,
    Either,
    External,
    Native,
    Scope,
    Value,
    is_none,
    options_of,
    paths_of,
    string_of,
    taints_of,
)
from vetmark._untrusted.documents import Document
from vetmark.errors import InputError

_MAX_LISTED = 1000
_MAX_MODULES = 300
_DOCUMENT_STEPS = 2000
_MAX_PLAIN_BYTES = 200_000
_DEFINES_TOOLS = re.compile(r"inputSchema|input_schema|operationId")


def _path(value: Value) -> str | None:
    """From the release's root. A relative one is taken to start there, as servers are started in their folder."""
    text = string_of(value)
    if not text or text.startswith(("/", "~")):
        return None
    path = posixpath.normpath(re.sub(rf"^(?:file://)?(?:{ROOT}|%cwd)(?:/|$)", "", text))
    return None if path.startswith("..") else "" if path == "." else path


def _is_shipped(value: Value) -> bool:
    return (string_of(value) or "").startswith(ROOT)


def _under(context: Context, folder: str) -> list[str]:
    start = folder + "/" if folder else ""
    context.machine.steps += len(context.machine.program.known) // 100
    return sorted(path.removeprefix(start) for path in context.machine.program.known if path.startswith(start))


def _text(context: Context, path: str | None) -> Value | None:
    text = context.machine.program.read_text(path) if path else ""
    # Running a server's loops over all the data that it ships would leave no steps for its tools.
    return Const(text) if text and (len(text) < _MAX_PLAIN_BYTES or _DEFINES_TOOLS.search(text)) else None


@form("read-file", "set-up")
def _read_file(context: Context) -> Value | None:
    mode = context.invocation.keywords.get("mode", context[1]) if context.method == "open" else NONE
    if set(string_of(mode) or "") & set("wax"):
        return None
    paths = paths_of(context[0])
    texts = [(text, facts) for each, facts in paths if (text := _text(context, _path(each)))]
    if not texts and all(is_none(each) or _is_an_option(each) for each, _ in paths):
        # What a file says that only the command line names is the operator's, as the option is.
        return next((each for each, _ in paths if not is_none(each)), None)
    return either(texts) if texts else None


def _is_an_option(value: Value) -> bool:
    origins = [taint.origin for taint in taints_of(value) if UNCERTAIN not in taint.marks]
    is_option = any(each.kind == ENVIRONMENT and each.path[0].startswith("--") for each in origins)
    return is_option and text_of(value) == HOLE


@form("parse-document", "set-up")
def _parse_document(context: Context) -> Value | None:
    """The model's `method` names the syntax."""

    def parse(value: Value) -> Value:
        if (text := string_of(value)) is None:
            return context.machine.derived([value])
        try:
            parsed: Any = (
                json.loads(text, parse_constant=lambda _: None)
                if context.model.method == "json"
                else Document(f"text.{context.model.method}", text).value
            )
        except (InputError, ValueError, RecursionError):
            return UNKNOWN
        # A loop over a folder of manifests earns steps for going through each of them.
        context.machine.allow(max(0, context.machine.limit - context.machine.steps) + _DOCUMENT_STEPS)
        return as_document(context, parsed, len(text)) or from_plain(context.machine, parsed, context.invocation.site)

    return over_options(context.machine, context[0], parse) if any(map(string_of, options_of(context[0]))) else None


@form("file-test", "set-up")
def _file_test(context: Context) -> Value | None:
    if (path := _path(context[0])) is None or not _is_shipped(context[0]):
        return None
    is_file, is_folder = path in context.machine.program.known, bool(_under(context, path))
    if not is_file and not is_folder:
        return None if "stat" in context.method else Either([(FALSE, NO_FACTS), (TRUE, needs_setting(path))])
    if "stat" in context.method:
        return _entry(context, path, is_folder)
    return Const(is_folder if "dir" in context.method else is_file if "file" in context.method else True)


def _entry(context: Context, path: str, is_folder: bool) -> Value:
    folder, file = Native(lambda _: Const(is_folder)), Native(lambda _: Const(not is_folder))
    name, whole = Const(posixpath.basename(path)), Const(f"{ROOT}/{path}")
    made = context.record(name=name, path=whole, isDirectory=folder, is_dir=folder, isFile=file, is_file=file)
    made.includes = [UNKNOWN]
    return made


@form("list-folder", "set-up")
def _list_folder(context: Context) -> Value | None:
    given = (each for each in (usual_value(context[0]), *options_of(context[0])) if _is_shipped(each))
    found = ((path, names) for each in given if (path := _path(each)) is not None and (names := _under(context, path)))
    folder, below = next(found, ("", []))
    if not below:
        return None
    children = {name: bool(slash) for name, slash, _ in (each.partition("/") for each in below)}
    if _is_on(context, "recursive"):
        children = dict.fromkeys(below, False)
    if len(children) > _MAX_LISTED:
        return None
    if context.method == "scandir" or _is_on(context, "withFileTypes"):
        return context.items(_entry(context, posixpath.join(folder, name), each) for name, each in children.items())
    return context.items(
        posixpath.join(ROOT, folder, name) if context.method == "iterdir" else name for name in children
    )


def _is_on(context: Context, option: str) -> bool:
    return isinstance(value := context.invocation.option(option), Const) and bool(value.value)


@form("glob", "set-up")
def _glob(context: Context) -> Value | None:
    """`folder.glob(pattern)`, or `glob(pattern)` with the folder in the pattern."""
    is_method = context.invocation.name.startswith("value.")
    parts = [string_of(context[0]), *(["**"] * (context.method == "rglob")), *[string_of(context[1])] * is_method]
    pattern = "/".join(filter(None, parts)) if all(parts) else ""
    if not pattern.startswith(ROOT + "/") or pattern.count("*") > 8:
        return None
    spellings = {pattern, pattern.replace("/**/", "/")}
    found = [
        path
        for path in (f"{ROOT}/{each}" for each in _under(context, ""))
        if any(fnmatch.fnmatchcase(path, e) and ("**" in e or e.count("/") == path.count("/")) for e in spellings)
    ]
    return context.items(found) if 0 < len(found) <= _MAX_LISTED else None


def _package_folder(context: Context, package: Value) -> str | None:
    """Of a Python package, given by its name or as a module. `__name__` and `__package__` mean the caller's."""
    file, package = context.invocation.site.file, usual_value(package)
    if isinstance(package, Scope):
        return posixpath.dirname(package.file.path)
    if isinstance(package, External) and package.name == "__name__":
        return posixpath.dirname(file.path)
    path = context.machine.program.front_ends[file.language].resolve(string_of(package) or HOLE, file.path)
    if path is None and (name := string_of(package)):
        # A folder of data needs no `__init__.py`.
        outer, _, last = name.rpartition(".")
        above = _package_folder(context, Const(outer)) if outer else None
        return None if above is None else posixpath.join(above, last)
    return None if path is None else posixpath.dirname(path)


@form("package-files", "set-up")
def _package_files(context: Context) -> Value | None:
    if (folder := _package_folder(context, context[0])) is None:
        return None
    path = posixpath.join(folder, string_of(context[1]) or "").rstrip("/")
    return Const(f"{ROOT}/{path}") if context.method in ("files", "path") else _text(context, path)


@form("list-modules", "set-up")
def _list_modules(context: Context) -> Value | None:
    """`iter_modules(folders, prefix)` and `walk_packages`."""
    invocation = context.invocation
    given = invocation.keywords.get("path", context[0])
    folders = [given] if isinstance(given, Const) else spread_items(context.machine, given)[0]
    prefix = text_of(invocation.keywords.get("prefix", context[1] if invocation.arguments[1:] else Const("")))
    found: list[Value] = []
    for folder in filter(None, map(_path, folders)):
        for name, is_package in _modules(_under(context, folder), context.method == "walk_packages"):
            whole = Const((folder.removeprefix("src/").replace("/", ".") + "." if HOLE in prefix else prefix) + name)
            info = context.record(module_finder=UNKNOWN, name=whole, ispkg=Const(is_package))
            info.slots |= {str(position): each for position, each in enumerate(info.slots.values())}
            found.append(info)
    return context.items(found) if 0 < len(found) <= _MAX_LISTED else None


def _modules(paths: list[str], nested: bool) -> Iterator[tuple[str, bool]]:
    for path in (path for path in paths if path.endswith(".py") and path != "__init__.py"):
        name = path.removesuffix(".py").removesuffix("/__init__")
        if nested or "/" not in name:
            yield name.replace("/", "."), path.endswith("/__init__.py")


@form("import-by-name", "set-up")
def _import_by_name(context: Context) -> Value | None:
    """`import_module` of a name whose package is spelled with `__name__`, and so is not known."""
    name, package = text_of(context[0]), context.invocation.keywords.get("package", context[1])
    if name.startswith(".") and HOLE not in name and (folder := _package_folder(context, package)) is not None:
        path = context.machine.program.front_ends["python"].resolve(name, posixpath.join(folder, "__init__.py"))
        return context.machine.load(path, "python") if path else None
    start, _, end = name.rpartition(HOLE)
    if HOLE not in name or start.strip(HOLE + ".") or not end.strip("."):
        return None
    ending, here = "/" + end.strip(".").replace(".", "/"), context.invocation.site.file.path
    paths = [
        each
        for each in context.machine.program.beside(here)
        if each.endswith((f"{ending}.py", f"{ending}/__init__.py"))
    ]
    return any_of(context.machine.load(each, "python") for each in paths[:_MAX_MODULES]) if paths else None


def _load(context: Context, path: str | None) -> Value | None:
    machine, file = context.machine, context.invocation.site.file
    if not path or path not in machine.program.known:
        return None
    machine.imports[file.path, f"{ROOT}/{path}"] = path
    if machine.program.read_head(path, 4)[2:] == b"\r\n" and path.endswith(".pyc"):
        machine.program.unread[path] = "it is compiled"
        return None
    return machine.load(path, file.language)


@form("load-file", "always")
def _load_file(context: Context) -> Value | None:
    """`run_path(path)`, or a loader or a module's specification, which take a name and then the path."""
    module = _load(context, _path(usual_value(context[0 if context.method == "run_path" else 1])))
    if module is None or context.method == "run_path":
        return module
    loader = context.record(exec_module=Native(lambda _: NONE), load_module=Native(lambda _: module), module=module)
    loader.slots["loader"], loader.includes = loader, [UNKNOWN]
    return loader


@form("loaded-module", "always")
def _loaded_module(context: Context) -> Value | None:
    """What takes a specification or a loader, and gives the module or another specification."""
    given = next((each for each in context.invocation.arguments if "module" in getattr(each, "slots", ())), None)
    return getattr(given, "slots", {}).get("module") if context.method == "module_from_spec" else given


@form("run-text", "always")
def _run_text(context: Context) -> Value | None:
    """`exec` or `eval` of what was read from one of the release's files runs that file."""
    program, text = context.machine.program, string_of(usual_value(context[0]))
    if not text or context.method == "compile":
        return Const(text) if text else None
    paths = (path for path in program.paths if text.encode()[:8] in program.read_head(path, 12))
    module = _load(context, next((path for path in paths if program.read_text(path) == text), None))
    if isinstance(module, Scope):
        scope = context.machine.scope
        while scope.parent:
            scope = scope.parent
        scope.includes = [*scope.includes, module]
    return module
