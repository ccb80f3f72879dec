"""What a traced flow lets a caller do, and which boundary it passes, in the terms that the judge takes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from vetmark._code.flows.children import INPUT, MODULE, TERMINAL, VARIABLES, WORKING_FOLDER
from vetmark._code.flows.records import Reach, TaintFlow, Verdict
from vetmark._code.flows.settings import Settings
from vetmark._code.flows.traits import is_leading_folder
from vetmark._code.flows.verdicts import open_quote
from vetmark._code.solver.knowledge import ABSOLUTE, CONFIGURED_LIST, CONTAINED, HARMLESS, MAY_BE, PROGRAM_FIXED
from vetmark._code.solver.values import AFTER_OWN, ENDED, HOLE, MANY, NORMALISED, RESETS
from vetmark._rules.dataflow.read_only import ReadOnlyModes
from vetmark._surface.judge import Boundary, Exposure
from vetmark._surface.purpose import Power, Statement
from vetmark.model import Severity, Surface
from vetmark.model._base import JsonObject
from vetmark.model._findings import rank

_POWERS: dict[str, Power] = {
    "shell": "command",
    "program": "command",
    "argument": "arguments",
    "code": "code",
    "template": "code",
    "deserialise": "code",
    "attribute": "attribute",
    "query": "query",
    "pipeline": "query",
    "file-read": "read",
    "file-list": "list",
    "request": "request",
    "request-path": "endpoint",
}
_SCHEME = re.compile(r"(?!file:)[a-z0-9]{2,20}:")
_SETS_THE_SCENE = re.compile(r"(?:&&|;|-c|\bshell|\bsudo|\bssh .*|\bexec .*|--|-[Cc]ommand|send-keys.*)\s*[\"']?$")
"""A fixed start such as `cd x &&`, `ssh host` or `sudo`, which still leaves the command to the caller."""
_BEFORE_A_CLAUSE = re.compile(r"\b(?:where|and|having|order by)\s*\(?$", re.I)
_AFTER_THE_HOST = re.compile(r"\w+://[^/]+/")
_CHANGES = re.compile(r"\s*(?:insert|update|delete|replace|merge|create|alter|drop|truncate|grant|revoke)\s", re.I)
_COMMAND_LISTS = ("first-word", "prefix", "allow-list")
_HOST_LISTS = ("url-prefix", "host-suffix", "off-by-default")
_FOLDER_TESTS = ("prefix-without-separator", "prefix-before-resolving", "off-by-default")
_READING = ("file-read", "file-list")
_UNCHECKED = Verdict("open")
_NO_FOLDER = ("", "%cwd/", "~/", "~")


class Exposed(NamedTuple):
    flow: TaintFlow
    exposure: Exposure


class Exposures:
    """Reads each flow beside the server's others, which show the boundaries that it has."""

    def __init__(self, surface: Surface, flows: Sequence[TaintFlow], settings: Settings) -> None:
        self._tools = {tool["name"]: tool for tool in surface.tools}
        self._settings = settings
        self._read_only = ReadOnlyModes(surface, flows, settings)
        files = [flow for flow in flows if flow.reach.use.startswith("file")]
        # Set-up also runs functions blind, so a place that a caller's path reaches says nothing of the operator.
        sites = {flow.reach.site for flow in files}
        self._opened = {call for site, call in settings.opened.items() if site not in sites}
        confined = [flow for flow in files if _is_kept_to_a_folder(flow) or flow.reach.call in self._opened]
        self._confining = {flow.entry for flow in confined}
        self._confines_reading = any(flow.reach.use in _READING for flow in confined)
        self._unchecked = _unchecked_commands(flows)
        self._joined = {flow.source for flow in files if flow.verdict.state != "safe" and _is_joined(flow.reach)}
        self._bare = {flow.source for flow in files if not (flow.reach.taint.before or flow.reach.taint.view)}
        self._documents = {
            flow.source for flow in files if flow.reach.use == "file-read" and "one-format" in flow.reach.traits
        }
        self._written = {
            flow.source for flow in files if flow.reach.use == "file-write" and "makes-folder" not in flow.reach.traits
        }
        self._made = {flow.source for flow in files if "makes-folder" in flow.reach.traits}
        changed = (flow for flow in files if flow.reach.use in ("file-write", "file-delete"))
        self._any_name = {f.source for f in changed if not (f.reach.forced or "makes-folder" in f.reach.traits)}
        self._asking = {f.source for f in flows if f.reach.use == "query" and not _CHANGES.match(f.reach.text)}
        self._one_program = {
            flow.source
            for flow in flows
            if flow.reach.use == "shell"
            and _follows_a_program(flow.reach)
            and any(check.kind == "prefix" for check in flow.reach.taint.known.checks)
        }
        """The program's name is put in front of a command that does not start with it."""
        self._programs: dict[object, list[TaintFlow]] = {}
        for flow in flows:
            if flow.reach.use == "program":
                self._programs.setdefault((flow.entry, flow.reach.site), []).append(flow)

    def _tool(self, flow: TaintFlow) -> JsonObject:
        return self._tools.get(flow.entry.name) or {"name": flow.entry.name or ""}

    def of(self, flow: TaintFlow) -> Exposed | None:
        """None where a guard holds, or the value cannot do there what the sink is known for."""
        reach = flow.reach
        if flow.verdict.state == "safe":
            return None
        exposure = Exposure(
            power=_POWERS.get(reach.use, "write"),
            tool=self._tool(flow),
            # The name of a header or of a route's parameter offers nothing, as a tool's may.
            parameter=reach.taint.origin.path[: 1 if flow.entry.kind == "request" else None],
            whole=not reach.taint.before.strip(HOLE + " \n"),
            boundary="screen" if flow.verdict.state == "open" and flow.verdict.weakness else "none",
            off_by_default=bool(reach.needs & self._settings.switches),
            # A client for another machine takes local paths too. A program that it starts there does not.
            remote="remote" in reach.traits and bool(reach.program or not reach.use.startswith("file")),
        )
        if exposure.power == "query":
            exposure = replace(exposure, changes=flow.source not in self._asking)
            return Exposed(*self._read_only.applied(flow, _query(reach, exposure)))
        if reach.dialect == TERMINAL and exposure.whole and not exposure.statement.offers("command", True):
            flow = replace(flow, verdict=Verdict("unsure", "terminal"))
        if reach.use.startswith("file") and not flow.parameter and _lists_no_path(exposure.tool):
            flow = replace(flow, verdict=Verdict("unsure", "which-parameter"))
        if reach.use == "shell" and flow.source in self._one_program:
            return Exposed(flow, replace(exposure, embedded=True))
        if reach.use == "shell" and flow.source in self._unchecked:
            # A test that only picks one of two ways to run the command limits nothing.
            exposure = replace(exposure, boundary="none")
        if reach.use == "argument":
            return self._argument(flow, exposure)
        if reach.dialect == WORKING_FOLDER and self._folder(flow, exposure) != "passed":
            return None
        if reach.use.startswith("file"):
            return None if _SCHEME.fullmatch(reach.taint.before) else Exposed(flow, self._file(flow, exposure))
        return Exposed(flow, _BY_USE[reach.use](flow, exposure))

    def _argument(self, flow: TaintFlow, exposure: Exposure) -> Exposed | None:
        reach = flow.reach
        if reach.programs is None:
            many = MANY in reach.taint.marks and reach.taint.view == "piece"
            harm: Severity = "high" if reach.danger else "medium" if many else "low"
            listed = exposure.boundary == "screen" and bool(reach.danger)
            if exposure.statement.names("arguments") and not listed:
                harm = "medium" if reach.danger else "low"
            return Exposed(flow, replace(exposure, at_most=harm, boundary="passed" if listed else exposure.boundary))
        known = [each.reach.taint.known for each in self._programs.get((flow.entry, reach.site), ())]
        atoms = reach.programs.union(*(each.holds for each in known))
        risky = min((atom.removeprefix(MAY_BE) for atom in atoms - {MAY_BE} if atom.startswith(MAY_BE)), default="")
        guards = [check.site for each in known for check in each.checks if PROGRAM_FIXED in check.gives]
        refuses_options = any(check.kind == "dash" for check in reach.taint.known.checks)
        is_listed = guards or refuses_options or atoms & {HARMLESS, PROGRAM_FIXED, MAY_BE}
        if not is_listed or (MAY_BE in atoms and not risky):
            return None
        verdict = Verdict(
            "open", "program-list", min(guards, key=lambda site: site.order, default=flow.verdict.sanitiser)
        )
        flow = TaintFlow(flow.entry, replace(reach, program=risky), verdict)
        harm = "high" if risky or refuses_options else "medium"
        return Exposed(flow, replace(exposure, boundary="passed", at_most=harm))

    def _file(self, flow: TaintFlow, exposure: Exposure) -> Exposure:
        reach, weakness = flow.reach, flow.verdict.weakness
        if weakness == "links":
            # Someone must have put a link there, which a tool that handles any file makes likely.
            said = exposure.statement
            if said.offers(exposure.power, True):
                return replace(exposure, boundary="passed")
            return replace(exposure, boundary="passed", at_most="medium" if said.promises(exposure.power) else "low")
        power, screened = exposure.power, exposure.boundary == "screen"
        boundary = self._folder(flow, exposure)
        forced = bool(reach.forced or {"one-format", "makes-folder"} & reach.traits)
        if boundary == "passed":
            forced = bool(reach.forced) and not screened
        saves_its_document = power == "write" and ("opens-in-place" in reach.traits or flow.source in self._documents)
        if saves_its_document:
            power, forced = "read", forced or boundary != "passed"
        harm: Severity = "high"
        if weakness == "result-ignored" and flow.source not in self._joined:
            # Code also asks whether a path is in a folder in order to show it, or to pick a way to open it.
            harm = "medium"
        in_chosen_folder = is_leading_folder(reach.taint) or ("/" in reach.text[1:] and not reach.taint.before)
        typed = reach.forced == "ending" or "by-ending" in reach.traits
        free = boundary in ("none", "screen") or (boundary != "passed" and exposure.statement.invites_any_path)
        opens_its_kind = typed and power == "read" and "one-format" in reach.traits and boundary != "passed"
        as_it_says = opens_its_kind or (typed and free and exposure.statement.asks_for_a_path)
        its_own = flow.source not in self._any_name and _is_named_by_the_server(reach, exposure)
        if as_it_says or ((its_own or "makes-folder" in reach.traits) and boundary != "passed"):
            harm = "low"
        elif "makes-folder" in reach.traits and flow.source in self._written:
            # What is then written there decides.
            harm = "medium"
        elif power == "write" and boundary == "none" and "one-format" in reach.traits:
            # A picture or a document, saved where the tool says that it will be, overwrites little else.
            harm = "low" if reach.forced or exposure.statement.invites_any_path else harm
        if (
            power == "list" or (power == "read" and in_chosen_folder and reach.forced)
        ) and reach.call not in self._opened:
            leaves = _is_joined(reach) and "glob" not in reach.call
            harm = "medium" if leaves or (screened and weakness != "off-by-default") else "low"
        if _needs_a_folder_of_that_name(reach) and flow.source not in self._made and not reach.program:
            harm = "low" if forced else min(harm, "medium", key=rank)
        is_sound = any(check.optional and CONTAINED in check.gives for check in reach.taint.known.checks)
        if is_sound and weakness == "off-by-default" and flow.source not in self._joined:
            boundary, forced = (
                "optional",
                forced or typed or ("one-format" in reach.traits and exposure.power == "read"),
            )
        return replace(exposure, power=power, boundary=boundary, forced_type=forced, at_most=harm)

    def _folder(self, flow: TaintFlow, exposure: Exposure) -> Boundary:
        """Whether the path was meant to stay in a folder."""
        reach, weakness, said = flow.reach, flow.verdict.weakness, exposure.statement
        known = reach.taint.known
        tested = any(CONTAINED in check.gives for check in known.checks)
        # A test for `..` confines a relative path. Where absolute ones are asked for, it is only tidy.
        tidy = ABSOLUTE in known.holds or said.invites_any_path or (reach.forced == "ending" and not tested)
        if weakness == "result-ignored" and said.asks_for_a_folder and flow.source not in self._joined:
            # Code that walks the folder that it was given asks where each file lies, and refuses none.
            tested, tidy = False, True
        if reach.call in self._opened or (tested and not (tidy and weakness == "result-ignored")):
            return "passed"
        if flow.source in self._joined:
            takes_absolute = any(ABSOLUTE in check.gives for check in known.checks)
            # In a tool that offers any file, or any of one kind, such a folder is only where relative paths start.
            reads_its_kind = exposure.power == "read" and "one-format" in reach.traits
            if weakness or not (takes_absolute and (reads_its_kind or said.offers(exposure.power, True))):
                # A server that means to take a path from outside may read it, and may write it if it says so.
                is_meant = takes_absolute or flow.source in self._bare or said.invites_any_path
                is_open = said.asks_for_a_location and (exposure.power == "read" or said.discloses_its_reach)
                return "elsewhere" if is_meant and is_open and not weakness else "passed"
        if exposure.boundary == "screen":
            return "passed" if weakness in _FOLDER_TESTS or not (tidy or weakness == "denied-folder") else "screen"
        if flow.entry in self._confining:
            return "uneven"
        # A server that limits only where it writes has said nothing of what it reads.
        return "elsewhere" if self._confines_reading or (self._confining and reach.use not in _READING) else "none"


