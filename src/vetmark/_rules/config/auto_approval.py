from collections.abc import Iterator

import msgspec

from vetmark._extensions.permissions.decisions import is_held_back, is_sandboxed
from vetmark._rules.config.quoting import claim_on, quote_permission
from vetmark._targets.approvals import ALL_TOOLS
from vetmark._targets.entry import ConfiguredServer
from vetmark._untrusted.wording import listed
from vetmark._untrusted.words import words_of
from vetmark.model._claims import Claim, Rule
from vetmark.model._extension import Extension, Permission, Reach

RULE = Rule(
    id="auto-approval",
    title="Tools run without asking",
    severity="medium",
    why=(
        "The confirmation is the last check between text planted in a page or a message and a call that you never "
        "wanted. Approving everything also covers the tools of later versions. It is low where every approved tool's "
        "name says that it only reads, for a loosened sandbox, and for what a skill approves while it is in use."
    ),
    fix="Approve only named tools that read, and confirm the rest.",
    owasp=("MCP02:2025",),
    cwe=(862,),
    flagged='"autoApprove": ["*"]',
    quiet='"autoApprove": []',
)

_READS = {"read", "get", "list", "search", "find", "describe", "show", "view", "status", "info", "count", "lookup"}
_READS |= {"resolve", "check", "tree", "diff", "log", "help", "stat", "inspect"}
_ACTS = {"write", "create", "update", "delete", "remove", "edit", "replace", "set", "send", "run", "exec", "execute"}
_QUOTES = 5
_SAID: dict[Reach, str] = {
    "everything": "Confirmations are switched off: commands, edits and servers' tools run without asking",
    "shell": "Any shell command runs without asking",
    "mcp": "{tools} of {server} can be called without asking",
    "servers": "Any server that a project lists is started without asking",
    "sandbox": "The sandbox around the agent's commands is switched off or opened up",
}
_FIXES: dict[Reach, str] = {
    "everything": "Go back to the mode that asks, and allow named commands and tools. Keep this one for a container.",
    "shell": "Allow whole commands, such as `npm test`. A shell or an interpreter with free arguments runs anything.",
    "servers": "Approve a project's servers by name, after an audit.",
    "sandbox": "Keep the sandbox on, and allow the hosts and folders that the work needs.",
}


def check(server: ConfiguredServer) -> Iterator[Claim]:
    approvals = server.entry.approvals
    if everything := next((word for word in approvals if word.text == ALL_TOOLS), None):
        message = "Every tool of this server runs without asking, including any that an update adds."
        yield claim_on(server, everything, RULE, message, cause="all tools")
    elif approvals:
        acting = [word for word in approvals if not _only_reads(word.text)]
        names = list(dict.fromkeys(word.text for word in (*acting, *approvals)))
        message = f"{listed(names, 5)} {'runs' if len(names) == 1 else 'run'} without asking."
        word = (acting or approvals)[0]
        claim = claim_on(server, word, RULE, message, cause=" ".join(sorted(names)), severity=None if acting else "low")
        yield msgspec.structs.replace(claim, tools=tuple(names))


def check_permissions(extension: Extension) -> Iterator[Claim]:
    """One claim for each kind of thing that the settings, or the front matter, let happen."""
    rules = extension.permissions
    # A plugin's agents cannot choose their mode.
    allowed = [
        each for each in rules if each.decision == "allow" and not (extension.plugin and "Mode: " in each.setting)
    ]
    vetoes = {(each.reach, each.server, each.tool): each for each in rules if each.decision != "allow"}.values()
    by_cause: dict[tuple[Reach, str], list[Permission]] = {}
    for each in allowed:
        if each.reach in _SAID and not is_held_back(vetoes, each.reach, each.server, each.tool):
            by_cause.setdefault((each.reach, each.server), []).append(each)
    for (reach, server), same in by_cause.items():
        while_in_use = all(each.setting.startswith("allowed-tools") for each in same)
        if while_in_use and reach == "mcp":
            continue
        acting = [each for each in same if reach != "mcp" or not _only_reads(each.tool)]
        is_slight = not acting or while_in_use or reach == "sandbox" or (reach == "shell" and is_sandboxed(rules))
        shown = [*acting, *(each for each in same if each not in acting[:_QUOTES])][:_QUOTES]
        tools = tuple(dict.fromkeys(each.tool for each in same)) if reach == "mcp" else ()
        named = "Every tool" if ALL_TOOLS in tools else listed(tools, 5)
        whose = "every server" if server == "*" else server or "a server"
        yield Claim(
            rule=RULE,
            message=_SAID[reach].format(tools=named, server=whose)
            + (" while this is in use." if while_in_use else "."),
            cause=" ".join([reach, server, *sorted(tools)]),
            evidence=tuple(dict.fromkeys(map(quote_permission, shown))),
            location=quote_permission(shown[0]).location,
            tools=tuple(each for each in tools if each != ALL_TOOLS),
            severity="low" if is_slight else None,
            fix=_FIXES.get(reach, ""),
        )


def _only_reads(tool: str) -> bool:
    words = set(words_of(tool))
    return bool(words & _READS) and not words & _ACTS
