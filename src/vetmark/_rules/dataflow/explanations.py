"""The words of a data-flow finding."""

from vetmark._code.flows.children import INPUT, MODULE, VARIABLES, WORKING_FOLDER
from vetmark._code.flows.records import TaintFlow
from vetmark._surface.judge import Reason
from vetmark.model import Severity

_REACHES = {
    "shell": "becomes part of a shell command",
    "program": "names the program or script that is started",
    "argument": "is passed to {program}, which reads it as an option if it starts with a dash",
    "code": "is evaluated as {dialect}",
    "template": "is compiled as a template, which can run code",
    "query": "is formatted into a {dialect}query",
    "pipeline": "chooses the stages of an aggregation, of which `$out` and `$merge` write",
    "attribute": "chooses an attribute of a library's object",
    "file-read": "chooses the file that is read",
    "file-write": "chooses the file that is written",
    "file-delete": "chooses the file that is deleted",
    "file-list": "chooses the folder that is opened",
    "extract": "chooses an archive that is unpacked with no check of its members' paths",
    "request": "chooses the host of a request",
    "request-path": "goes unencoded into the path of an authenticated request, so `../` reaches other endpoints",
    "deserialise": "reaches a deserialiser that can run code",
}
_WEAKNESSES = {
    "prefix-without-separator": "the prefix test has no separator, so a sibling such as /data-old passes for /data",
    "prefix-before-resolving": "the prefix is tested before `..` is resolved",
    "links": "the path is confined as text, but a symbolic link inside the folder still leads out",
    "redirects": "the address is checked once, but redirects are followed unchecked",
    "failed-lookup": "the request goes ahead when the look-up fails, which the host's owner can arrange",
    "denied-folder": "only some folders are refused",
    "host-text": "the host is tested as text and never resolved, so a name for a private address passes",
    "host-suffix": "the host's ending is tested with no dot, so another domain with that ending passes",
    "url-prefix": "the URL's start is tested with no slash after the host, so a longer host passes",
    "url-text": "a host's name is looked for anywhere in the URL, which says nothing of where the request goes",
    "transaction": "the driver runs several statements at once, so `COMMIT;` ends the read-only transaction",
    "word-list": "read-only use rests on a search of the text, which cannot know every statement that writes",
    "writes": "nothing here keeps it to reading, though the server is meant only to read",
    "program-list": "the list of programs does not limit their options, with which many run other commands",
    "deny-list": "the deny-list is not complete",
    "allow-list": "the pattern admits too much",
    "replace": "the replacement does not neutralise everything",
    "replace-first": "only the first match is replaced",
    "first-word": "only the first word is checked",
    "prefix": "only the start of the text is checked",
    "off-by-default": "the check is off unless the operator turns it on",
    "result-ignored": "the value goes on to the sink when the check fails",
}
_DOUBTS = {
    "some-paths": "a path that skips the check at {place}, which holds wherever it runs",
    "unknown-check": "a value that passes the check at {place}, which could not be judged",
    "stored-name": "a harmful name that the look-up at {place} finds",
    "writing-select": "a statement that passes the test at {place} and still writes",
    "stage-list": "a way past the server's list of the stages that write",
    "quotes": "that the value, which is escaped for quotes, stands outside them",
    "windows": "that it gets past the quoting for Windows, or reaches a shell without it",
    "which-parameter": "which parameter this is, as the tool lists none that is a path",
    "terminal": "that a shell reads what is typed there",
    "guessed-call": "the type of an object whose method was matched by name alone",
    "unmodelled-call": "what a library function on the way does to the value",
}
_REASONS: dict[Reason, str] = {
    "offered": "The tool says that it does this.",
    "promise": "The server says that this is restricted.",
    "elsewhere": "The server keeps to a folder elsewhere, but not here.",
    "asked": "The tool asks for a path, and keeps it to no folder.",
    "web": "That includes loopback and the private network.",
    "beside": "The server offers as much openly.",
    "mode": "That takes a mode which is off by default.",
}