def _unchecked_commands(flows: Sequence[TaintFlow]) -> set[object]:
    """The values that reach a shell with no test, or on both sides of one."""
    commands = [flow for flow in flows if flow.reach.use == "shell"]
    outcomes = Counter(
        (source, sanitiser)
        for source, sanitiser, _ in {(f.source, f.verdict.sanitiser, f.verdict.weakness) for f in commands}
    )
    return {
        flow.source
        for flow in commands
        if flow.verdict == _UNCHECKED or (flow.verdict.sanitiser and outcomes[flow.source, flow.verdict.sanitiser] > 1)
    }


def _lists_no_path(tool: JsonObject) -> bool:
    schema = tool.get("inputSchema")
    listed = schema.get("properties") if isinstance(schema, dict) else None
    return isinstance(listed, dict) and not any(Statement(tool, (name,)).is_named_for_a_path for name in listed)


def _needs_a_folder_of_that_name(reach: Reach) -> bool:
    """`upload_../../x` leads out only where `..` is resolved as text, as on Windows, or that folder is made."""
    taint = reach.taint
    return taint.before.endswith(("_", "-", " ")) and not {NORMALISED, RESETS} & taint.marks


def _is_joined(reach: Reach) -> bool:
    """To a folder of the server's."""
    before = reach.taint.before
    return before not in _NO_FOLDER and AFTER_OWN not in reach.taint.marks and not _SCHEME.fullmatch(before)


