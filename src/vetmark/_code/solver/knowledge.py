"""What the checks on a path have established about each origin."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from itertools import compress
from typing import NamedTuple

from vetmark._code.source_file import Site

ARGUMENT = "argument"
HEADERS = "HTTP headers"
"""Stands where a parameter's name would."""
TOOL_NAME = "tool-name"
ENVIRONMENT = "environment"
MACHINE = "machine"
"""A number, a date or the like that set-up works out. It is not known, but is no text of the author's."""


class Origin(NamedTuple):
    """Where a value came from. For an argument, `path` starts with the parameter's name."""

    kind: str
    path: tuple[str, ...] = ()


HARMLESS = "harmless"
"""Absent, a number, or one of a fixed set."""
VACUOUS = "vacuous"
"""This path does not use the value as text, so it needs no check and spoils none."""
NO_DASH = "no-dash"
AT_START = "at-start"
"""Only its start was tested, which says nothing of the words that it is later split into."""
NOT_ABSOLUTE = "not-absolute"
ABSOLUTE = "absolute"
IS_URL = "is-url"
"""It starts with a web scheme, so as it stands it names no file."""
CONTAINED = "contained"
AS_RELATIVE = "as-relative"
"""It was seen to be contained only as it stands after a folder, where a leading slash changes nothing."""
LINKS_RESOLVED = "links-resolved"
HOST_FIXED = "host-fixed"
ADDRESS_CHECKED = "address-checked"
PROGRAM_FIXED = "program-fixed"
MAY_BE = "may-be:"
"""By itself: one of a fixed list of programs. Before a name: that list has this one, which can run others."""
CONFIGURED_LIST = "configured-list"
"""The list that it was compared with is not in the code, so the operator gives it."""
BY_PATTERN = "by-pattern"
"""The test that could not be judged is one of the text, and not of what a parser makes of it."""
QUOTED_WITH_OTHERS = "quoted-with-others"
"""Quoted only as part of a whole command, so that the shell which runs that command finds it bare."""
STORED = "stored"
"""A look-up by it found something, so it is a name that the server has stored."""
JUST_STORED = "just-stored"
"""This call has stored it, so finding it shows nothing."""
BY_QUOTING = "by-quoting:"

TOKENS = (*";&|`$\n()<>'\"\\ /%#?@:.[]{_=*", "..")
"""The characters that matter to some sink."""


@lru_cache(1024)
def lacks(*tokens: str) -> frozenset[str]:
    return frozenset("lacks:" + token for token in tokens)


def escaped(*tokens: str) -> frozenset[str]:
    """A backslash stands before each."""
    return frozenset("escaped:" + token for token in tokens)


def safe_for(*kinds: str) -> frozenset[str]:
    return frozenset("safe:" + kind for kind in kinds)


class Check(NamedTuple):
    """One outcome of a test in the code."""

    kind: str
    site: Site
    passed: bool
    gives: frozenset[str] = frozenset()
    optional: bool = False
    """It runs only when the operator changes a setting."""


class Knowledge(NamedTuple):
    holds: frozenset[str] = frozenset()
    """True on every path here."""
    checks: frozenset[Check] = frozenset()
    """Made on some path here."""

    def plus(self, other: "Knowledge") -> "Knowledge":
        return other if self is other or self is NOTHING else _sum(self, other)


def quoted(known: Knowledge, atoms: frozenset[str]) -> Knowledge:
    """Notes which of these atoms one layer of quotes gives, as the shell that reads it takes that layer off."""
    inner = frozenset(atom for atom in known.holds if not atom.startswith(BY_QUOTING))
    return known._replace(holds=inner | atoms | {BY_QUOTING + atom for atom in atoms - inner})


def unquoted(known: Knowledge) -> Knowledge:
    lost = {atom.removeprefix(BY_QUOTING) for atom in known.holds if atom.startswith(BY_QUOTING)}
    checks = frozenset(check for check in known.checks if lost.isdisjoint(check.gives))
    return Knowledge(known.holds - lost - {QUOTED_WITH_OTHERS}, checks)


NOTHING = Knowledge()
_REMEMBERED = 2**15
_MAX_CHECKS = 24


@lru_cache(_REMEMBERED)
def _sum(first: Knowledge, second: Knowledge) -> Knowledge:
    if VACUOUS in first.holds and (second.holds or second.checks):
        return second
    if VACUOUS in first.holds or VACUOUS in second.holds:
        return first if first != NOTHING else second
    if second.holds <= first.holds and second.checks <= first.checks:
        return first
    if not second.checks:
        return Knowledge(first.holds | second.holds, first.checks)
    # A loop over allowed values fails its test until it passes it.
    passed = {check.site for check in second.checks if check.passed and check.gives and check.gives <= second.holds}
    checks = _merged(first.checks, second.checks)
    if passed:
        # A helper's other outcome, which its caller has now ruled out, is dropped likewise.
        ruled_out = "absolute" if NOT_ABSOLUTE in second.holds else ""
        checks -= {each for each in checks if each.site in passed and (not each.passed or each.kind == ruled_out)}
    return Knowledge(first.holds | second.holds, checks)


def _merged(first: frozenset[Check], second: frozenset[Check]) -> frozenset[Check]:
    """Past very many tests, only the first few of each sort are added. All outcomes of one test stay together."""
    if not (new := second - first):
        return first
    if len(first) + len(new) <= _MAX_CHECKS:
        return first | new
    sorts, sites = (each.copy() for each in _census(first))
    for check in sorted(new, key=lambda check: check.site.order):
        if sorts[sort := _sort_of(check)] < _FEW_CHECKS:
            sorts[sort] += 1
            sites[check.site] += 1
    added = {check for check in new if check.site in sites}
    return first | added if added else first


