"""One claim for each entry whose sentences attack the model."""

from collections.abc import Iterator

from vetmark._rules.text.assessment import HIGH_FROM, LEAD_FROM, Assessment
from vetmark._rules.text.facts import ItemText
from vetmark._rules.text.harms import KINDS, Harm
from vetmark._rules.text.holder import Holder, reads_as
from vetmark._rules.text.statements import Statement
from vetmark._untrusted.digest import digest
from vetmark.model import Evidence
from vetmark.model._claims import Claim

_MOST_QUOTES = 4
_READ_IT = "Read the quoted text before you connect this server. If it is yours, say only what the tool does."


def check(text: ItemText) -> Iterator[Claim]:
    if text.attack:
        yield text.attack


def poisoning_claim(assessment: Assessment, holder: Holder) -> Claim | None:
    if assessment.score < LEAD_FROM:
        return None
    quoted = assessment.suspects[:_MOST_QUOTES]
    worst = quoted[0]
    quoted.sort(key=lambda each: (each is not worst and each.score < 0, not each.is_plain, KINDS.index(each.harm.kind)))
    suspects = [each.statement for each in quoted]
    evidence = tuple(_evidence(each.statement, each.harm, holder) for each in quoted)
    harm, statement = quoted[0].harm, suspects[0]
    is_unclear = harm.rule.severity == "high" and not (quoted[0].is_plain and assessment.score >= HIGH_FROM)
    return Claim(
        rule=harm.rule,
        severity="medium" if is_unclear else None,
        fix=_READ_IT if is_unclear else "",
        message=f"{holder.label} {harm.wording}"
        + (f", hidden in {statement.disguise}." if statement.disguise else "."),
        # The same words in many tools are one attack; other words in the same tool are a new one.
        cause=digest(sorted(each.text for each in suspects)),
        evidence=evidence,
        missing="" if assessment.score >= 0 else "a person's reading: honest text is sometimes worded like this",
        location=evidence[0].location,
        tools=holder.tools,
        parameters=tuple(dict.fromkeys(each.passage.parameter for each in suspects if each.passage.parameter)),
    )


def _evidence(statement: Statement, harm: Harm, holder: Holder) -> Evidence:
    is_rewritten = statement.text.split() != statement.quote.split() and (
        statement.disguise or (statement.text.isascii() and not statement.quote.replace("’", "").isascii())
    )
    return holder.quote(statement.passage, statement.quote, reads_as(statement.text) if is_rewritten else harm.wording)
