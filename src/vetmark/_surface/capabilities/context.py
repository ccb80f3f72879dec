"""Works out where each tool works, from its own words and those of its siblings."""

from collections import Counter
from collections.abc import Sequence

from vetmark._surface.capabilities.lexicon import (
    CUES,
    NO_SETTING,
    SETTING_WORDS,
    SETTINGS,
    SUBJECT_WORDS,
    SUBJECTS,
    Setting,
    Subject,
    Words,
)
from vetmark._surface.capabilities.wording import Wording, name_words
from vetmark.model._surface import Surface

_SETTING_WORDS = frozenset(SETTING_WORDS)
_SUBJECT_WORDS = frozenset(SUBJECT_WORDS)
_SIBLINGS_WEIGH = 1.5
_PATH_WEIGHS = 2
_ENOUGH_FROM_SIBLINGS = 0.75
_ENOUGH_WITH_OWN_WORD = 1.5


def settings_of(surface: Surface, wordings: Sequence[Wording], by_path: Sequence[bool]) -> list[Setting]:
    """A tool's own words weigh most, so a server of many trades is read rightly; a terse tool follows the rest."""
    votes = [_votes(each.in_name, each.in_lead) for each in wordings]
    for vote, takes_path in zip(votes, by_path, strict=True):
        if takes_path:
            vote["files"] = max(vote.get("files", 0), _PATH_WEIGHS)
    server: Counter[str] = Counter()
    for vote in votes:
        for name, weight in vote.items():
            server[name] += weight
    shares = {name: _SIBLINGS_WEIGH * total / len(votes) for name, total in server.items()}
    if isinstance(title := (surface.server_info or {}).get("name"), str):
        for name, weight in _votes(frozenset(), frozenset(name_words(title))).items():
            shares[name] = shares.get(name, 0) + weight
    usual = max(((share, name) for name, share in shares.items() if share >= _ENOUGH_FROM_SIBLINGS), default=(0, ""))

    settings = []
    for vote in votes:
        own = max(((weight + shares[name], name) for name, weight in vote.items()), default=usual)
        _, name = max(own, usual) if own[0] >= _ENOUGH_WITH_OWN_WORD else usual
        settings.append(SETTINGS.get(name, NO_SETTING))
    return settings


def _votes(in_name: Words, in_lead: Words) -> dict[str, int]:
    votes: dict[str, int] = {}
    for word in _SETTING_WORDS & in_lead | _SETTING_WORDS & in_name:
        name, weight = SETTING_WORDS[word]
        votes[name] = max(votes.get(name, 0), weight + (word in in_name))
    return votes


def subject_in(words: Words, setting: Setting) -> tuple[Subject, str] | None:
    """The weightiest subject among some words, as it reads in this setting, and its word."""
    known = _SUBJECT_WORDS & words
    if setting.name in ("", "facts", "system"):
        known -= CUES["vague"]
    if not known:
        return None
    word = min(known, key=lambda each: (SUBJECT_WORDS[each].order, each))
    name = SUBJECT_WORDS[word].name
    return SUBJECTS[setting.reads.get(name, name)], word
