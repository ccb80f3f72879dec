"""What the rules on published advisories have in common."""

from vetmark._rules.supply.facts import Advisories
from vetmark.model._advisory import Advisory
from vetmark.model._artifact import Dependency
from vetmark.model._findings import Evidence, Severity, rank


def flaws_in(advisories: Advisories) -> list[Advisory]:
    """All but reports of malware, the gravest first."""
    return sorted((each for each in advisories.found if not each.malware), key=lambda each: -rank(severity_of(each)))


def doubt_of(advisories: Advisories) -> str:
    return (
        "" if advisories.is_published else "proof that these files are the published release of that name and version"
    )


def evidence_of(advisory: Advisory) -> Evidence:
    grade = "malware" if advisory.malware else advisory.severity or "not graded"
    text = f"{label_of(advisory.package)}: {advisory.id} ({grade})" + (
        f" {advisory.summary}" if advisory.summary else ""
    )
    notes = [f"fixed in {advisory.fixed}"] if advisory.fixed else []
    notes += [f"also {', '.join(advisory.aliases)}"] if advisory.aliases else []
    return Evidence("observation", text, "; ".join(notes))


def public_name(advisory: Advisory) -> str:
    return min((name for name in (advisory.id, *advisory.aliases) if name.startswith("CVE-")), default=advisory.id)


def severity_of(advisory: Advisory) -> Severity:
    return advisory.severity or "medium"


def label_of(package: Dependency) -> str:
    return f"{package.name} {package.version}"
