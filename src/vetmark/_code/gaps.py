"""What an analysis could not look at."""

import posixpath
import re
from collections import Counter

from vetmark._code.analysis import Analysis
from vetmark._code.program import Program, is_aside
from vetmark._code.solver.values import Class, Closure, Native, Record, Value, options_of
from vetmark._untrusted.wording import count

_OTHER_LANGUAGES = {
    ".java": "Java",
    ".kt": "Kotlin",
    ".cs": "C#",
    ".rb": "Ruby",
    ".php": "PHP",
    ".swift": "Swift",
    ".c": "C",
    ".cpp": "C++",
}
_UNMODELLED = "not modelled"
_FOR_A_PLATFORM = re.compile(r'"optionalDependencies"[^}]*?"([^"]{1,200}?)[-_/](?:linux|darwin|win32)[-_][^"]{1,40}"')
_BINARY_STARTS = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm")


def served_elsewhere(analysis: Analysis) -> str:
    """For a release that shows no tool: that it only starts a binary or relays to another server, if it does."""
    program = analysis.program
    if analysis.registry.registrations and not analysis.registry.relayed:
        return ""
    if binary := next((path for path in program.paths[:2000] if _is_binary(program, path)), None):
        return f"it is only a launcher for a binary ({binary}), which is not analysed"
    if built := _FOR_A_PLATFORM.search(program.read_text("package.json")):
        return f"it is only a launcher for a binary in another package ({built[1]}-PLATFORM), which is not analysed"
    if relayed := analysis.registry.relayed:
        return f"it is only a proxy to {relayed}, whose code is out of reach"
    return ""


def why_no_server(analysis: Analysis) -> str:
    """For a release in which no handler was found."""
    program = analysis.program
    languages = Counter(
        _OTHER_LANGUAGES[ending]
        for path in program.paths
        if (ending := posixpath.splitext(path)[1]) in _OTHER_LANGUAGES and not program.front_end(path)
    )
    if languages:
        return f"it is written in {languages.most_common(1)[0][0]}, which is not analysed"
    if not program.code_paths:
        return "it holds no source code that can be analysed"
    if gaps := unread_code(analysis):
        return "no tool handler was found; " + "; ".join(gaps)
    return "no tool handler was found in its code; the server may lie in a dependency or a binary that it starts"


def _is_binary(program: Program, path: str) -> bool:
    if posixpath.splitext(path)[1] not in ("", ".exe", ".wasm", ".bin") or is_aside(path):
        return False
    return program.read_head(path, 4).startswith(_BINARY_STARTS)


def unread_code(analysis: Analysis) -> list[str]:
    """Code that the server can run and that was not read. Any of it could hold a flaw, or more tools."""
    program, machine = analysis.program, analysis.machine
    imported = {
        path: None
        for path in machine.imports.values()
        if path and path not in machine.modules and not analysis.dependencies.holds(path)
    }
    troubles = [
        f"{path}: {reason}"
        for path, reason in program.unread.items()
        if path in imported or (program.front_end(path) and not is_aside(path))
    ]
    troubles += [f"{path}: imported too deep to follow" for path in imported if path not in program.unread]
    troubles += [
        f"{importer} imports {specifier[:80]}, but {reason}"
        for importer, specifier in machine.imports
        if program.is_own(importer) and (front_end := program.front_end(importer))
        if (reason := front_end.unreadable(specifier, importer))
    ]
    troubles += [gap for gap in _in_loaded_files(analysis) if _UNMODELLED not in gap]
    if machine.steps >= machine.total_steps:
        troubles.insert(0, f"the budget of {machine.total_steps:,} steps ran out")
    return _first_of(troubles)


def unmodelled_syntax(analysis: Analysis) -> list[str]:
    """It passes on whatever its operands carry, so nothing is lost in it."""
    return _first_of([gap for gap in _in_loaded_files(analysis) if _UNMODELLED in gap])


def _in_loaded_files(analysis: Analysis) -> list[str]:
    loaded = (scope.file for path, scope in analysis.machine.modules.items() if path not in analysis.only_searched)
    files = (file for file in loaded if not analysis.dependencies.holds(file.path))
    return [f"{file.path}: {gap}" for file in files for gap in sorted(file.gaps)]


def _first_of(troubles: list[str]) -> list[str]:
    return troubles[:2] + ([f"{count(len(troubles) - 2, 'more problem')} in reading files"] if troubles[2:] else [])


def handled_tools(analysis: Analysis) -> frozenset[str] | None:
    """Those whose code was found. None where a dispatcher answers for all."""
    registry = analysis.registry
    if any(each.method == "tools/call" and _is_code(each.handler) for each in registry.dispatchers):
        return None
    tools = (each for each in registry.registrations if each.kind == "tool")
    return frozenset(each.name for each in tools if each.name and _is_code(each.handler))


def _is_code(handler: Value | None) -> bool:
    return bool(handler and any(isinstance(each, Closure | Native | Class | Record) for each in options_of(handler)))


def cut_short(analysis: Analysis) -> list[str]:
    return list(dict.fromkeys(entry.name or "" for entry in analysis.tracer.cut_short))
