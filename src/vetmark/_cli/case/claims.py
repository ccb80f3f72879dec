"""The commands that open a case, and add claims and runs to it."""

from pathlib import Path

import click

from vetmark._cli._audit_options import TargetCommand, audit_options, listing_options
from vetmark._cli._options import FILE, FOLDER, target_argument
from vetmark._cli._output import emit, exit_with, note, progress, show
from vetmark._cli._policy_options import models_policy_option
from vetmark._cli.case.options import author_option, folder_option
from vetmark._cli.case.reading import show_status
from vetmark.model._ledger import PHASES, Citation, Claimed, Phase
from vetmark.model._options import Options
from vetmark.model._policy import Policy
from vetmark.model._verdict import Outcome

_OUTCOMES: dict[str, Outcome] = {"reproduced": "pass", "not-reproduced": "fail", "not-run": "incomplete"}


@click.command("open", cls=TargetCommand)
@target_argument
@click.option("--dir", "folder", type=FOLDER, required=True, help="The folder for the new case.")
@models_policy_option
@audit_options
def open_(target: str, folder: Path, policy: Policy, options: Options) -> None:
    """Audit a server, pin it, and enter the scanner's findings as claims. Exits with 3 if the audit is incomplete."""
    from vetmark._case.opening import open_case

    with progress() as update:
        case = open_case(target, folder, options, update, policy)
    show_status(case)
    exit_with("incomplete" if case.server.incomplete else "pass")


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
@click.argument("name", metavar="CLAIM")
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
    from vetmark._render.case.text import render_claim
    from vetmark._untrusted.documents import read_document

    case, given = Case(folder), as_poc(read_document(poc).value, str(poc)) if poc else None
    with progress() as update:
        ran = reproduce_claim(case, name, given, by, options, update)
    show(render_claim(claim_view(case, case.state.claim(name)), ""))
    exit_with(_OUTCOMES[ran.status])