def _is_named_by_the_server(reach: Reach, exposure: Exposure) -> bool:
    """A file of the server's own, in the folder or beside the file that the tool asks for."""
    is_spelled = ENDED in reach.taint.marks or bool(reach.text.rpartition("/")[2].strip(HOLE))
    is_its_own = is_spelled or (exposure.statement.asks_for_a_folder and not exposure.statement.saves_others_files)
    return bool(reach.forced) and is_its_own and not _is_joined(reach) and exposure.statement.asks_for_a_path


def _is_kept_to_a_folder(flow: TaintFlow) -> bool:
    return CONTAINED in flow.reach.taint.known.holds or flow.verdict.weakness.startswith("prefix-")


def _follows_a_program(reach: Reach) -> bool:
    return bool(reach.taint.before.strip(HOLE + " \"'")) and not _SETS_THE_SCENE.search(reach.taint.before[-200:])


def _shell(flow: TaintFlow, exposure: Exposure) -> Exposure:
    before, embedded = flow.reach.taint.before, _follows_a_program(flow.reach)
    # A command that is meant for a container or a device is read by this machine's shell first.
    embedded |= bool(before) and flow.reach.traits & {"delegates", "remote"} == {"delegates"}
    checks = flow.reach.taint.known.checks
    listed = exposure.boundary == "screen" and (
        flow.verdict.weakness in _COMMAND_LISTS or any(CONFIGURED_LIST in check.gives for check in checks)
    )
    if flow.verdict.weakness == "unknown-check":
        listed = any(check.kind == "unknown" and check.passed for check in checks)
    # Where the start is not known, the value may be an operand as well as the command.
    whole = not before.strip(" \"'") and not flow.reach.text.removesuffix("2>&1").strip(HOLE + " \"'\n")
    is_sound = flow.verdict.weakness == "off-by-default" and not flow.verdict.let_through
    boundary = "optional" if is_sound else "passed" if listed else exposure.boundary
    return replace(exposure, embedded=embedded, whole=whole, boundary=boundary)


