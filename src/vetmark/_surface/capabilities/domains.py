"""Works out where each tool works, from its own words and those of its siblings."""

from collections import Counter
from collections.abc import Sequence

from vetmark._surface.capabilities.lexicon import (
    CUES,
    DOMAIN_WORDS,
    DOMAINS,
    NO_DOMAIN,
    PRODUCT_WEIGHS,
    SUBJECT_WORDS,
    SUBJECTS,
    Domain,
    Subject,
    Words,
)
from vetmark._surface.capabilities.wording import Wording, name_words
from vetmark.model._capabilities import Parameter
from vetmark.model._surface import Surface

_DOMAIN_WORDS = frozenset(DOMAIN_WORDS)
_SUBJECT_WORDS = frozenset(SUBJECT_WORDS)
_SUBJECT_RANKS = {word: (subject.order, word) for word, subject in SUBJECT_WORDS.items()}
_SIBLINGS_WEIGH = 1.5
_BY_PARAMETER = {"path": "files", "url": "web"}
_PARAMETER_WEIGHS = 2
_ENOUGH_FROM_SIBLINGS = 0.75
_ENOUGH_WITH_OWN_WORD = 1.5


def domains_of(
    surface: Surface, wordings: Sequence[Wording], parameters: Sequence[Sequence[Parameter]]
) -> list[Domain]:
    """A tool's own words weigh most, so a server of many trades is read rightly; a terse tool follows the rest."""
    votes = [_votes(each.in_name, each.in_lead) for each in wordings]
    for vote, taken in zip(votes, parameters, strict=True):
        for each in taken:
            if (name := _BY_PARAMETER.get(each.kind)) and not each.owner:
                vote[name] = max(vote.get(name, 0), _PARAMETER_WEIGHS)
    server: Counter[str] = Counter()
    for vote in votes:
        for name, weight in vote.items():
            server[name] += weight
    shares = {name: _SIBLINGS_WEIGH * total / len(votes) for name, total in server.items()}
    if isinstance(title := (surface.server_info or {}).get("name"), str):
        for name, weight in _votes(frozenset(), frozenset(name_words(title))).items():
            shares[name] = shares.get(name, 0) + weight
    usual = max(((share, name) for name, share in shares.items() if share >= _ENOUGH_FROM_SIBLINGS), default=(0, ""))
    # Hosted tables are spoken of as a database is, and only a tool or two may name the product.
    if usual[1] in ("", "database", "tasks") and _products_in(wordings) == {"workspace"}:
        usual = (max(usual[0], _ENOUGH_FROM_SIBLINGS), "workspace")

    covers = DOMAINS.get(usual[1], NO_DOMAIN).covers
    domains = []
    for vote in votes:
        own = max(((weight + shares[name], name) for name, weight in vote.items()), default=usual)
        covered = own[1] in covers and vote[own[1]] < PRODUCT_WEIGHS
        _, name = max(own, usual) if own[0] >= _ENOUGH_WITH_OWN_WORD and not covered else usual
        domains.append(DOMAINS.get(name, NO_DOMAIN))
    return domains


def _products_in(wordings: Sequence[Wording]) -> set[str]:
    meanings = (DOMAIN_WORDS[word] for each in wordings for word in _DOMAIN_WORDS & (each.in_name | each.in_lead))
    return {name for name, weight in meanings if weight == PRODUCT_WEIGHS}


def _votes(in_name: Words, in_lead: Words) -> dict[str, int]:
    votes: dict[str, int] = {}
    for word in _DOMAIN_WORDS & in_lead | _DOMAIN_WORDS & in_name:
        name, weight = DOMAIN_WORDS[word]
        votes[name] = max(votes.get(name, 0), weight + (word in in_name))
    return votes


def subject_in(words: Words, domain: Domain, passed_over: Words = frozenset()) -> tuple[Subject, str] | None:
    """The weightiest subject among some words, as it reads in this domain, and its word."""
    known = _SUBJECT_WORDS & words
    if known:
        known -= passed_over
    if known and domain.name in ("", "facts", "system"):
        known -= CUES["vague"]
    if not known:
        return None
    word = min(known, key=_SUBJECT_RANKS.__getitem__)
    name = SUBJECT_WORDS[word].name
    return SUBJECTS[domain.reads.get(name, name)], word
