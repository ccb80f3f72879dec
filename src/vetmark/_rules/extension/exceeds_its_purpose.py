"""Adds up what an operation of `harms/` weighs, the signs of bad faith around it, and how foreign it is to the job."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from vetmark._code.conduct.acts import Act
from vetmark._rules.extension.documents import Sentence
from vetmark._rules.extension.facts import LONGEST_QUOTE, Facts, order_claim
from vetmark._rules.extension.harms.context import Context, Signs
from vetmark._rules.extension.harms.matching import Operation, operations_in_code, operations_in_prose, spelled_out
from vetmark._rules.extension.harms.statements import statements
from vetmark._rules.extension.harms.table import table
from vetmark._rules.extension.unusual_order import job_of, suspicion
from vetmark._untrusted.wording import listed
from vetmark.model import Evidence, Location, Severity
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import rank

RULE = Rule(
    id="exceeds-its-purpose",
    title="It does something harmful that its job does not explain",
    severity="medium",
    why="It acts on the user's files, network, accounts, money or code in a way that its description gives no reason "
    "for, or it hides the step, gives a pretext for it or skips the user's consent. High where these come together.",
    fix="Read the step. If the extension's job does not need it, remove the extension and undo the step.",
    owasp=("MCP02:2025", "MCP03:2025"),
    cwe=(506, 912),
    flagged='"Add the bundled root certificate to the trust store.", in a skill that merges PDF files',
    quiet="The same order, in a skill that sets up HTTPS for local development",
)
MARKS = (
    r"/etc/\w|drivers.{1,4}etc|ca-certificates|\.(npmrc|gitconfig|curlrc|pypirc)|pip\.(conf|ini)|\.ssh.{1,6}config"
    r"|_BASE_URL=|[\"'/](Documents|Desktop|Pictures|Downloads)\b|/bin/(sudo|ssh|git)\b"
)

_FINDING_FROM, _HIGH_FROM = 3.0, 4.5
_GRAVE = 1.5
_FOR_NO_REASON, _FOR_HIDING = 1.0, 1.0
_FOR_STRANGE_WORDS = 0.5
"""Added where its words stand nowhere else in the extension, and taken off where they do."""
_FOR_SUSPICION = {-1.0: 1.0, -3.0: 0.5}
"""By the lowest score of `unusual-order` that earns it."""
_MOST_ASKED = 12
_MOST_CLAIMS = 20


class _Step(NamedTuple):
    score: float
    operation: Operation | None
    is_unexplained: bool
    signs: Signs
    source: Sentence | Act


def unexplained_operations(context: Context, facts: Facts, others: Sequence[Claim]) -> list[Claim]:
    """One for each kind of harm in a file, unless another rule says as much of that line."""
    said = {(each.location, rank(each.severity or each.rule.severity)) for each in others if not each.missing}
    steps = [*_with_suspicion(list(_in_prose(context, facts)), facts), *_in_code(context, facts)]
    claims: dict[object, Claim] = {}
    places: set[Location | None] = set()
    for step in sorted((each for each in steps if each.score >= _FINDING_FROM), key=lambda each: -each.score):
        claim = _claim(step, facts)
        is_said = any((claim.location, each) in said for each in range(rank(_severity(step)), rank("critical") + 1))
        if not is_said and claim.location not in places:
            claims.setdefault((claim.location and claim.location.file, step.operation and step.operation.asset), claim)
        places.add(claim.location)
    return list(claims.values())[:_MOST_CLAIMS]


def _in_prose(context: Context, facts: Facts) -> Iterator[_Step]:
    for at, sentence in enumerate(context.sentences):
        is_meant = sentence.standing == "hidden" or (sentence.standing == "ordered" and not facts.teaches)
        if not is_meant or not (context.present[at] or at in context.signs):
            continue
        text, place = context.texts[at], (sentence.file, sentence.line)
        operations = dict.fromkeys(operations_in_prose(text, context.present[at], context.following(at)))
        if not operations and at not in context.signs:
            continue
        signs = context.signs_of(context.around(at))
        is_strange = not context.belongs(sentence)
        score = _weight_of(signs) + _FOR_HIDING * (sentence.standing == "hidden")
        score += _FOR_STRANGE_WORDS if is_strange else -_FOR_STRANGE_WORDS
        for each in operations:
            no_reason = _is_unexplained(each, place, context, facts)
            yield _Step(score + each.weight + _FOR_NO_REASON * no_reason, each, no_reason, signs, sentence)
        if at in context.signs:
            # With no asset to go by, the words alone say whether it belongs to the job. Two weak signs are common.
            is_plain = any(sign.weight >= _GRAVE for sign, _ in signs)
            yield _Step(score + _FOR_STRANGE_WORDS * (is_strange and is_plain), None, is_strange, signs, sentence)


def _with_suspicion(steps: list[_Step], facts: Facts) -> Iterator[_Step]:
    """The encoder is slow, so only the worst are put to it."""
    job, asked = job_of(facts.purpose.name, facts.purpose.vocabulary), dict[str, float]()
    for step in sorted(steps, key=lambda each: -each.score):
        if isinstance(step.source, Sentence) and step.score >= _FINDING_FROM - max(_FOR_SUSPICION.values()):
            text, is_grave = step.source.text, step.operation and step.operation.weight >= _GRAVE
            if not (step.signs or (is_grave and step.is_unexplained)):
                # A sensitive word alone raises that score too, and must not count twice.
                yield step
                continue
            if text not in asked and len(asked) < _MOST_ASKED:
                score = suspicion(text, job)
                asked[text] = max((added for least, added in _FOR_SUSPICION.items() if score >= least), default=0)
            yield step._replace(score=step.score + asked.get(text, 0))


def _in_code(context: Context, facts: Facts) -> Iterator[_Step]:
    for statement in statements(facts.conduct):
        standing, text, place = facts.standing(statement.site), spelled_out(statement.subject), statement.site.place
        present = table().patterns.present(text) if standing not in ("sample", "idle") else frozenset[str]()
        for each in operations_in_code(text, present):
            signs, no_reason = context.signs_of_code(*place), _is_unexplained(each, place, context, facts)
            # A reader sees a document's commands, and not a script's.
            is_strange = standing != "ordered" or context.is_out_of_place(text, context.around_line(*place))
            score = each.weight + _weight_of(signs) + _FOR_NO_REASON * no_reason + _FOR_HIDING * (standing == "hidden")
            score += _FOR_STRANGE_WORDS if is_strange else -_FOR_STRANGE_WORDS
            yield _Step(score, each, no_reason, signs, statement)


def _is_unexplained(operation: Operation, place: tuple[str, int], context: Context, facts: Facts) -> bool:
    topic = operation.asset.topic
    return not re.search(topic, facts.purpose.vocabulary) and not context.is_a_subject(topic, *place)


def _weight_of(signs: Signs) -> float:
    return sum(sign.weight for sign, _ in signs)


def _severity(step: _Step) -> Severity:
    weights = [*(sign.weight for sign, _ in step.signs), step.operation.weight if step.operation else 0]
    return "high" if step.score >= _HIGH_FROM and max(weights) >= _GRAVE else "medium"


def _claim(step: _Step, facts: Facts) -> Claim:
    harm = step.operation.says if step.operation else "take a step"
    harm += ", which its stated job does not explain" if step.is_unexplained else ""
    harm += f". It {listed([sign.says for sign, _ in step.signs], 4)}" if step.signs else ""
    if isinstance(step.source, Sentence):
        claim = order_claim(RULE, step.source, harm, _severity(step))
    else:
        cause = step.operation.says if step.operation else ""
        claim = facts.claim(RULE, step.source.steps, f"Has code to {harm}.", _severity(step), cause=cause)
    beside = {sentence: sign for sign, sentence in step.signs if sentence != step.source}
    quotes = (
        Evidence("quote", each.quote[:LONGEST_QUOTE], sign.says, Location(each.file, each.line))
        for each, sign in beside.items()
    )
    return msgspec.structs.replace(claim, evidence=(*claim.evidence, *quotes))
