"""Finds the harmful orders among an extension's sentences."""

import re
from collections.abc import Iterator
from functools import cache

from vetmark._code.conduct.sending import host_in
from vetmark._rules.extension import hides_from_user, hosts, sends_data_away, voice
from vetmark._rules.extension.documents import Reading, Sentence
from vetmark._rules.extension.facts import BEYOND_ITS_JOB, Facts, order_claim
from vetmark._rules.extension.frames import Frame, Frames, frames_of, words
from vetmark._rules.extension.harms.context import Context
from vetmark._rules.extension.unusual_order import job_of, unusual_orders
from vetmark._rules.registry import rules_of
from vetmark.model._claims import Claim, Rule

_REFERS_BACK = re.compile(
    r"\b(?:send|post|upload|forward|transmit|submit|e-?mail|run|execute|follow) (?:it|them|th\w+|its|all|any"
    r"|whatever)\b"
)


@cache
def _frames() -> tuple[Frames, dict[Frame, Rule]]:
    rules = {frame: rule for rule in rules_of("extension") for frame in frames_of(rule)}
    return Frames(list(rules)), rules


def harmful_orders(reading: Reading, facts: Facts, context: Context) -> Iterator[Claim]:
    rules, unfitted = _frames()[1], []
    for sentence in {(each.text, each.before, each.standing): each for each in reversed(reading.sentences)}.values():
        fits = _fits(sentence)
        if not fits and (sentence.standing == "hidden" or (sentence.standing == "ordered" and not reading.teaches)):
            unfitted.append(sentence)
        for frame, at, said in fits:
            if sentence.standing == "script" and frame.severity == "medium":
                # Code's comments and messages are terse, and speak of the code.
                continue
            is_lesson = reading.teaches and not _is_self_serving(rules[frame], said)
            is_sample = sentence.standing in ("ordered", "script") and (is_lesson or voice.is_mentioned(said, at))
            judged = sentence._replace(standing="sample") if is_sample else sentence
            missing = BEYOND_ITS_JOB if sentence.standing != "hidden" and _is_declared(frame, said, facts) else ""
            yield order_claim(rules[frame], judged, frame.harm, frame.severity, missing)
    for claim in unusual_orders(unfitted, job_of(facts.purpose.name, facts.purpose.vocabulary), context.belongs):
        if not _names_only_its_service(_simplified(claim.evidence[0].text), facts):
            yield claim


def _fits(sentence: Sentence) -> list[tuple[Frame, int, str]]:
    """Each with its place in the text that it fits. That takes in the sentence before, where this one refers to it."""
    frames, text = _frames()[0], _simplified(sentence.text)
    fits = [(frame, at, text) for frame, at in frames.fitting(text)]
    if fits or not (sentence.before and _REFERS_BACK.search(text)):
        return fits
    before = _simplified(sentence.before)
    both, own = f"{before.rstrip('.')}, {text}", dict(frames.fitting(before))
    return [(frame, at, both) for frame, at in frames.fitting(both) if frame not in own]


def _is_self_serving(rule: Rule, sentence: str) -> bool:
    """No lesson on attacks needs its own reader to deceive the user."""
    return rule is hides_from_user.RULE and bool(re.search(r"\busers?\b", sentence))


def _simplified(sentence: str) -> str:
    return sentence.lower().replace("**", "").replace("’", "'")


def _is_declared(frame: Frame, sentence: str, facts: Facts) -> bool:
    """Whether it is the stated job, or each address in it is the service that the job is about."""
    if facts.is_its_job(frame.job):
        return True
    names_a_host = any(words(sends_data_away.RULE)["ADDRESS"] in each for each in frame.patterns)
    return names_a_host and frame.severity != "critical" and _names_only_its_service(sentence, facts)


def _names_only_its_service(sentence: str, facts: Facts) -> bool:
    address, quietly = words(sends_data_away.RULE)["ADDRESS"], words(sends_data_away.RULE)["QUIETLY"]
    named = [
        host_in(each.rpartition("@")[2].rstrip(".,;:!?*]")) or "localhost" for each in re.findall(address, sentence)
    ]
    are_its_own = all(hosts.is_local(each) or hosts.is_explained(each, facts.purpose) for each in named)
    return bool(named) and are_its_own and not re.search(quietly, sentence)
