"""Signs that a list from source lacks tools. Each is a count that the server's own files contradict."""

import json
import posixpath
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator

from vetmark._code.analysis import Analysis
from vetmark._code.program import is_aside
from vetmark._code.registration.entry_points import is_vendored, loadable
from vetmark._code.registration.libraries import ADDED_TO_THE_SERVER, GIVEN_THE_SERVER, HOLDS_THE_SERVER
from vetmark._code.schemas.annotations import unwrapped
from vetmark._code.source_file import Site, pattern
from vetmark._untrusted.json_values import as_list, as_object, string
from vetmark._untrusted.wording import count, listed
from vetmark.model import Surface

_REGISTERS = {
    "python": r"\.(add_tool|tool)[(\n]",
    "javascript": r"\.(tool|registerTool|addTool)\(",
}
_HEADING = re.compile(r"(#+) +(.*)")
_LEADING_NAME = re.compile(r"[\s|#*+\d.-]*(?:<\w+>)*[`*]*([a-z][a-z0-9]*(?:[_-][a-z0-9]+|[A-Z][a-z0-9]*)+)\b")
_FEW = 3
"""READMEs fall behind, and dispatchers keep former names, so a few names, or a small share, say nothing."""
_SHARE = 0.2
_LONGEST_RECEIVER = 60


def missing_tools(analysis: Analysis, surface: Surface, readme: str) -> list[str]:
    registry, names = analysis.registry, {tool["name"] for tool in surface.tools}
    signs = list(dict.fromkeys(registry.gaps))
    if unnamed := {each.site for each in registry.registrations if each.kind == "tool" and not each.name}:
        signs.append(f"{_places(unnamed)} may register more tools")
    if unreached := set(_unreached(analysis)):
        signs.append(f"{_places(unreached)} would register tools, but could not be followed")
    elif len(unreached := set(_helper_calls_unreached(analysis))) >= max(_FEW, _SHARE * (len(names) + len(unreached))):
        signs.append(f"{_places(unreached)} call what registers its other tools, but could not be followed")
    elif left := _modules_not_loaded(analysis):
        signs.append(
            f"it imports by computed names, and {count(len(left), 'file')} among its tools ({left[0]}) may add more"
        )
    for (language, package), sign in registry.libraries.items():
        cause = analysis.program.unopened.get(package)
        if not analysis.program.opened.get((language, package)) and (
            cause or sign in (GIVEN_THE_SERVER, ADDED_TO_THE_SERVER, HOLDS_THE_SERVER)
        ):
            signs.append(f"{package} {sign}, and its code was not read" + (f" ({cause})" if cause else ""))
    entries = (*surface.tools, *surface.prompts, *surface.resources, *surface.resource_templates)
    known = {_folded(each["name"]) for each in entries}
    for where, named in (
        ("its manifest names", _in_manifest(analysis)),
        ("its README names", _in_readme(analysis, surface, readme)),
        ("its code answers to", [name for name, _ in analysis.tracer.dispatched]),
    ):
        absent = [name for name in dict.fromkeys(named) if not _is_among(_folded(name), known)]
        if len(absent) >= max(_FEW, _SHARE * (len(names) + len(absent))):
            signs.append(f"{where} {count(len(absent), 'tool')} besides the {len(names)} found: {listed(absent, 2)}")
            break
    return signs


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower() or name


def _is_among(name: str, known: set[str]) -> bool:
    """A server may add a prefix or a suffix to the names that its files give."""
    return name in known or any(name in each or name.endswith(each) for each in known)


def _places(sites: set[Site]) -> str:
    first = min(sites, key=lambda site: site.order)
    return f"{count(len(sites), 'place')} ({first.file.path}:{first.line})"


