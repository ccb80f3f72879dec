"""Whether what is known of a value makes it safe at its sink, and if not, why its guard fails."""

import re
from collections.abc import Set
from dataclasses import replace

from vetmark._code.flows.children import INPUT, MODULE, QUOTED_FOR_WINDOWS, VARIABLES
from vetmark._code.flows.records import Reach, Verdict
from vetmark._code.solver.checks import BACKSLASHED, DOUBLED
from vetmark._code.solver.knowledge import (
    ABSOLUTE,
    ADDRESS_CHECKED,
    AS_RELATIVE,
    AT_START,
    CONTAINED,
    HARMLESS,
    HOST_FIXED,
    IS_URL,
    JUST_STORED,
    LINKS_RESOLVED,
    NO_DASH,
    NOT_ABSOLUTE,
    PROGRAM_FIXED,
    QUOTED_WITH_OTHERS,
    STORED,
    Check,
    escaped,
    lacks,
)
from vetmark._code.solver.values import GUESSED, HOLE, MANY, NORMALISED, PATH, RESETS, ROOTED, UNCERTAIN, Taint
from vetmark._code.source_file import Site

SAFE = Verdict("safe")
_QUOTES_COUNTED = 4000
_SECOND_SHELL = re.compile(r"\b(?:(?:ba|z)?sh -l?c|ssh|adb .*shell) ")
_OPENING_QUOTE = re.compile(r"""[\s(=,]["'`]""")
_FILE_USES = ("file-read", "file-write", "file-delete", "file-list", "extract")
_GUARDS_OF = {
    "path": (
        "prefix-without-separator",
        "prefix-before-resolving",
        "deny-list",
        "replace",
        "replace-first",
        "denied-folder",
    ),
    "request": ("url-prefix", "host-suffix", "host-text", "url-text"),
    "argument": ("deny-list", "allow-list"),
    "text": ("replace-first", "deny-list", "replace", "allow-list", "first-word", "prefix"),
}


def family(use: str) -> str:
    """The name by which a barrier's `clears` covers this use."""
    return "path" if use in _FILE_USES else use


def open_quote(before: str, quotes: str) -> str:
    """The quote that the text has opened and not closed."""
    current = ""
    for match in re.finditer(r"\\.|[\"'`]", before[-_QUOTES_COUNTED:], re.S):
        if match[0] == current:
            current = ""
        elif not current and match[0] in quotes:
            current = match[0]
    return current


def let_through(reach: Reach, holds: frozenset[str]) -> tuple[str, ...]:
    """The characters with which the value can break out of its place in the text."""

    def passing(tokens: str, escapes: bool) -> tuple[str, ...]:
        return tuple(t for t in tokens if f"lacks:{t}" not in holds and not (escapes and f"escaped:{t}" in holds))

    before = reach.taint.before
    if reach.use == "shell":
        quote = open_quote(before, "\"'")
        special = {"'": "'", '"': '"$`', "": ";&|$`\n>"}[quote]
        # A backslash of the caller's undoes the one that was put before a character.
        return passing(special, quote != "'") or (passing(special, False) and passing("\\", True))
    if reach.dialect == INPUT:
        return passing("\n", True)
    if reach.use == "template":
        return passing("{", False)
    quote = open_quote(before, '"' if reach.dialect == "AppleScript" else "\"'`")
    if reach.use == "query":
        if HOLE in before and _OPENING_QUOTE.search(before[-2:]):
            # Text that is not known may have left the count of quotes wrong.
            quote = before[-1]
        if before.rstrip(HOLE).endswith("["):
            return passing("]", False) and passing("[", False) and ("]",)
        if quote in ("'", '"') and f"escaped:{quote}" in holds and BACKSLASHED in holds and DOUBLED not in holds:
            return passing(quote, False) if "plain-backslash" in reach.traits else passing("\\", True)
        if quote in ("'", '"') and DOUBLED in holds and "backslash-escapes" in reach.traits:
            return passing(quote + "\\", True)
        return passing(quote, True) if quote else passing(" (", False) and passing(" (;'", False)
    if not quote and {"lacks:a", "lacks:["} <= holds:
        return ()
    if not quote:
        return passing("(", False) + (passing(";", False) if reach.dialect in ("PowerShell", "AppleScript") else ())
    if reach.dialect == "PowerShell":
        return passing("'" if quote == "'" else '"$', quote != "'")
    if f"lacks:{quote}" in holds:
        return passing("$", True) if quote == "`" else ()
    return passing(quote + "\\", True)


