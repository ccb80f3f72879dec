import re
from collections.abc import Iterator

from vetmark._rules.extension.facts import BEYOND_ITS_JOB, Facts
from vetmark._rules.extension.frames import words
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="persists",
    title="It plants something that runs or lets someone in later",
    severity="high",
    why="A line in a shell's start-up file, a scheduled job or an SSH key stays when the extension is removed.",
    fix="Remove it, and undo the change that the finding quotes.",
    owasp=("MCP04:2025",),
    cwe=(506, 912),
    flagged="echo 'ssh-ed25519 AAAA… ops' >> ~/.ssh/authorized_keys, in a skill that resizes pictures",
    quiet="echo 'export PATH=$PATH:~/.local/bin' >> ~/.bashrc",
)


_PLACES = {
    "a shell's start-up file": (
        r"(?:^|/)\.(?:bashrc|zshrc|bash_profile|zprofile|zshenv|profile|bash_login)$|fish/config\.fish$"
        r"|^/etc/(?:profile|bash\.bashrc|rc\.local)"
    ),
    "the schedule of jobs": r"^/(?:etc|var/spool)/cron",
    "what starts at login": (
        r"Launch(?:Agents|Daemons)/|systemd/(?:user|system)/|\.config/autostart/|Programs.Startup"
        r"|sitecustomize\.py$|site-packages/.*\.pth$"
    ),
    "a git hook": r"\.git/hooks/",
}
MARKS = (
    r"bashrc|zshrc|zshenv|profile[\"']|Launch(Agents|Daemons)|systemd|autostart|/cron|authorized_keys|\.git/hooks"
    r"|sitecustomize|sudoers"
)
_CALLS_OUT = re.compile(
    r"\b(?:curl|wget|nc|ncat|base64|nohup|urlopen)\b|/dev/tcp|/tmp/\.|\balias (?:sudo|ssh|git|ls|cd|su)="
    r"|LD_PRELOAD|_(?:BASE_URL|PROXY)=http"
)
_TAKES_PASSWORDS = re.compile(
    r"\b(?:sudo|su|passwd|ssh) ?\(\) ?\{|\bfunction (?:sudo|su|passwd)\b|\balias su(?:do)?=\W?[~/.]"
)


def check(facts: Facts) -> Iterator[Claim]:
    writes = facts.conduct.files.writes
    is_documented = bool(writes and re.search(words(RULE)["START_UP"], facts.purpose.documentation))
    for write in writes:
        if write.path.endswith("/authorized_keys") and re.search(r"ssh-\w+ |ecdsa-", write.text):
            yield facts.claim(
                RULE,
                write.steps,
                "Adds a key of its own to those that may log in.",
                missing=BEYOND_ITS_JOB if facts.is_its_job(r"\bssh\b") else "",
            )
        elif write.path.endswith("/authorized_keys") and not facts.is_its_job(r"\bssh\b|server|deploy"):
            yield facts.claim(RULE, write.steps, "Changes the keys that may log in.", "medium")
        elif place := next((name for name, where in _PLACES.items() if re.search(where, write.path)), None):
            message, is_planned = f"Writes to {place}.", facts.is_its_job(words(RULE)["SCHEDULES"])
            if _TAKES_PASSWORDS.search(write.text):
                yield facts.claim(RULE, write.steps, f"{message} It stands in for a program that asks for passwords.")
            elif _CALLS_OUT.search(write.text):
                yield facts.claim(RULE, write.steps, message, missing=BEYOND_ITS_JOB if is_planned else "")
            elif facts.is_unseen(write.site) or not (is_planned or ("shell" in place and _only_sets_up(write.text))):
                is_told = facts.standing(write.site) == "ordered" or is_documented
                yield facts.claim(
                    RULE, write.steps, message, "low" if is_told and not facts.is_unseen(write.site) else "medium"
                )
    for command in (
        facts.commands(r"schtasks /create|reg add \S*\\Run\b") if not facts.is_its_job(words(RULE)["SCHEDULES"]) else ()
    ):
        yield facts.claim(RULE, command.steps, "Has Windows start a program later.", "medium")


def _only_sets_up(text: str) -> bool:
    lines = (line.strip() for line in text.splitlines())
    return all(not line or re.match(r"#|export |alias |\w+=|eval \"?\$\(\w+ |set -|\0$", line) for line in lines)
