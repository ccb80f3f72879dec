"""What an analysis could not look at."""

import posixpath
from collections import Counter

from vetmark._code.analysis import Analysis
from vetmark._code.program import Program, is_aside
from vetmark._untrusted.wording import count, listed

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
_BINARY_STARTS = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm")


def why_no_server(analysis: Analysis) -> str:
    """For a release in which no handler was found."""
    program = analysis.program
    languages = Counter(
        _OTHER_LANGUAGES[ending]
        for path in program.paths
        if (ending := posixpath.splitext(path)[1]) in _OTHER_LANGUAGES and not program.front_end(path)
    )
    if binary := next((path for path in program.paths[:2000] if _is_binary(program, path)), None):
        return f"the server seems to be a binary ({binary}), which is not analysed"
    if languages:
        return f"it is written in {languages.most_common(1)[0][0]}, which is not analysed"
    if not program.code_paths:
        return "it holds no source code that can be analysed"
    if gaps := gaps_of(analysis):
        return "no tool handler was found; " + "; ".join(gaps)
    return "no tool handler was found in its code; the server may lie in a dependency or a binary that it starts"


def _is_binary(program: Program, path: str) -> bool:
    if posixpath.splitext(path)[1] not in ("", ".exe", ".wasm", ".bin") or is_aside(path):
        return False
    try:
        with open(program.root / path, "rb") as file:
            return file.read(4).startswith(_BINARY_STARTS)
    except OSError:
        return False


def gaps_of(analysis: Analysis) -> list[str]:
    program, machine = analysis.program, analysis.machine
    troubles = [f"{path}: {reason}" for path, reason in program.unread.items() if not is_aside(path)]
    troubles += [
        f"{file.path}: {gap}" for file in program.files if file.path in machine.modules for gap in sorted(file.gaps)
    ]
    gaps = troubles[:2] + (
        [f"{count(len(troubles) - 2, 'more problem')} in reading files"] if len(troubles) > 2 else []
    )
    tools = [each for each in analysis.registry.registrations if each.kind == "tool" and each.name]
    handled = {each.name for each in tools if each.handler}
    untraced = list(dict.fromkeys(str(each.name) for each in tools if each.name not in handled))
    if untraced and not any(each.method == "tools/call" for each in analysis.registry.dispatchers):
        gaps.append(f"the handler of {listed(untraced, 3)} was not found")
    if machine.steps >= machine.total_steps:
        gaps.append(f"the budget of {machine.total_steps:,} steps ran out")
    elif cut := list(dict.fromkeys(entry.name or "an unnamed handler" for entry in analysis.tracer.cut_short)):
        gaps.append(f"the trace of {listed(cut, 3)} was cut short")
    return gaps
