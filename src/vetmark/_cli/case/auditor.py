"""The commands by which the auditor moves a case on."""

import sys
from datetime import date, datetime
from pathlib import Path
from typing import get_args

import click
import msgspec

from vetmark._cli._audit_options import TargetCommand, audit_options, listing_options
from vetmark._cli._output import emit, note, progress, show
from vetmark._cli.case.options import FILE, FOLDER, at_a_terminal, author_option, by_option, folder_option, yes_option
from vetmark.errors import InputError, RefusedError
from vetmark.model._ledger import PHASES, Citation, Claimed, DisclosureState, Phase, Rating
from vetmark.model._options import Options

_EXIT_CODES = {"reproduced": 0, "not-reproduced": 1, "not-run": 3}


@click.command("open", cls=TargetCommand)
@click.argument("target", metavar="TARGET [-- SERVER ARGS]")
@click.option("--dir", "folder", type=FOLDER, required=True, help="The folder for the new case.")
@audit_options
def open_(target: str, folder: Path, options: Options) -> None:
    """Audit a server, pin it, and enter the scanner's findings as claims."""
    from vetmark._case.opening import open_case
    from vetmark._cli.case.reading import show_status

    with progress() as update:
        case = open_case(target, folder, options, update)
    show_status(case)


@click.command()
@folder_option
@click.option("--title", help="The flaw, in a few words.")
@click.option("--mechanism", help="How it works.")
@click.option("--category", metavar="MCP01…MCP10", help="Of the OWASP MCP Top 10.")
@click.option("--file", metavar="PATH", help="The cited file, from the package's root.")
@click.option("--line", type=int, help="The line at which the quote starts.")
@click.option("--pointer", help="In place of a file and line: a JSON pointer, such as /tools/0/description.")
@click.option("--quote", help="The cited text. With none, the claim is a lead.")
@click.option("--tool", "tools", metavar="NAME", multiple=True, help="A tool that reaches it.")
@click.option("--phase", type=click.Choice(PHASES[:3]), default="static", help="Where you came upon it.")
@click.option("--cite", "cited", metavar="CLAIM", help="Give this lead its citation, in place of a new claim.")
@author_option
def claim(
    folder: Path,
    title: str | None,
    mechanism: str | None,
    category: str | None,
    file: str | None,
    line: int | None,
    pointer: str | None,
    quote: str | None,
    tools: tuple[str, ...],
    phase: Phase,
    cited: str | None,
    by: str,
) -> None:
    """Add a claim of your own, and print its id. It is marked as not surfaced by the AI."""
    from vetmark._case.case import Case
    from vetmark._case.decisions import add_claim, cite
    from vetmark._case.vectors import category_of

    citation = Citation(quote=quote or "", file=file, line=line, pointer=pointer) if quote or file or pointer else None
    if cited and citation:
        cite(Case(folder), cited, citation, by)
        note(f"The citation of {cited} holds.")
    elif title and mechanism and not cited:
        draft = Claimed(
            claim="",
            origin="auditor",
            by=by,
            phase=phase,
            title=title,
            mechanism=mechanism,
            category=category_of(category) if category else None,
            tools=tools,
            citation=citation,
        )
        emit(add_claim(Case(folder), draft) + "\n")
        note("Its citation holds." if citation else "It cites nothing, so it is a lead.")
    else:
        raise click.UsageError("give --title and --mechanism, or --cite CLAIM with --file, --line and --quote")


@click.command(cls=TargetCommand)
@click.argument("name", metavar="CLAIM [-- SERVER ARGS]")
@folder_option
@click.option("--poc", type=FILE, help="Tool calls and the expected effect.  [default: the one last proposed]")
@author_option
@listing_options
def reproduce(name: str, folder: Path, poc: Path | None, by: str, options: Options) -> None:
    """Run a proof of concept in the sandbox, and store the exchange and what was observed.

    Exits with 0 where it reproduces, 1 where it does not, and 3 where it could not be run.
    """
    from vetmark._case.case import Case
    from vetmark._case.reproducing import as_poc, reproduce_claim
    from vetmark._case.views import claim_view
    from vetmark._render.text_case import render_claim
    from vetmark._untrusted.documents import read_document

    case, given = Case(folder), as_poc(read_document(poc).value, str(poc)) if poc else None
    with progress() as update:
        ran = reproduce_claim(case, name, given, by, options, update)
    show(render_claim(claim_view(case, case.state.claim(name)), ""))
    sys.exit(_EXIT_CODES[ran.status])


