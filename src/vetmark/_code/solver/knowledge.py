"""What the checks on a path have established about each origin."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from vetmark._code.source_file import Site

ARGUMENT = "argument"
TOOL_NAME = "tool-name"
ENVIRONMENT = "environment"


class Origin(NamedTuple):
    """Where a value came from. For an argument, `path` starts with the parameter's name."""

    kind: str
    path: tuple[str, ...] = ()


HARMLESS = "harmless"
"""Absent, a number, or one of a fixed set."""
VACUOUS = "vacuous"
"""This path does not use the value as text, so it needs no check and spoils none."""
NO_DASH = "no-dash"
NOT_ABSOLUTE = "not-absolute"
ABSOLUTE = "absolute"
CONTAINED = "contained"
LINKS_RESOLVED = "links-resolved"
HOST_FIXED = "host-fixed"
ADDRESS_CHECKED = "address-checked"
PROGRAM_FIXED = "program-fixed"
QUOTED_WITH_OTHERS = "quoted-with-others"
"""Quoted only as part of a whole command, so that the shell which runs that command finds it bare."""

TOKENS = (*";&|`$\n()<>'\"\\ /%#?@:.[{_=*", "..")
"""The characters that matter to some sink."""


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
        if self is other or self is NOTHING:
            return other
        if VACUOUS in self.holds or VACUOUS in other.holds:
            return (
                other if VACUOUS in self.holds and (other.holds or other.checks) else self if self != NOTHING else other
            )
        if not other.checks:
            return self if other.holds <= self.holds else Knowledge(self.holds | other.holds, self.checks)
        if other.holds <= self.holds and other.checks <= self.checks:
            return self
        # A loop over allowed values fails its test until it passes it.
        passed = {check.site for check in other.checks if check.passed and check.gives and check.gives <= other.holds}
        checks = frozenset(check for check in self.checks | other.checks if check.passed or check.site not in passed)
        return Knowledge(self.holds | other.holds, checks)


NOTHING = Knowledge()

Key = tuple[Origin, str]
"""An origin, and the view of it that was tested. The empty view is the whole value."""
Facts = Mapping[Key, Knowledge]

NO_FACTS: Facts = {}
SETTINGS: Key = (Origin("settings"), "")
"""Holds the names of the settings that must differ from their defaults for the path to be taken."""


def needs_setting(name: str) -> Facts:
    return {SETTINGS: Knowledge(frozenset({name}))}


def both(first: Facts, second: Facts) -> Facts:
    if not second or first is second:
        return first
    if not first:
        return second
    facts = dict(first)
    for key, known in second.items():
        old = facts.get(key)
        facts[key] = known if old is None or old is known else old.plus(known)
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
    if all(facts is first for facts in paths):
        return first
    flags = unusual(paths)
    usual = [facts for facts, flag in zip(paths, flags, strict=True) if not flag]
    met: dict[Key, Knowledge] = {}
    for key in {key: None for facts in usual for key in facts}:
        known = first.get(key, NOTHING)
        if known is not NOTHING and all(facts.get(key) is known for facts in usual):
            met[key] = known
            continue
        known = _common(facts.get(key) or _inherited(facts, key) for facts in usual)
        if known.holds or known.checks:
            met[key] = known
    for facts in (facts for facts, flag in zip(paths, flags, strict=True) if flag):
        for key, known in facts.items():
            old = met.get(key, NOTHING)
            made = {check.site for check in old.checks}
            extra = {check._replace(optional=True) for check in known.checks if check.site not in made}
            if extra:
                met[key] = Knowledge(old.holds, old.checks | extra)
    return met


def _inherited(facts: Facts, key: Key) -> Knowledge:
    """A field or view of something absent is absent too."""
    origin = key[0]
    for length in range(len(origin.path), 0, -1):
        known = facts.get((Origin(origin.kind, origin.path[:length]), ""))
        if known and (HARMLESS in known.holds or VACUOUS in known.holds):
            return known
    return NOTHING


_FEW_CHECKS = 4
_SEARCHES = ("deny-list", "suffix", "prefix", "unknown")


def _common(each: Iterable[Knowledge]) -> Knowledge:
    options = list(each)
    real = [known for known in options if HARMLESS not in known.holds and VACUOUS not in known.holds]
    if not real:
        return next((known for known in options if HARMLESS not in known.holds), options[0])
    if len(real) == 1:
        return real[0]
    first = real[0]
    if all(known is first for known in real):
        return first
    holds = first.holds.intersection(*[known.holds for known in real])
    checks = first.checks.union(*[known.checks for known in real])
    if len(checks) > _FEW_CHECKS:
        # A search for some text that the paths have now rejoined after decided nothing, and need not be carried on.
        idle = {check.site for check in checks if not check.passed and check.kind in _SEARCHES}
        checks = frozenset([check for check in checks if check.site not in idle])
    return Knowledge(holds, checks)
