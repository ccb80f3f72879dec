"""Looks up and reads the proxies that entries start. A proxy runs on the user's machine, and sees every message."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.job import Job
from vetmark._audit.stage import Draft, Facts
from vetmark._audit.stages.advisories import look_up_advisories
from vetmark._audit.stages.conduct import examine_conduct
from vetmark._audit.stages.release import obtain_release
from vetmark._code.analysis import Analysis
from vetmark._code.program import Program
from vetmark._code.stack import on_deep_stack
from vetmark._rules.registry import rules_of
from vetmark.model import Location, Surface
from vetmark.model._claims import Claim
from vetmark.model._coverage import Check, Coverage, Status
from vetmark.model._outline import Outline
from vetmark.model._release import Release
from vetmark.model._subject import Opaque, Package, Proxy

_WORST_LAST: tuple[Status, ...] = ("done", "partial", "skipped", "failed")


@dataclass(frozen=True, kw_only=True)
class _ProxyFacts(Facts):
    outline: Outline


def examine_proxies(dossiers: Sequence[Dossier]) -> Iterator[Facts]:
    """For each server, what its proxies add. One that several share is read once."""
    examined: dict[Proxy, Dossier] = {}
    for dossier in dossiers:
        draft = Draft(coverage=dict(dossier.coverage))
        for proxy in dossier.subject.proxies:
            if proxy not in examined:
                examined[proxy] = _examined(dossier.of_proxy(proxy))
            _add(examined[proxy], draft)
        yield draft.close(Facts())


def _examined(proxy: Dossier) -> Dossier:
    source = proxy.subject.source
    if isinstance(source, Opaque):
        return proxy.plus(Facts(coverage=(Coverage("source", "failed", source.reason),)))
    proxy = proxy.plus(obtain_release(proxy))
    if proxy.release:
        proxy.progress(f"Reading the source of {proxy.subject.name}")
        proxy = proxy.plus(on_deep_stack(partial(_read, proxy, proxy.release)))
    if proxy.release or isinstance(source, Package):
        proxy = proxy.plus(look_up_advisories(proxy, (), proxy.coverage.get("source"), proxy.outline))
    return proxy


def _read(proxy: Job, release: Release) -> _ProxyFacts:
    """It has no tools, so there is no argument to trace."""
    analysis = Analysis(Program(release.root, release.files))
    analysis.discover(release.entry)
    examined = examine_conduct(proxy, analysis, Surface(), {})
    gaps = [*release.gaps, *examined.gaps]
    gaps += [f"{path}: {why}" for path, why in analysis.program.unread.items()][:2]
    coverage = Coverage("source", "partial" if gaps else "done", "; ".join(dict.fromkeys(gaps)))
    return _ProxyFacts(claims=examined.claims, secrets=examined.secrets, coverage=(coverage,), outline=examined.outline)


def _add(proxy: Dossier, draft: Draft) -> None:
    name, version = proxy.subject.name, proxy.release and proxy.release.artifact.version
    label = f"{name} {version}" if version else name
    applicable = {rule.id for family in ("malware", "supply") for rule in rules_of(family)}
    draft.claims += (_of_proxy(claim, name, label) for claim in proxy.claims if claim.rule.id in applicable)
    draft.secrets += proxy.secrets
    read = "was read for malicious code" if proxy.release else "could not be read"
    draft.notes.append(f"It is reached through {label}, which {read}.")

    source = proxy.coverage["source"]
    # A proxy that was read does not make a server's unread source count as analysed.
    if source.status == "failed" or (source.status == "partial" and "source" in draft.coverage):
        _cover(draft, "source", source, label)
    elif source.status == "partial":
        draft.notes.append(f"Of its proxy {label}: {source.reason}.")
    if advisories := proxy.coverage.get("advisories"):
        _cover(draft, "advisories", advisories, label)


def _cover(draft: Draft, check: Check, proxy: Coverage, label: str) -> None:
    """The worse of the server's coverage and its proxy's."""
    own = draft.coverage.get(check)
    if not own:
        alone = Coverage(check, "partial", "only its proxy was looked up") if check == "advisories" else proxy
        own = alone if proxy.status == "done" else Coverage(check, proxy.status)
    reasons = (own.reason, proxy.reason and f"{proxy.reason} (its proxy {label})")
    draft.cover(check, max(own.status, proxy.status, key=_WORST_LAST.index), "; ".join(filter(None, reasons)))


def _of_proxy(claim: Claim, name: str, label: str) -> Claim:
    def placed(location: Location | None) -> Location | None:
        is_in_file = location and location.file
        return (
            msgspec.structs.replace(location, file=f"{name}/{location.file}") if location and is_in_file else location
        )

    return msgspec.structs.replace(
        claim,
        message=f"Its proxy {label}: {claim.message}",
        cause=f"proxy {name} {claim.cause}",
        location=placed(claim.location),
        evidence=tuple(msgspec.structs.replace(each, location=placed(each.location)) for each in claim.evidence),
        trace=(),
    )