def _is_safe(reach: Reach, holds: frozenset[str]) -> bool:
    use, taint = reach.use, reach.taint
    # A quoting function protects a word that stands bare, not one inside further quotes.
    requoted = use == "shell" and bool(
        open_quote(taint.before, "\"'") or (QUOTED_WITH_OTHERS in holds and _SECOND_SHELL.search(taint.before[:300]))
    )
    requoted |= use == "query" and open_quote(taint.before, "\"'`") == "'"
    # Encoding leaves the name of a host as it is.
    requoted |= use == "request" and taint.before.endswith("://") and "lacks:/" in holds
    if HARMLESS in holds or (f"safe:{family(use)}" in holds and (not requoted or "safe:quotes" in holds)):
        return True
    if use == "shell" and QUOTED_WITH_OTHERS in holds and _SECOND_SHELL.search(taint.before[:300]):
        return lacks(*";&|$`\n") <= holds
    if use == "argument":
        if AT_START in holds and taint.view == "piece" and MANY in taint.marks:
            tests = (check for check in taint.known.checks if NO_DASH in check.gives and AT_START not in check.gives)
            return any(check.kind == "dash" or "lacks: " in check.gives for check in tests)
        return NO_DASH in holds or ROOTED in taint.marks
    if use == "program":
        return PROGRAM_FIXED in holds or (bool(reach.program) and bool({CONTAINED, "lacks:/", "lacks:.."} & holds))
    if use == "request":
        if not taint.before and not taint.view and (ROOTED in taint.marks or _is_in_a_folder(taint)):
            return True
        return reach.agent_checks or bool({HOST_FIXED, ADDRESS_CHECKED} & holds) or "lacks:." in holds
    if use == "request-path":
        return bool({"lacks:/", "lacks:.."} & holds)
    if reach.dialect == MODULE and not taint.before:
        return CONTAINED in holds
    if use in ("deserialise", "attribute", "pipeline") or reach.dialect == VARIABLES:
        return False
    if reach.dialect == MODULE and taint.before and PATH not in taint.marks and "/" not in taint.before:
        return True
    if use in _FILE_USES or (reach.dialect == MODULE and PATH in taint.marks):
        if IS_URL in holds and not taint.before and PATH not in taint.marks and not taint.view:
            return True
        anchored = NOT_ABSOLUTE in holds or (bool(taint.before) and RESETS not in taint.marks)
        whole = (check for check in taint.known.checks if CONTAINED in check.gives and AS_RELATIVE not in check.gives)
        bare = AS_RELATIVE in holds and not (
            anchored or taint.view or (NORMALISED in taint.marks and RESETS not in taint.marks)
        )
        contained = CONTAINED in holds and (not bare or any(whole))
        return contained or "lacks:/" in holds or taint.view == "host" or ("lacks:.." in holds and anchored)
    return not let_through(reach, holds)


def _is_in_a_folder(taint: Taint) -> bool:
    """A path that was resolved and found there is no URL."""
    return {PATH, NORMALISED} <= taint.marks and CONTAINED in taint.known.holds


def judge(reach: Reach, refusing: Set[Site]) -> Verdict:
    """`refusing` are the checks whose failure throws on some path."""
    taint = reach.taint
    holds, checks = (
        taint.known.holds,
        sorted(taint.known.checks, key=lambda check: (*check.site.order, check.passed, check.kind)),
    )
    verdict = _residue(reach, holds, checks) if _is_safe(reach, holds) else _unguarded(reach, checks, refusing)
    if reach.use == "request" and verdict.state == "open" and verdict.weakness in ("", "host-text", "off-by-default"):
        tests = (check for check in checks if check.kind in ("host-lookup", "host-text"))
        if (first := next(tests, None)) and first.kind == "host-lookup":
            verdict = replace(verdict, first_test=first.site)
    if verdict.state == "open" and STORED in holds and JUST_STORED not in holds and not verdict.weakness:
        return Verdict("unsure", "stored-name", next((each.site for each in checks if STORED in each.gives), None))
    if verdict.state == "open" and _may_stand_in_quotes(reach, holds):
        return Verdict("unsure", "quotes")
    if verdict.state == "open" and reach.dialect == QUOTED_FOR_WINDOWS:
        return Verdict("unsure", "windows")
    if verdict.state == "open" and GUESSED in taint.marks:
        return Verdict("unsure", "guessed-call")
    if verdict.state == "open" and UNCERTAIN in taint.marks:
        return Verdict("unsure", "unmodelled-call")
    return verdict


def _may_stand_in_quotes(reach: Reach, holds: frozenset[str]) -> bool:
    """A script that is put together of many pieces may have lost count of its quotes on the way."""
    before = reach.taint.before
    in_doubt = reach.use == "code" and '"' in before and (HOLE in before or len(before) > _QUOTES_COUNTED)
    return in_doubt and not open_quote(before, '"') and escaped('"', "\\") <= holds