def at_sink(flow: TaintFlow) -> str:
    reach = flow.reach
    is_whole = not (reach.taint.before + reach.text).strip("\0 ;\n")
    if reach.use == "query" and is_whole:
        return f"is run as a {reach.dialect + ' ' if reach.dialect else ''}query"
    if reach.use == "shell" and reach.program and "remote" in reach.traits:
        return f"becomes part of a command that {reach.program} hands to the other machine's shell"
    if reach.use == "shell" and is_whole:
        return "is run as a shell command"
    if reach.dialect == VARIABLES:
        return "chooses a started program's environment variables, some of which load code"
    if reach.dialect == WORKING_FOLDER:
        return "chooses the folder that a program runs in"
    if reach.dialect == MODULE:
        return "chooses the module that is loaded and run"
    if reach.dialect == INPUT:
        return "goes into a line of a program's input, where a line break starts another"
    if reach.use == "file-write" and "opens-in-place" in reach.traits:
        return "chooses the file that is opened, or made if it is missing"
    if "makes-folder" in reach.traits:
        return "chooses the folder that is made"
    dialect = reach.dialect or "code" if reach.use != "query" else reach.dialect + " " if reach.dialect else ""
    return _REACHES[reach.use].format(program=reach.program or "a program", dialect=dialect)


def why_sanitiser_fails(flow: TaintFlow) -> str:
    verdict = flow.verdict
    reason = _WEAKNESSES.get(verdict.weakness, "") if verdict.state == "open" else ""
    if flow.reach.use == "deserialise" or flow.reach.dialect == VARIABLES:
        return ""
    if reason and verdict.let_through:
        shown = " ".join(
            "newline" if each == "\n" else "space" if each == " " else each for each in verdict.let_through
        )
        return f"{reason} (it lets through {shown})"
    return reason


def doubt(flow: TaintFlow) -> str:
    if flow.verdict.state != "unsure":
        return ""
    sanitiser = flow.verdict.sanitiser
    return _DOUBTS[flow.verdict.weakness].format(place=f"{sanitiser.file.path}:{sanitiser.line}" if sanitiser else "")


def message(flow: TaintFlow, reason: Reason) -> str:
    subject = f"`{'.'.join(flow.reach.taint.origin.path[:2])}`" if flow.parameter else "An argument"
    if flow.entry.kind != "tool":
        subject += f" of the {flow.entry.kind} {flow.entry.name}" if flow.entry.name else f" of a {flow.entry.kind}"
    sentence = f"{subject} {at_sink(flow)}"
    if flow.reach.use == "argument" and flow.reach.danger:
        sentence += f": {flow.reach.danger}"
    if flow.reach.sends_credential:
        held = flow.reach.use == "attribute"
        sentence += ", which holds the server's credential" if held else ", which carries the server's credential"
    weakness = why_sanitiser_fails(flow) if reason != "offered" else ""
    explained = f"{weakness[0].upper()}{weakness[1:]}." if weakness else _REASONS.get(reason, "")
    return f"{sentence}. {explained}".rstrip()


def fix(flow: TaintFlow, severity: Severity) -> str:
    """Where the rule's own advice does not fit."""
    if severity == "info":
        return (
            "None is needed. Decide whether a model should have this power, and have the client ask before each call."
        )
    if flow.reach.dialect == VARIABLES:
        return "Pass on only the variables of a fixed list."
    if flow.reach.use == "attribute":
        return "Look the name up in a fixed table of what may be used."
    if flow.reach.use == "pipeline":
        return "Refuse `$out` and `$merge` stages, and connect as a user who can only read."
    if flow.verdict.weakness in ("word-list", "writes"):
        return "Have the database enforce it: connect as a user who can only read."
    if flow.verdict.weakness == "program-list":
        return "Allow listed options for each listed program, and refuse all others."
    if flow.reach.use == "request-path":
        return "Encode each path segment (encodeURIComponent, or quote with safe='')."
    if flow.reach.stacks and flow.verdict.weakness in ("transaction", "prefix", "first-word"):
        return "Send the text as one prepared statement, and connect as a user who can only read."
    if flow.reach.use == "extract":
        return "Pass filter='data', or check that each member resolves inside the destination."
    return "Choose the program from a fixed list." if flow.reach.use == "program" else ""
