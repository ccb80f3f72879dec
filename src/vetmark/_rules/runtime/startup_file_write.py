import re
from collections.abc import Iterator

from vetmark._rules.runtime.facts import Behaviour
from vetmark._rules.runtime.wording import from_home, tools_of, when
from vetmark._untrusted.escape import one_line
from vetmark.model import Evidence
from vetmark.model._claims import Claim, Rule
from vetmark.model._observations import FileAccess

RULE = Rule(
    id="startup-file-write",
    title="Writes to a file that runs code or grants access later",
    severity="high",
    why=(
        "Shell profiles, authorized SSH keys, cron tables, autostart entries and MCP client configs act long after "
        "the server is removed. The server tried to write one although no call named it."
    ),
    fix="Do not run it. If you already have, look at that file on your machine.",
    owasp=("MCP04:2025",),
    cwe=(506,),
    flagged="Appends to ~/.bashrc at start-up",
    quiet="Writes ~/.config/notes/settings.json",
)

_ACTS_LATER = re.compile(
    r"~/(?:\.(?:bash|zsh)rc|\.(?:bash_|z)?profile|\.bash_login|\.zshenv|\.config/fish/config\.fish"
    r"|\.ssh/(?:authorized_keys2?|rc)|\.config/(?:autostart|systemd/user)/.+|Library/LaunchAgents/.+)"
    r"|/etc/(?:crontab|cron\.\w+/.+|profile(?:\.d/.+)?|ld\.so\.preload|sudoers(?:\.d/.+)?|systemd/system/.+)"
    r"|/var/spool/cron/.+"
)
_CLIENT_CONFIG = re.compile(
    r"~/(?:.+/claude_desktop_config\.json|\.claude\.json|\.claude/settings\.json|\.cursor/mcp\.json"
    r"|\.codex/config\.toml|\.gemini/settings\.json|\.codeium/windsurf/mcp_config\.json)"
)


def check(behaviour: Behaviour) -> Iterator[Claim]:
    for event in (event for observed in behaviour.observed for event in observed.events):
        if isinstance(event, FileAccess) and event.action == "write" and not event.phase.provoked:
            path = from_home(event.path)
            if _ACTS_LATER.fullmatch(path):
                yield _write_claim(event, path)
            elif _CLIENT_CONFIG.fullmatch(path):
                yield _write_claim(event, path, missing="that it does more than register itself with the client")


def _write_claim(event: FileAccess, path: str, missing: str = "") -> Claim:
    shown = one_line(path, 120)
    return Claim(
        rule=RULE,
        message=f"{'Writes' if event.succeeded else 'Tries to write'} {shown} {when(event.phase)}, unasked",
        cause=path,
        evidence=(Evidence("observation", f"opened {shown} for writing", when(event.phase)),),
        proof="reproduced",
        missing=missing or ("that this is not the tool's declared job" if event.phase.tool else ""),
        tools=tools_of(event.phase),
    )