def _program(flow: TaintFlow, exposure: Exposure) -> Exposure:
    """A program with arguments of the server's choosing does little."""
    offered = exposure.statement.offers("command", True)
    if exposure.statement.asks_for_a_folder and "/" in flow.reach.text and not flow.reach.text.endswith(HOLE):
        # A project's own interpreter or build script, which the caller would first have to put there.
        return replace(exposure, boundary="none", at_most="low")
    return replace(exposure, boundary="none", at_most="high" if offered or MANY in flow.reach.taint.marks else "medium")


def _code(flow: TaintFlow, exposure: Exposure) -> Exposure:
    reach = flow.reach
    if reach.dialect.startswith("browser"):
        return replace(exposure, at_most="low")
    if reach.dialect == VARIABLES:
        return replace(exposure, power="command", at_most="medium")
    # What is put in quotes in a script was meant as data, unless it is the script that a wrapper hands on.
    quoted = bool(open_quote(reach.taint.before, "\"'")) and not exposure.statement.offers("code", False)
    loads_a_file = reach.dialect == MODULE and not ("runs-anything" in reach.traits and not reach.taint.before)
    return replace(exposure, embedded=quoted, at_most="medium" if loads_a_file or reach.dialect == INPUT else "high")


def _query(reach: Reach, exposure: Exposure) -> Exposure:
    quoted = reach.taint.before[-2:].rstrip("%")[-1:] in ("'", '"', "`")
    whole = not reach.taint.before.strip() and not reach.text.strip(HOLE + " ;\n")
    if "cannot-write" in reach.traits:
        return replace(exposure, embedded=quoted, whole=whole, at_most="medium")
    if _BEFORE_A_CLAUSE.search(reach.taint.before[-20:]) and exposure.statement.offers("query", False):
        # The tool offers one clause, with which a caller reads any other table too.
        return replace(exposure, embedded=True, whole=False, at_most="medium")
    return replace(exposure, embedded=quoted, whole=whole)