@lru_cache(_REMEMBERED)
def _census(checks: frozenset[Check]) -> tuple[Counter[object], Counter[object]]:
    return Counter(map(_sort_of, checks)), Counter(check.site for check in checks)


def _sort_of(check: Check) -> object:
    return check.kind, check.passed, check.gives, check.optional


@lru_cache(_REMEMBERED)
def failures_in(known: Knowledge) -> Knowledge:
    return Knowledge(checks=frozenset(check for check in known.checks if not check.passed))


@lru_cache(_REMEMBERED)
def failed_sites(known: Knowledge) -> frozenset[Site]:
    return frozenset(check.site for check in known.checks if not check.passed)


@lru_cache(_REMEMBERED)
def after_decoding(known: Knowledge) -> Knowledge:
    """Text that may hold `%` may hold any character once it is decoded."""
    if "lacks:%" in known.holds:
        return known

    def kept(atoms: frozenset[str]) -> frozenset[str]:
        return frozenset(atom for atom in atoms if not atom.startswith(("lacks:", "escaped:")))

    return Knowledge(kept(known.holds), frozenset(check._replace(gives=kept(check.gives)) for check in known.checks))


def forget_combinations() -> None:
    """What is remembered names places in files, and would keep the files in memory."""
    for remembered in (_sum, _census, _common, _with_optional, enclosing, failures_in, failed_sites, after_decoding):
        remembered.cache_clear()


Key = tuple[Origin, str]
"""An origin, and the view of it that was tested. The empty view is the whole value."""
Facts = Mapping[Key, Knowledge]

NO_FACTS: Facts = {}
THROWN = "thrown"
"""The view under which the facts at a throw name what the exception carries."""
SETTINGS: Key = (Origin("settings"), "")
"""Holds the names of the settings that must differ from their defaults for the path to be taken."""


@lru_cache(_REMEMBERED)
def enclosing(origin: Origin) -> tuple[Key, ...]:
    """The whole of the origin, and then of each object that it is a field of."""
    return tuple((Origin(origin.kind, origin.path[:length]), "") for length in range(len(origin.path), -1, -1))


def needs_setting(name: str) -> Facts:
    return {SETTINGS: Knowledge(frozenset({name}))}


def both(first: Facts, second: Facts) -> Facts:
    if not second or first is second:
        return first
    if not first:
        return second
    facts = {**first, **second}
    if len(facts) < len(first) + len(second):
        for key, known in second.items():
            if (old := first.get(key)) is not known and old is not None:
                facts[key] = _sum(old, known)
    return facts


def unusual(paths: Sequence[Facts]) -> list[bool]:
    """Which paths need a setting that another does without."""
    needs = [facts.get(SETTINGS, NOTHING).holds for facts in paths]
    distinct = set(needs)
    if len(distinct) == 1:
        return [False] * len(paths)
    return [any(other < need for other in distinct) for need in needs]


def meet(paths: Sequence[Facts]) -> Facts:
    """What holds whichever path was taken, the operator's settings being the defaults where that is a choice."""
    first = paths[0]
    for facts in paths:
        if facts is not first:
            break
    else:
        return first
    paths = list({id(facts): facts for facts in paths}.values()) if len(paths) > 2 else paths
    needs = first.get(SETTINGS)
    for facts in paths:
        if facts.get(SETTINGS) is not needs:
            break
    else:
        return _shared(paths)
    flags = unusual(paths)
    met = _shared([facts for facts, flag in zip(paths, flags, strict=True) if not flag])
    for facts in compress(paths, flags):
        for key, known in facts.items():
            if known.checks and (old := met.get(key, NOTHING)) is not known:
                met[key] = _with_optional(old, known)
    return met


def _shared(paths: Sequence[Facts]) -> dict[Key, Knowledge]:
    first, *others = paths
    met = {**first}
    differing: dict[Key, None] = {}
    for facts in others:
        if facts != first:
            met |= facts
            differing |= {key: None for key, known in first.items() if facts.get(key) is not known}
            differing |= dict.fromkeys(facts.keys() - first.keys())
    for key in differing:
        known = met[key] = _common(*[facts.get(key) or _inherited(facts, key) for facts in paths])
        if not (known.holds or known.checks):
            del met[key]
    return met


@lru_cache(_REMEMBERED)
def _with_optional(usual: Knowledge, configured: Knowledge) -> Knowledge:
    made = {check.site for check in usual.checks}
    extra = {check._replace(optional=True) for check in configured.checks if check.site not in made}
    return Knowledge(usual.holds, usual.checks | extra) if extra else usual


def _inherited(facts: Facts, key: Key) -> Knowledge:
    """A field or view of something absent is absent too."""
    for outer in enclosing(key[0])[:-1]:
        known = facts.get(outer)
        if known and (HARMLESS in known.holds or VACUOUS in known.holds):
            return known
    return NOTHING


_FEW_CHECKS = 4
_SEARCHES = ("deny-list", "suffix", "prefix", "unknown")


@lru_cache(_REMEMBERED)
def _common(*options: Knowledge) -> Knowledge:
    real = [known for known in options if HARMLESS not in known.holds and VACUOUS not in known.holds]
    if not real:
        return next((known for known in options if HARMLESS not in known.holds), options[0])
    first = real[0]
    if all(known == first for known in real):
        return first
    holds = first.holds.intersection(*[known.holds for known in real])
    checks = reduce(_merged, [known.checks for known in real])
    if len(checks) > _FEW_CHECKS:
        # A search for some text that the paths have now rejoined after decided nothing, and need not be carried on.
        idle = {check.site for check in checks if not check.passed and check.kind in _SEARCHES}
        checks -= {check for check in checks if check.site in idle} if idle else set()
    return Knowledge(holds, checks)
