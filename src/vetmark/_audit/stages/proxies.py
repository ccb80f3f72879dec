"""Looks up and reads the proxies that entries start. A proxy runs on the user's machine, and sees every message."""

from collections.abc import Sequence
from functools import partial

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark._audit.stages.advisories import look_up_advisories
from vetmark._audit.stages.conduct import examine_conduct
from vetmark._audit.stages.release import obtain_release
from vetmark._code.analysis import Analysis
from vetmark._code.program import Program
from vetmark._code.room import with_room
from vetmark._rules.registry import rules_of
from vetmark.model import Location
from vetmark.model._claims import Claim
from vetmark.model._coverage import Check, Coverage, Status
from vetmark.model._release import Release
from vetmark.model._subject import Opaque, Proxy

_WORST_LAST: tuple[Status, ...] = ("done", "partial", "skipped", "failed")


def examine_proxies(dossiers: Sequence[Dossier]) -> None:
    examined: dict[Proxy, Dossier] = {}
    for dossier in dossiers:
        for proxy in dossier.subject.proxies:
            if proxy not in examined:
                examined[proxy] = _examined(dossier.of_proxy(proxy))
            _add(examined[proxy], dossier)


def _examined(proxy: Dossier) -> Dossier:
    if isinstance(proxy.subject.source, Opaque):
        proxy.cover("source", "failed", proxy.subject.source.reason)
        return proxy
    obtain_release(proxy)
    if proxy.release:
        proxy.progress(f"Reading the source of {proxy.subject.name}")
        with_room(partial(_read, proxy, proxy.release))
        look_up_advisories(proxy)
    return proxy


def _read(proxy: Dossier, release: Release) -> None:
    """It has no tools, so there is no argument to trace."""
    analysis = Analysis(Program(release.root, release.files))
    analysis.discover(release.entry)
    gaps = [*release.gaps, *examine_conduct(proxy, analysis)]
    gaps += [f"{path}: {why}" for path, why in analysis.program.unread.items()][:2]
    proxy.cover("source", "partial" if gaps else "done", "; ".join(dict.fromkeys(gaps)))


def _add(proxy: Dossier, dossier: Dossier) -> None:
    name, version = proxy.subject.name, proxy.release and proxy.release.artifact.version
    label = f"{name} {version}" if version else name
    applicable = {rule.id for family in ("malware", "supply") for rule in rules_of(family)}
    dossier.claims += (_of_proxy(claim, name, label) for claim in proxy.claims if claim.rule.id in applicable)
    dossier.secrets += proxy.secrets
    read = "was read for malicious code" if proxy.release else "could not be read"
    dossier.notes.append(f"It is reached through {label}, which {read}.")

    source = proxy.coverage["source"]
    # A proxy that was read does not make a server's unread source count as analysed.
    if source.status == "failed" or (source.status == "partial" and "source" in dossier.coverage):
        _cover(dossier, "source", source, label)
    elif source.status == "partial":
        dossier.notes.append(f"Of its proxy {label}: {source.reason}.")
    if advisories := proxy.coverage.get("advisories"):
        _cover(dossier, "advisories", advisories, label)


def _cover(dossier: Dossier, check: Check, proxy: Coverage, label: str) -> None:
    """The worse of the server's coverage and its proxy's."""
    own = dossier.coverage.get(check)
    if not own:
        alone = Coverage(check, "partial", "only its proxy was looked up") if check == "advisories" else proxy
        own = alone if proxy.status == "done" else Coverage(check, proxy.status)
    reasons = (own.reason, proxy.reason and f"{proxy.reason} (its proxy {label})")
    dossier.cover(check, max(own.status, proxy.status, key=_WORST_LAST.index), "; ".join(filter(None, reasons)))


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