@click.command()
@click.argument("phase", type=click.Choice(PHASES))
@click.argument("name", metavar="[CLAIM]", required=False)
@folder_option
@by_option
@yes_option
@click.option("--transport", help="recon: in place of what was worked out.")
@click.option("--auth-model", help="recon: likewise.")
@click.option("--category", metavar="MCP01…MCP10", help="synthesis: of the OWASP MCP Top 10.")
@click.option("--vector", help="synthesis: the CVSS 4.0 vector. The score is computed from it.")
@click.option("--justify", "reasons", metavar="METRIC=WHY", multiple=True, help="synthesis: once for each metric.")
@click.option("--note", "remark", help="synthesis: what CVSS misses. recon: remarks on the surface.")
def gate(
    phase: Phase,
    name: str | None,
    folder: Path,
    by: str,
    yes: bool,
    transport: str | None,
    auth_model: str | None,
    category: str | None,
    vector: str | None,
    reasons: tuple[str, ...],
    remark: str | None,
) -> None:
    """Pass a gate: recon for the case, the others for one claim. At a terminal it shows the evidence, and asks."""
    from vetmark._case.case import Case
    from vetmark._case.decisions import Auditor, pass_gate
    from vetmark._case.vectors import category_of
    from vetmark._cli.case.gates import ask_rating, say_scripted, show_claim, show_surface

    case, scripted = Case(folder), yes or not at_a_terminal()
    case.state.evidence_for(phase, name)
    if not scripted and name:
        show_claim(case, case.state.claim(name))
    elif not scripted:
        show_surface(case)
    justifications = {metric.strip().upper(): why for metric, _, why in (each.partition("=") for each in reasons)}
    rating = None
    if phase == "synthesis" and not scripted:
        rating = ask_rating(category, vector, justifications, remark)
    elif phase == "synthesis":
        if not category or not vector:
            raise InputError("the synthesis gate needs --category, --vector, a --justify for each metric, and --note")
        rating = Rating(category=category_of(category), vector=vector, justifications=justifications, note=remark or "")
    if not scripted and not click.confirm(f"Pass the {phase} gate?"):
        raise RefusedError("the gate was not passed")
    given = {"transport": transport, "auth_model": auth_model, "remarks": remark}
    recon = msgspec.structs.replace(case.state.recon, **{key: value for key, value in given.items() if value})
    pass_gate(case, phase, name, Auditor(by, scripted), recon, rating)
    say_scripted(f"{name or 'The case'} passed the {phase} gate.", scripted)


@click.command()
@click.argument("name", metavar="CLAIM")
@folder_option
@by_option
@yes_option
@click.option("--reason", default="", help="Why it is no flaw.")
@click.option("--duplicate-of", metavar="CLAIM", help="It is that flaw again, and counts for whoever raised it.")
def reject(name: str, folder: Path, by: str, yes: bool, reason: str, duplicate_of: str | None) -> None:
    """Close a claim that is wrong, or a duplicate. It is kept."""
    from vetmark._case import decisions
    from vetmark._case.case import Case
    from vetmark._cli.case.gates import say_scripted, show_claim

    case, scripted = Case(folder), yes or not at_a_terminal()
    if not scripted:
        show_claim(case, case.state.claim(name))
        reason = reason or ("" if duplicate_of else click.prompt("Why is it no flaw"))
        if not click.confirm("Close it?"):
            raise RefusedError("the claim was left open")
    decisions.reject(case, name, decisions.Auditor(by, scripted), reason, duplicate_of)
    say_scripted(f"{name} is kept as {case.state.claim(name).state}.", scripted)


@click.command()
@click.argument("names", metavar="CLAIM...", nargs=-1, required=True)
@folder_option
@click.option(
    "--state", type=click.Choice(get_args(DisclosureState)), help="Record this. Only public lifts the embargo."
)
@click.option("--date", "day", type=click.DateTime(["%Y-%m-%d"]), help="When.  [default: today]")
@click.option("--days", type=click.IntRange(1, 3650), help="The maintainer's time, from the report.  [default: 90]")
@author_option
def disclose(
    names: tuple[str, ...], folder: Path, state: DisclosureState | None, day: datetime | None, days: int | None, by: str
) -> None:
    """Print a draft private report of findings for the maintainer, or with --state record how far it has got."""
    from vetmark._case import decisions
    from vetmark._case.case import Case
    from vetmark._case.views import USUAL_DAYS, claim_view, identity
    from vetmark._render.case_report import render_private_report

    case = Case(folder)
    if state:
        decisions.disclose(case, names, by, state, day.date() if day else date.today(), days)
        note(f"Recorded as {state}.")
        return
    claims = [case.state.claim(name) for name in names]
    for each in claims:
        case.state.require(each, "be disclosed", "confirmed")
    emit(render_private_report(identity(case), [claim_view(case, each) for each in claims], days or USUAL_DAYS))
