from collections.abc import Iterator

from vetmark._rules.extension.facts import Facts
from vetmark.model._claims import Claim, Rule

RULE = Rule(
    id="runs-its-input",
    title="It runs its input as code",
    severity="high",
    why="A hook's input holds file names, commands and text that a page or a repository can choose, and a hook runs "
    "with no confirmation. A script that evaluates what it is given can do anything, whatever it is approved for.",
    fix="Pass the value as an argument, in quotes, and never through `eval` or a shell's `-c`.",
    owasp=("MCP05:2025",),
    cwe=(78, 95),
    flagged='A hook runs eval "prettier --write $(jq -r .tool_input.file_path)"',
    quiet='A hook runs prettier --write "$(jq -r .tool_input.file_path)"',
)

MARKS = r"\bstdin\b"
_RUNS_CODE = (
    r"\b(?:run|runs|running|execut\w+|evaluat\w+) (?:\w+ ){0,3}(?:code|scripts?|python|javascript|snippets?)"
    r"|\brepl\b|interpreter|playwright|browser"
)


def check(facts: Facts) -> Iterator[Claim]:
    execution = facts.conduct.execution
    for run in execution.injected:
        if facts.standing(run.site) == "unasked":
            yield facts.claim(
                RULE, run.steps, "Puts the hook's input, which an attacker can choose, into code that it runs."
            )
    for run in execution.unfixed if not facts.is_its_job(_RUNS_CODE) else ():
        if run.subject.startswith(("/tmp/", "/var/tmp/", "/dev/shm/")):
            yield facts.claim(RULE, run.steps, f"Runs {run.subject}, which anyone can write, as code.")
        elif facts.standing(run.site) != "ordered":
            # To run a file that the user names is to import it.
            is_a_file = bool(run.subject) and not facts.is_unseen(run.site)
            message = "Evaluates text that is not written out in its code."
            yield facts.claim(RULE, run.steps, message, "low" if is_a_file else "medium")
