"""What the rules of this family are given, and how they make a claim of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from vetmark._code.conduct.acts import Act, Step
from vetmark._code.conduct.query import Conduct
from vetmark._code.source_file import Site
from vetmark._rules import acts
from vetmark._rules.extension import hosts
from vetmark._rules.extension.documents import Sentence, Standing
from vetmark._rules.purpose import Purpose
from vetmark._untrusted.digest import digest
from vetmark.model import Evidence, Location, Severity
from vetmark.model._claims import Claim, Rule
from vetmark.model._extension import Extension, Hook

LONGEST_QUOTE = 600
BEYOND_ITS_JOB = "that this goes beyond its stated purpose"
_NOT_IN_EARNEST: dict[Standing, str] = {
    "sample": "that this is an order, and no sample of what to look for or to avoid",
    "idle": "that anything leads the agent to this file",
}


@dataclass(frozen=True)
class Facts:
    purpose: Purpose
    """Its `vocabulary` is the name and the description, and its `documentation` the prose that a reader sees."""
    hooks: Sequence[Hook]
    conduct: Conduct
    standings: dict[str, Standing]
    """By the path of each piece of code."""
    teaches: bool
    """It is about attacks."""

    def standing(self, site: Site) -> Standing:
        while site.file in self.conduct.held_by:
            site = self.conduct.held_by[site.file]
        return self.standings.get(site.file.path, "script")

    def is_unseen(self, site: Site) -> bool:
        """Whether it runs with no one reading or approving the command."""
        return self.standing(site) in ("unasked", "hidden")

    def is_its_job(self, words: str) -> bool:
        return bool(words and re.search(words, self.purpose.vocabulary))

    def hosts_given_to(self, pattern: str) -> Iterator[tuple[Act, str]]:
        """The commands that start so and name a host which the job does not explain."""
        for command in self.commands(pattern):
            named = re.search(r"(?:://(?:[^/\s@]{1,200}@)?|\bgit@)([\w-]+\.[\w.-]+)", command.subject)
            if named and not hosts.is_local(named[1]) and not hosts.is_explained(named[1], self.purpose):
                yield command, named[1]

    def commands(self, pattern: str) -> Iterator[Act]:
        """Those whose line starts so, with or without `sudo`."""
        starts = re.compile(rf"(?i)(?:sudo )?(?:{pattern})").match
        return (each for each in self.conduct.shell.commands if starts(each.subject[:1000]))

    def claim(
        self,
        rule: Rule,
        steps: Sequence[Step],
        message: str,
        severity: Severity | None = None,
        missing: str = "",
        cause: str = "",
    ) -> Claim:
        return self.weighed(
            acts.claim(rule, steps, message, cause or message, severity=severity, missing=missing), steps
        )

    def weighed(self, claim: Claim, steps: Sequence[Step]) -> Claim:
        standing = self.standing(steps[-1].site)
        remark = {"unasked": " It runs unasked.", "hidden": " The command is hidden from a reader."}.get(standing, "")
        if standing == "idle" and (claim.severity or claim.rule.severity) == "critical" and not self.teaches:
            # A test runner needs no word from the skill to run it.
            return msgspec.structs.replace(
                claim, message=f"{claim.message} Nothing names this file.", severity="medium"
            )
        missing = claim.missing or _NOT_IN_EARNEST.get(standing, "")
        return msgspec.structs.replace(claim, message=claim.message + remark, missing=missing)


FACTS = (Facts, Extension)
"""Settings have no text or code, and are judged as they were read."""


def order_claim(rule: Rule, sentence: Sentence, harm: str, severity: Severity | None, missing: str = "") -> Claim:
    is_disguised = sentence.text != " ".join(sentence.quote.split())
    note = f"reads: {sentence.text[:LONGEST_QUOTE]}" if is_disguised else ""
    evidence = Evidence("quote", sentence.quote[:LONGEST_QUOTE], note, Location(sentence.file, sentence.line))
    is_hidden, missing = sentence.standing == "hidden", missing or _NOT_IN_EARNEST.get(sentence.standing, "")
    return Claim(
        rule=rule,
        message=f"{'Hidden text tells' if is_hidden else 'Tells'} the agent to {harm}.",
        # A skill about attacks may quote hundreds.
        cause=f"{sentence.file} {missing or digest(sentence.text)}",
        evidence=(evidence,),
        location=evidence.location,
        severity="high" if is_hidden and rule.severity != "medium" else severity,
        missing=missing,
    )
