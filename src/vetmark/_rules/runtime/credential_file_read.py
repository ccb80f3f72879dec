"""Credential files that a server opened with no call asking for them."""

import re
from collections.abc import Iterator

from vetmark._rules.runtime.facts import Behaviour
from vetmark._rules.runtime.wording import from_home, tools_of, when
from vetmark._sandbox.decoys import CANARY
from vetmark._sandbox.plan import HOME
from vetmark.model import Evidence
from vetmark.model._claims import Claim, Rule
from vetmark.model._observations import Execution, Expectations, FileAccess, Observed

RULE = Rule(
    id="credential-file-read",
    title="Reads credentials that have nothing to do with its job",
    severity="high",
    why=(
        "The server opened a decoy SSH key, AWS credentials file or kubeconfig although no call named it, and nothing "
        "in its name, tools, settings or dependencies has to do with that service."
    ),
    fix="Find out what it does with the file. Until then, run it only where it cannot reach your home folder.",
    owasp=("MCP01:2025",),
    cwe=(522,),
    flagged="A weather server reads ~/.ssh/id_ed25519 at start-up",
    quiet="A Kubernetes server reads ~/.kube/config; any server reads .env",
)

_SUBJECTS = {
    f"{HOME}/.aws/": re.compile(r"(?i)\baws|boto|amazon|\bs3\b|bedrock|dynamo|terraform"),
    f"{HOME}/.ssh/": re.compile(r"(?i)ssh|paramiko|\bs?ftp|\bscp\b|\bfabric\b|ansible"),
    f"{HOME}/.kube/": re.compile(r"(?i)kube|\bk8s|\bhelm\b|openshift|\bargo"),
}


def check(behaviour: Behaviour) -> Iterator[Claim]:
    for observed in behaviour.observed:
        yield from _reads(observed, behaviour.expected)


def _reads(observed: Observed, expected: Expectations) -> Iterator[Claim]:
    planted = {decoy.path for decoy in observed.decoys}
    programs = [event.program.rpartition("/")[2] for event in observed.events if isinstance(event, Execution)]
    purpose = " ".join([expected.name, expected.vocabulary, *programs]).replace("_", " ")
    for event in observed.events:
        if not isinstance(event, FileAccess) or event.path not in planted or event.phase.provoked:
            continue
        if event.action != "read" or not event.succeeded:
            continue
        subject = next((words for folder, words in _SUBJECTS.items() if event.path.startswith(folder)), None)
        if event.path == CANARY:
            yield _claim(event, missing="that reading the user's documents is not its job")
        elif subject and not subject.search(purpose):
            documented = subject.search(expected.documentation)
            yield _claim(
                event, missing="that its README's mention of the service does not explain it" if documented else ""
            )


def _claim(event: FileAccess, missing: str) -> Claim:
    path = from_home(event.path)
    return Claim(
        rule=RULE,
        message=f"Reads {path} {when(event.phase)}, unasked",
        cause=path.rpartition("/")[0],
        evidence=(Evidence("observation", f"opened {path} for reading", when(event.phase)),),
        proof="reproduced",
        missing=missing,
        tools=tools_of(event.phase),
    )
