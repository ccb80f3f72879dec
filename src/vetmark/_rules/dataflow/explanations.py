"""The words of a data-flow finding."""

from vetmark._code.flows.records import Flow

_REACHES = {
    "shell": "becomes part of a shell command",
    "program": "names the program that is started",
    "argument": "is passed to {program}, which reads it as an option if it starts with a dash",
    "code": "is evaluated as {dialect}",
    "template": "is compiled as a template, which can run code",
    "query": "is formatted into a {dialect}query",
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
    "host-text": "the host is tested as text and never resolved, so a name for a private address passes",
    "host-suffix": "the host's ending is tested with no dot, so another domain with that ending passes",
    "url-prefix": "the URL's start is tested with no slash after the host, so a longer host passes",
    "url-text": "a host's name is looked for anywhere in the URL, which says nothing of where the request goes",
    "transaction": "the driver runs several statements at once, so `COMMIT;` ends the read-only transaction",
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
    "guessed-call": "the type of an object whose method was matched by name alone",
    "unmodelled-call": "what a library function on the way does to the value",
}


def at_sink(flow: Flow) -> str:
    reach = flow.reach
    dialect = reach.dialect or "code" if reach.use != "query" else reach.dialect + " " if reach.dialect else ""
    return _REACHES[reach.use].format(program=reach.program or "a program", dialect=dialect)


def why_guard_fails(flow: Flow) -> str:
    verdict = flow.verdict
    reason = _WEAKNESSES.get(verdict.weakness, "") if verdict.state == "open" else ""
    if reason and verdict.let_through:
        shown = " ".join(
            "newline" if each == "\n" else "space" if each == " " else each for each in verdict.let_through
        )
        return f"{reason} (it lets through {shown})"
    return reason


def doubt(flow: Flow) -> str:
    if flow.verdict.state != "unsure":
        return ""
    guard = flow.verdict.guard
    return _DOUBTS[flow.verdict.weakness].format(place=f"{guard.file.path}:{guard.line}" if guard else "")


def message(flow: Flow) -> str:
    subject = f"`{flow.parameter}`" if flow.parameter else "An argument"
    if flow.entry.kind != "tool":
        subject += f" of the {flow.entry.kind} {flow.entry.name}" if flow.entry.name else f" of a {flow.entry.kind}"
    sentence = f"{subject} {at_sink(flow)}"
    if flow.reach.use == "argument" and flow.reach.danger:
        sentence += f": {flow.reach.danger}"
    if flow.reach.sends_credential:
        sentence += ", which carries the server's credential"
    weakness = why_guard_fails(flow)
    return f"{sentence}. {weakness[0].upper()}{weakness[1:]}." if weakness else sentence + "."


def fix(flow: Flow) -> str:
    """Where the rule's own advice does not fit."""
    if flow.reach.use == "request-path":
        return "Encode each path segment (encodeURIComponent, or quote with safe='')."
    if flow.reach.stacks and flow.verdict.weakness in ("transaction", "prefix", "first-word"):
        return "Send the text as one prepared statement, and connect as a user who can only read."
    if flow.reach.use == "extract":
        return "Pass filter='data', or check that each member resolves inside the destination."
    return "Choose the program from a fixed list." if flow.reach.use == "program" else ""