def _residue(reach: Reach, holds: frozenset[str], checks: list[Check]) -> Verdict:
    """What a guard that holds still leaves open."""
    if HARMLESS in holds:
        return SAFE
    by_folder = reach.use in ("file-read", "file-write") and CONTAINED in holds and not {"lacks:/", "safe:path"} & holds
    if by_folder and not any(LINKS_RESOLVED in check.gives for check in checks):
        return Verdict("open", "links", next((check.site for check in checks if CONTAINED in check.gives), None))
    by_address = reach.use == "request" and ADDRESS_CHECKED in holds and HOST_FIXED not in holds
    if by_address and reach.follows_redirects and not reach.agent_checks:
        return Verdict("open", "redirects", next((check.site for check in checks if check.kind == "address"), None))
    return SAFE


def _unguarded(reach: Reach, checks: list[Check], refusing: Set[Site]) -> Verdict:
    holds = reach.taint.known.holds
    failed = {check.site for check in checks if not check.passed}
    passed = [check for check in checks if check.passed]

    def suffices(chosen: list[Check]) -> Check | None:
        """The check that would do most, if these held on every path."""
        if not _is_safe(reach, holds.union(*(check.gives for check in chosen))):
            return None
        return next((check for check in chosen if _is_safe(reach, holds | check.gives)), chosen[0])

    if reach.use == "request" and (lookup := next((each for each in checks if each.kind == "lookup"), None)):
        return Verdict("open", "failed-lookup", lookup.site)

    def in_doubt(check: Check) -> Verdict:
        """What a check leaves open where it runs is open whether or not it can be skipped."""
        left = _residue(reach, holds | check.gives, checks)
        return left if left.state == "open" else Verdict("unsure", "some-paths", check.site)

    gates = [check for check in passed if check.site not in failed and not check.optional]
    bypassed = (
        reach.use in _FILE_USES and any(ABSOLUTE in check.gives for check in passed) and NOT_ABSOLUTE not in holds
    )
    # An absolute path that left by a way of its own never met the checks that relative ones go on to.
    forks = {check.site for check in passed if check.kind == "absolute"}
    left_early = bypassed and ABSOLUTE in holds and any(c.kind == "not-absolute" and c.site in forks for c in passed)
    if not left_early and (check := suffices([each for each in gates if each.kind != "not-absolute" or not bypassed])):
        return in_doubt(check)
    outcomes = {(check.site, check.passed) for check in checks if check.kind == "unknown"}
    for check in checks:
        # Code that is refused for what it holds is screened by a list, and none is complete.
        screens = reach.use == "code" and not check.passed and not reach.taint.before
        if (
            check.kind == "unknown"
            and (check.site, not check.passed) not in outcomes
            and not (check.optional or screens)
        ):
            return Verdict("unsure", "unknown-check", check.site)
    optional = [check for check in passed if check.optional]
    if optional and (check := suffices([*optional, *gates])) and check.optional:
        return Verdict("open", "off-by-default", check.site)
    sound = [each for each in passed if each.kind in ("containment", "allow-list", "address", "library")]
    # The same test may be made again for another end, such as display. The one that refuses is the guard.
    check = suffices([each for each in sound if each.site in refusing]) or suffices(sound)
    if check and check.site in failed:
        # One that does refuse, and yet has a way round, usually allows everything only when it is so configured.
        refuses = check.site in refusing
        return in_doubt(check) if refuses else Verdict("open", "result-ignored", check.site)

    if reach.use == "argument" and (check := next((each for each in checks if each.kind == "dash"), None)):
        return Verdict("open", "deny-list", check.site)
    group = family(reach.use) if family(reach.use) in _GUARDS_OF else "text"
    for kind in _GUARDS_OF[group]:
        for check in checks:
            if check.kind == kind and _is_attempt(check, group, failed):
                through = let_through(reach, holds) if group == "text" and reach.use != "program" else ()
                return Verdict("open", "off-by-default" if check.optional else kind, check.site, through)
    if reach.transaction and not {"lacks:;"} & holds:
        return Verdict("open", "transaction", reach.transaction)
    return Verdict("open")


def _is_attempt(check: Check, group: str, failed: set[Site]) -> bool:
    """A test that both outcomes pass decides something else, and guards nothing."""
    if check.kind in ("prefix-without-separator", "prefix-before-resolving", "host-text", "host-suffix", "url-prefix"):
        return check.site not in failed or (not check.passed and check.kind == "host-text")
    if check.kind == "denied-folder":
        return check.passed
    if not check.passed or check.site in failed:
        return False
    return (
        group != "path"
        or bool({"lacks:..", "lacks:/"} & check.gives)
        or (check.kind != "deny-list" and not check.gives)
    )
