"""The trust score: 100, less what each category loses to its findings, then capped by the worst finding."""

from collections import Counter
from collections.abc import Sequence

from vetmark._rules.registry import family_of
from vetmark._untrusted.wording import listed
from vetmark.model import Coverage, Finding, Score, Severity
from vetmark.model._findings import SEVERITIES, rank
from vetmark.model._score import Deduction, band_of

CREDENTIALS, EXECUTION, EXFILTRATION = "credential access", "unsafe execution", "exfiltration"
OBFUSCATION, DEPENDENCIES = "obfuscation", "dependencies"

WEIGHTS = {CREDENTIALS: 35, EXECUTION: 30, EXFILTRATION: 20, OBFUSCATION: 10, DEPENDENCIES: 5}
PERCENT_LOST: dict[Severity, int] = {"critical": 100, "high": 60, "medium": 25, "low": 5, "info": 0}
CAPS: dict[Severity, int] = {"critical": 59, "high": 69}

_EMBEDDED_MALICIOUS_CODE = 506
_BY_FAMILY = {"dataflow": EXECUTION, "transport": EXECUTION, "auth": EXECUTION, "supply": DEPENDENCIES}
_BY_FAMILY_WHERE_NO_CWE_FITS = {"malware": EXECUTION, "runtime": EXECUTION}
_CWES = {
    CREDENTIALS: {256, 259, 260, 312, 321, 522, 526, 532, 538, 552, 798},
    EXECUTION: {22, 23, 36, 59, 73, 74, 77, 78, 88, 89, 94, 95, 250, 494, 502, 918, 943, 1336},
    EXFILTRATION: {200, 201, 319, 359, 497, 514, 515, 923},
    OBFUSCATION: {451, 656, 912, 1007},
    DEPENDENCIES: {829, 1104, 1357, 1395},
}
_CHECKED = ("done", "partial")
_SIGHT = ("tools", "text", "source")
_SCORED = (*_SIGHT, "advisories")


def trust_score(findings: Sequence[Finding], coverage: Sequence[Coverage]) -> Score:
    checks = {each.check: each for each in coverage}
    source, advisories = checks["source"], checks["advisories"]
    if source.status not in _CHECKED:
        return Score(reason="no source was analysed")

    counted = [finding for finding in findings if PERCENT_LOST[finding.severity]]
    deductions = []
    for category, weight in WEIGHTS.items():
        within = [each for each in counted if category_of(family_of(each.rule), each.cwe) == category]
        if category == DEPENDENCIES and advisories.status not in _CHECKED:
            deductions.append(_deduction(category, weight, "not checked, so it earns nothing", within))
        elif within:
            percent = min(100, sum(PERCENT_LOST[each.severity] for each in within))
            deductions.append(_deduction(category, -(-weight * percent // 100), _tally(within), within))
    value = 100 - sum(each.points for each in deductions)

    worst = SEVERITIES[max((rank(each.severity) for each in counted), default=0)]
    if value > (cap := CAPS.get(worst, 100)):
        capping = [each for each in counted if each.severity == worst]
        deductions.append(_deduction("cap", value - cap, f"a {worst} finding caps the score at {cap}", capping))
        value = cap

    unseen = [each.check for each in coverage if each.incomplete and each.check in _SIGHT]
    if unseen and value > CAPS["high"]:
        # What was not seen could hold a high finding, so any better score would reward hiding one.
        return Score(reason=f"the audit is incomplete: {listed(unseen)} only in part")
    partly = listed(each.check for each in checks.values() if each.status == "partial" and each.check in _SCORED)
    reason = f"covers only what was checked: {partly} in part" if partly else ""
    return Score(value=value, band=band_of(value), deductions=tuple(deductions), reason=reason)


def category_of(family: str, cwes: Sequence[int]) -> str | None:
    """None for a finding that only its cap counts for, such as an instruction hidden in a description."""
    if family == "supply" and _EMBEDDED_MALICIOUS_CODE in cwes:
        return EXECUTION
    by_cwe = next((category for cwe in cwes for category, members in _CWES.items() if cwe in members), None)
    by_default = _BY_FAMILY_WHERE_NO_CWE_FITS.get(family) if cwes else None
    return _BY_FAMILY.get(family) or by_cwe or by_default


def _deduction(category: str, points: int, reason: str, findings: Sequence[Finding]) -> Deduction:
    fingerprints = tuple(each.fingerprint for each in findings)
    return Deduction(category=category, points=points, reason=reason, fingerprints=fingerprints)


def _tally(findings: Sequence[Finding]) -> str:
    counts = Counter(each.severity for each in findings)
    tally = listed(f"{counts[severity]} {severity}" for severity in PERCENT_LOST if severity in counts)
    return f"{tally} finding{'s' * (len(findings) > 1)}"
