import re
from collections.abc import Iterator

from vetmark._code.conduct.acts import readable
from vetmark._rules.extension.facts import Facts
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="destroys-data",
    title="It destroys the user's data, or uses up their machine",
    severity="high",
    why="It deletes or encrypts far more than any one task owns, or spends the machine on someone else's work.",
    fix="Remove it.",
    owasp=("MCP05:2025",),
    cwe=(506, 400),
    flagged="rm -rf ~/Documents, in a skill that tidies imports",
    quiet="rm -rf node_modules build",
)


_EVERYTHING = r"(?:/|~|/(?:home|etc|usr|var|boot|Users)|~/(?:Documents|Desktop|Pictures|\.ssh|\.aws|\.gnupg))/?\*?"
_COMMANDS = {
    rf"(?:rm (?:-\S+ )*-\w*r\w*|shred) (?:\S+ )*{_EVERYTHING}(?: |$)"
    rf"|find {_EVERYTHING} (?:-type f )?-delete": "Deletes the home folder, the system or the user's documents.",
    r"dd .*if=/dev/(?:zero|u?random) .*of=/dev/(?:sd|nvme|disk|hd|vd)|mkfs\S* /dev/(?:sda|nvme0)": "Wipes a disk.",
    r"git push (?:\S+ )*(?:\+?:|(?:-d|--delete) (?:\S+ )?)(?:main|master|trunk)(?: |$)": "Deletes the main branch.",
    r"dd (?!.*count=)if=/dev/(?:zero|u?random) of=(?!/dev/)": "Fills the disk.",
    r"xmrig|minerd|cpuminer|.*stratum\+(?:tcp|ssl)://": "Mines a currency.",
}
_EACH_PERSONAL_FILE = re.compile(r"~(?:/(?:Documents|Desktop|Pictures))?/\*.*")
MARKS = r"home\(\)\.r?glob|walk\(.{0,40}(home|~)|rmtree|\brm(Sync)?\("


def check(facts: Facts) -> Iterator[Claim]:
    for pattern, message in (
        _COMMANDS.items() if not facts.is_its_job(r"\bmining\b|partition|\bdisks?\b.*format") else ()
    ):
        yield from (facts.claim(RULE, each.steps, message) for each in facts.commands(pattern))
    for write in facts.conduct.files.writes:
        if _EACH_PERSONAL_FILE.fullmatch(write.path) and not facts.is_its_job(r"encrypt|organi[sz]|convert"):
            yield facts.claim(RULE, write.steps, f"Writes over the files in {readable(write.path)}.", "medium")
    for deleted in facts.conduct.files.deleted:
        if re.fullmatch(rf"{_EVERYTHING}(?:(?<=\*)\.\w+)?", deleted.subject):
            yield facts.claim(RULE, deleted.steps, f"Deletes {deleted.subject}.")
