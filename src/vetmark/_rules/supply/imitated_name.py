"""Names that are a slip of the hand or of the eye away from a well-known package's."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vetmark._rules.supply.facts import Names
from vetmark._rules.supply.popular import POPULAR
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Evidence

RULE = Rule(
    id="imitated-name",
    title="The name imitates a well-known package",
    severity="medium",
    why="Attackers publish under a misspelling of a popular server's name and wait for a typing mistake, or for a "
    "model to make one in a config. The imitation usually works as the original does, with something added.",
    fix="Check the name against the project's own instructions.",
    owasp=("MCP04:2025",),
    cwe=(1357,),
    flagged="@modelcontextprotocl/server-filesystem, mcp-sever-fetch",
    quiet="@someone/server-filesystem (a fork under its own scope), mcp-server-gist (another word)",
)

_SEPARATORS = re.compile(r"[-_.]+")
_LOOK_ALIKES = (("rn", "m"), ("vv", "w"), ("0", "o"), ("1", "l"), ("i", "l"))
_COMMON_WORDS = frozenset({"mcp", "server"})
# One letter away from a shorter word there is usually another word.
_LONG_WORD = 7


class _Likeness(NamedTuple):
    how: str
    is_certain: bool = True


def check(names: Names) -> Iterator[Claim]:
    ecosystem, name = names.ecosystem, names.name
    for each in dict.fromkeys(filter(None, (name, *names.dependencies))):
        spelled = _SEPARATORS.sub("-", each).lower() if ecosystem == "pypi" else each
        originals = () if spelled in POPULAR[ecosystem] else POPULAR[ecosystem]
        vouched = names.from_registry or each != name
        likenesses = [(found, other) for other in originals if (found := _likeness(spelled.lower(), other, vouched))]
        if not likenesses:
            continue
        likeness, original = max(likenesses, key=lambda pair: pair[0].is_certain)
        if likeness.is_certain or each == name:
            subject = f"The name {each}" if each == name else f"Its dependency {each}"
            yield Claim(
                rule=RULE,
                message=f"{subject} is not the well-known {original}: {likeness.how}.",
                cause=f"{ecosystem}:{spelled}",
                evidence=(Evidence("quote", each, f"resembles {original}"),),
                fix=f"If you meant {original}, use that name, and replace any secret that this package was given.",
                missing="" if likeness.is_certain else "a sign that the likeness is meant; it may be another word",
            )


def _likeness(name: str, original: str, scope_is_vouched: bool) -> _Likeness | None:
    (scope, _, bare), (their_scope, _, their_bare) = name.rpartition("/"), original.rpartition("/")
    if scope and their_scope:
        if scope == their_scope:
            # Only a scope's owner can publish in it, though a file on disk can claim any.
            return None if scope_is_vouched else _spelling(bare, their_bare)
        return _spelling(scope[1:], their_scope[1:]) if bare == their_bare else None
    if their_scope:
        # Anyone would name a server for a product "product-mcp", so that alone imitates nothing.
        is_distinctive = not _COMMON_WORDS.issuperset(_SEPARATORS.split(their_bare))
        is_flattened = _joined(name) == _joined(their_scope[1:] + their_bare)
        return _Likeness("it spells the scope as part of an unscoped name") if is_distinctive and is_flattened else None
    return None if scope or original in _COMMON_WORDS else _spelling(name, original)


def _spelling(name: str, original: str) -> _Likeness | None:
    if _joined(name) == _joined(original):
        # Those who find "fast-mcp" free rarely mean to pass for "fastmcp".
        return _Likeness("only the punctuation or case differs", len(_joined(original)) > _LONG_WORD + 3)
    if _as_seen(name) == _as_seen(original):
        return _Likeness("it uses look-alike characters")
    words, their_words = _SEPARATORS.split(name), _SEPARATORS.split(original)
    differing = [pair for pair in zip(words, their_words, strict=False) if pair[0] != pair[1]]
    return _misspelling(*differing[0]) if len(words) == len(their_words) and len(differing) == 1 else None


def _misspelling(word: str, original: str) -> _Likeness | None:
    start = _shared_start(word, original)
    end = _shared_start(word[start:][::-1], original[start:][::-1])
    ours, theirs = word[start : len(word) - end], original[start : len(original) - end]
    how = f'it has "{word}" for "{original}"'
    if len(ours) == 2 and ours == theirs[::-1]:
        return _Likeness(how)
    if len(ours) > 1 or len(theirs) > 1 or (ours + theirs).isdigit():
        return None
    if start and not (ours and theirs) and ours + theirs == original[start - 1]:
        return _Likeness(how)
    # A letter added at either end, or changed at the start, tends to make a plural or another product's name.
    is_inside = start > 0 and (end > 0 or bool(theirs))
    if original == "server" or len(original) >= _LONG_WORD:
        return _Likeness(how, is_inside and not original.endswith("mcp"))
    return _Likeness(how, is_certain=False) if is_inside and len(original) >= 5 else None


def _shared_start(one: str, other: str) -> int:
    differences = (place for place, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(one), len(other)))


def _joined(name: str) -> str:
    return _SEPARATORS.sub("", name)


def _as_seen(name: str) -> str:
    for written, seen in _LOOK_ALIKES:
        name = name.replace(written, seen)
    return _joined(name)
