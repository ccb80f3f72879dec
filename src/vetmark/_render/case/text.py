"""A case, for a terminal."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Group, RenderableType

from vetmark._render.case.phrases import claim_facts, clock_of, exhibits, passage, server_facts, state_of, title_of
from vetmark._render.terminal import BLANK, Row, block, indented, joined, labelled, line
from vetmark._untrusted.wording import count, listed
from vetmark.model import ServerReport
from vetmark.model._case import CaseIdentity, CaseReport, ClaimState, ClaimView
from vetmark.model._ledger import RatingProposed, ReconDrafted


def render_status(report: CaseReport, waits_for: Mapping[ClaimState, str], server: ServerReport) -> RenderableType:
    recon = f"passed {passage(report.recon_gate)}" if report.recon_gate else "waits for you: case gate recon"
    rows: list[Row] = [(line("Recon", "bold"), line(recon))]
    for claim in report.claims:
        remarks = (
            [line(f"waits for {waits_for[claim.state].format(id=claim.id)}", "yellow")]
            if claim.state in waits_for
            else []
        )
        if claim.disclosure:
            remarks.append(line(f"CVSS {claim.score} {claim.band}; {clock_of(claim.disclosure)}"))
        about = joined(line(title_of(claim), limit=100), line(f"({state_of(claim)}; from {claim.by})", "dim"))
        rows.append((line(claim.id, "bold"), Group(about, *remarks)))
    waiting = sum(claim.state in waits_for for claim in report.claims) + (not report.recon_gate)
    closing = (
        f"{count(waiting, 'item waits', 'items wait')} for you: vetmark case review --by NAME"
        if waiting
        else "Nothing waits for you."
    )
    scripted = [line(f"{count(report.scripted_decisions, 'decision was', 'decisions were')} scripted.", "yellow")]
    title = line(report.server.target if report.server else "", "bold underline")
    notices = [*_gaps(server), *scripted[: report.scripted_decisions]]
    return Group(title, indented(labelled(rows)), BLANK, *notices, line(closing))


def _gaps(server: ServerReport) -> Iterator[RenderableType]:
    if server.incomplete:
        yield joined(line("INCOMPLETE", "bold yellow"), line("The scanner's claims may be missing some flaws."))
        yield indented(*map(line, server.incomplete))
    for each in server.coverage:
        if each.status in ("partial", "failed") and f"{each.check}: {each.reason}" not in server.incomplete:
            yield line(f"Not checked in full: {each.check}: {each.reason}", "yellow")


def render_surface(
    case: CaseIdentity, server: ServerReport, dependencies: dict[str, str] | None, drafts: Sequence[ReconDrafted]
) -> RenderableType:
    rows: list[Row] = [(label, line(value)) for label, value in server_facts(case) if label != "Tools"]
    named = listed(f"{name} {version}" for name, version in (dependencies or {}).items())
    rows.append(("Dependencies", line("not resolved" if dependencies is None else named or "none")))
    rows += [("Gap", line(f"{each.check}: {each.reason}")) for each in server.coverage if each.status != "done"]
    for draft in drafts:
        drafted = " · ".join((draft.recon.transport, draft.recon.auth_model, draft.recon.remarks))
        rows.append(("AI draft", line(f"{drafted} (by {draft.by}; not confirmed)", "magenta")))
    for tool in server.surface.tools:
        rows.append(("Tool", joined(line(tool["name"], "bold"), line(str(tool.get("description", ""))))))
    return Group(line(case.name, "bold underline"), indented(labelled(rows)))


def render_claim(claim: ClaimView, code: str) -> RenderableType:
    rows: list[Row] = [(label, line(value)) for label, value in claim_facts(claim)]
    rows += [("Evidence", Group(line(caption, "dim"), block(text, "green"))) for caption, text in exhibits(claim)]
    if code:
        rows.append(("In context", block(code)))
    heading = joined(line(claim.id, "bold"), line(title_of(claim), "bold"), line(f"({state_of(claim)})", "dim"))
    return Group(heading, indented(labelled(rows)))


def render_proposal(proposal: RatingProposed) -> RenderableType:
    rating = proposal.rating
    rows = [
        ("Category", rating.category),
        ("Vector", rating.vector),
        *rating.justifications.items(),
        ("Note", rating.note),
    ]
    return indented(
        line(f"Proposed by {proposal.by}", "magenta"), labelled((label[:8], line(text)) for label, text in rows)
    )