def _attribute(flow: TaintFlow, exposure: Exposure) -> Exposure:
    reach = flow.reach
    harm: Severity = "high" if "runs-anything" in reach.traits or reach.sends_credential else "low"
    return replace(exposure, at_most=harm)


def _request(flow: TaintFlow, exposure: Exposure) -> Exposure:
    listed = exposure.boundary == "screen" and flow.verdict.weakness in _HOST_LISTS
    boundary = "passed" if listed else exposure.boundary
    return replace(exposure, boundary=boundary, sends_credential=flow.reach.sends_credential)


def _endpoint(flow: TaintFlow, exposure: Exposure) -> Exposure:
    # A service that takes a whole address after its own, as a reader or a proxy does, has no other endpoints there.
    relays = exposure.statement.is_an_address and _AFTER_THE_HOST.fullmatch(flow.reach.taint.before)
    return replace(exposure, at_most="low" if relays else "medium", whole=False)


def _never_offered(flow: TaintFlow, exposure: Exposure) -> Exposure:
    boundary = "passed" if flow.reach.use == "extract" else exposure.boundary
    return replace(exposure, embedded=True, boundary=boundary, forced_type=ENDED in flow.reach.taint.marks)


_BY_USE = {
    "shell": _shell,
    "program": _program,
    "code": _code,
    "template": _code,
    "attribute": _attribute,
    "request": _request,
    "request-path": _endpoint,
    "deserialise": _never_offered,
    "extract": _never_offered,
}