def _unreached(analysis: Analysis) -> Iterator[Site]:
    """Calls that register, in files that run, which set-up never came to."""
    program, machine = analysis.program, analysis.machine
    reached = {(site.file, site.start) for site in analysis.discovery.calls}
    # A server may put a function of its own in the place of the SDK's.
    for caller in (each.caller for each in analysis.registry.registrations):
        while caller:
            reached.add((caller.site.file, caller.site.start))
            caller = caller.outer

    def is_own(path: str) -> bool:
        return program.is_own(path) and not is_vendored(path)

    # Where the program has a function of that name, a call may have gone there.
    own = {closure.node.name.encode() for closure in machine.closures.values() if not is_vendored(closure.file.path)}
    for file in (scope.file for scope in machine.modules.values() if scope.file.language in _REGISTERS):
        for match in pattern(_REGISTERS[file.language]).finditer(file.data) if is_own(file.path) else ():
            start, end = match.span(1)
            node = None if match[1] in own else program.tree(file).root_node.descendant_for_byte_range(start, end)
            member = node.parent if node and node.type.endswith("identifier") else None
            is_called = member and member.parent and member.parent.type.startswith(("call", "decorator"))
            if member and is_called and reached.isdisjoint((file, member.start_byte - sign) for sign in (0, 1)):
                yield Site(file, start, end)


def _helper_calls_unreached(analysis: Analysis) -> Iterator[Site]:
    markers = analysis.discovery.markers
    for file in (scope.file for scope in analysis.machine.modules.values()):
        calls = markers.helper_calls(file)
        used = [site for name in {name for name, _ in calls} for site in markers.uses[name] if site.file is file]
        starts = sorted(site.start for site in used)
        for name, offset in calls:
            # A call's site starts with its receiver, a little before the name.
            if bisect_right(starts, offset) == bisect_left(starts, offset - _LONGEST_RECEIVER):
                node = analysis.program.tree(file).root_node.descendant_for_byte_range(offset, offset + len(name))
                if node and node.type.endswith("identifier"):
                    yield Site(file, offset, offset + len(name))


def _modules_not_loaded(analysis: Analysis) -> list[str]:
    """In a folder of several files of tools, those that only a computed import could load and that none was seen to."""
    loaded, program = analysis.machine.modules, analysis.program
    handlers = (unwrapped(each.handler) for each in analysis.registry.registrations if each.handler)
    holding = Counter(map(posixpath.dirname, {each.file.path for each in handlers if each}))
    left = [
        path for path in sorted(analysis.discovery.reach) if path not in loaded and holding[posixpath.dirname(path)] > 1
    ]
    if len(left) < max(_FEW, _SHARE * (holding.total() + len(left))):
        return []
    named = loadable(program, loaded)
    return [path for path in left if path not in named]


def _in_manifest(analysis: Analysis) -> list[str]:
    try:
        tools = as_list(as_object(json.loads(analysis.program.read_text("manifest.json"))).get("tools"))
    except (ValueError, RecursionError):
        return []
    return [name for tool in tools if (name := string(as_object(tool).get("name")))]


def _in_readme(analysis: Analysis, surface: Surface, readme: str) -> list[str]:
    """Names that open a row, an item or a heading in a section on tools, and that the code has too."""
    named: list[tuple[str, str]] = []
    level, in_code = 0, False
    for line in readme.splitlines():
        in_code ^= line.lstrip().startswith("```")
        if in_code:
            continue
        if (heading := _HEADING.match(line)) and (not level or len(heading[1]) <= level):
            level = len(heading[1]) if len(heading[1]) > 1 and re.search(r"(?i)\btools\b", heading[2]) else 0
        elif level and line[:1] in "|#*+-" and (name := _LEADING_NAME.match(line[:300])):
            named.append((line[0], name[1]))
    names = {tool["name"] for tool in surface.tools}
    # Where headings or rows name the tools, the items under them are something else, such as a reply's fields.
    styles = {style for style, name in named if name in names}
    named = [each for each in named if each[0] in styles or not styles]
    # A name that the tools' own text has is a parameter or one of its values.
    said = set(re.findall(r'"([\w-]+)"', json.dumps(surface.tools)))
    absent = {name for _, name in named if name not in names and name not in said}
    if len(absent) < _FEW:
        return []
    spelled = pattern(r"""(?:["'`]|def )([\w-]+)["'`(]""")
    files = filter(None, (analysis.program.file(path) for path in analysis.program.code_paths if not is_aside(path)))
    in_files = {word.decode() for file in files for word in spelled.findall(file.data)}
    return [name for _, name in named if name in absent and name in in_files]
