"""What a server is, what it can do and how far it was checked, for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from vetmark._credentials.narrowing import narrower
from vetmark._render.phrases import (
    ORIGINS,
    entry_facts,
    irreversible_tools,
    marks,
    provenance,
    secret_names,
    tools_by_effect,
)
from vetmark._render.terminal import Row, joined, labelled, line
from vetmark._render.text.runtime import runtime_rows
from vetmark._untrusted.wording import listed
from vetmark.model import Capability, Coverage, ServerReport

_GAP_STYLES = {"partial": "yellow", "skipped": "", "failed": "bold yellow"}


def summary(server: ServerReport, verbose: bool) -> RenderableType:
    most = None if verbose else 6
    rows = [
        *_identity(server, verbose),
        *_tools(server, verbose),
        *_names("Secrets", secret_names(server), most),
        *_names("Hosts", server.hosts, most),
        *_names("Reads", server.variables if verbose else (), most),
        *(runtime_rows(server.runtime, verbose) if server.runtime else ()),
        *(("Narrower", line(f"{each.change}: {each.effect}")) for each in narrower(server)),
        *coverage_rows(server.coverage, verbose),
        *_score(server, verbose),
        *(("Note", line(note, limit=None if verbose else 300)) for note in server.notes),
    ]
    return labelled(rows, width=8)


def _identity(server: ServerReport, verbose: bool) -> Iterator[Row]:
    if server.configuration:
        for label, text in entry_facts(server.configuration):
            yield label, line(text, limit=None if verbose else 200)
    if artifact := server.artifact:
        facts = [
            artifact.purl and artifact.purl.partition("@sha256:")[0],
            f"sha256 {artifact.sha256 if verbose else artifact.sha256[:12]}",
            artifact.commit and f"commit {artifact.commit[:12]}",
            artifact.published and f"published {artifact.published[:10]}",
            verbose and artifact.publisher and f"by {artifact.publisher}",
            verbose and artifact.repository,
        ]
        yield "Audited", line(" · ".join(fact for fact in facts if fact))
        is_claimed = artifact.provenance or (artifact.attestation and artifact.attestation.status != "unknown")
        if (is_claimed or verbose) and (built := provenance(artifact)):
            yield "Built", line(built, limit=None if verbose else 200)


def _tools(server: ServerReport, verbose: bool) -> Iterator[Row]:
    if not server.surface.tools:
        return
    by_effect = ", ".join(f"{len(names)} {effect}" for effect, names in tools_by_effect(server).items())
    yield "Tools", line(f"{len(server.surface.tools):,} {ORIGINS[server.surface.origin]}: {by_effect}")
    if verbose:
        yield "", Group(*(_capability(name, capability) for name, capability in server.capabilities.items()))
    elif irreversible := irreversible_tools(server):
        yield "", line(f"irreversible: {listed(irreversible, 8)}", limit=400)


def _capability(name: str, capability: Capability) -> Text:
    kinds = ", ".join([capability.effect, *marks(capability)])
    return joined(line(name, "bold", 130), line(kinds), line(capability.unwanted_call, "dim"))


def _names(label: str, names: tuple[str, ...], most: int | None) -> Iterator[Row]:
    if names:
        yield label, line(listed(names, most), limit=most and 400)


def coverage_rows(coverage: Sequence[Coverage], verbose: bool) -> Iterator[Row]:
    done = [each for each in coverage if each.status == "done"]
    names = [f"{each.check} ({each.reason})" if verbose and each.reason else each.check for each in done]
    yield "Checked", line(", ".join(names) or "nothing")
    yield from _gap_rows((each for each in coverage if each.status != "done"), verbose)


def _gap_rows(gaps: Iterable[Coverage], verbose: bool) -> Iterator[Row]:
    by_reason: dict[tuple[str, str], list[str]] = {}
    for each in gaps:
        by_reason.setdefault((each.status, each.reason), []).append(each.check)
    for (status, reason), checks in sorted(by_reason.items(), key=lambda item: item[0][0]):
        limit = None if verbose or status == "failed" else 240
        yield line(status.capitalize(), _GAP_STYLES[status] or "dim"), line(f"{', '.join(checks)}: {reason}", "", limit)


def _score(server: ServerReport, verbose: bool) -> Iterator[Row]:
    score = server.score
    if score.value is None:
        yield "Score", line(f"withheld: {score.reason}")
        return
    brief = ", ".join(f"−{each.points} {each.category}" for each in score.deductions)
    yield (
        "Score",
        joined(line(f"{score.value}/100 {score.band}", f"bold {score.band}"), None if verbose else line(brief, "dim")),
    )
    if score.reason:
        yield "", line(score.reason, "yellow")
    if verbose:
        yield from (("", line(f"−{each.points} {each.category}: {each.reason}")) for each in score.deductions)
