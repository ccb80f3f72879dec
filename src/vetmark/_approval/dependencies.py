"""The dependencies that a server's launcher would install today."""

import msgspec

from vetmark._audit.dossier import Dossier
from vetmark.model._subject import Package


def resolved_dependencies(dossier: Dossier) -> dict[str, str] | None:
    """None where they cannot be resolved. The same with and without `--run`, so that any two compare."""
    if not dossier.release or not dossier.release.ecosystem:
        return None
    from vetmark._audit.stages.advisories import known_malware
    from vetmark._releases.dependencies import resolve_dependencies
    from vetmark._releases.request import Request

    if known_malware(dossier):
        return None
    source = dossier.subject.source
    request = Request(
        release=dossier.release,
        offline=dossier.options.offline,
        also_install=dossier.subject.launch.also_install,
        extras=source.extras if isinstance(source, Package) else (),
    )
    resolved = resolve_dependencies(request, dossier.progress)
    versions: dict[str, list[str]] = {}
    for ecosystem, name, version in sorted(set(map(msgspec.structs.astuple, resolved.dependencies))):
        versions.setdefault(f"{ecosystem}:{name}", []).append(version)
    return None if resolved.failure else {package: " ".join(each) for package, each in versions.items()}
