"""Walks what waits for the auditor."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from vetmark._cli._output import at_a_terminal, note, progress
from vetmark._cli.case.options import by_option, folder_option
from vetmark._cli.case.reading import show_status
from vetmark.errors import InputError, VetmarkError
from vetmark.model._options import Options

if TYPE_CHECKING:
    from vetmark._case.case import Case
    from vetmark._case.decisions import Auditor

_AT_A_GATE = ("cited", "reproduced", "to-rate")


@click.command()
@folder_option
@by_option
def review(folder: Path, by: str) -> None:
    """Walk the open claims in the terminal, with the cited code beside each."""
    from vetmark._case.case import Case
    from vetmark._case.decisions import Auditor, pass_gate
    from vetmark._cli.case.prompts import show_surface

    if not at_a_terminal():
        raise InputError("review needs a terminal; a script uses `case gate` and `case reject`")
    case, auditor = Case(folder), Auditor(by, scripted=False)
    if not case.state.recon_gate:
        show_surface(case)
        if not click.confirm("Is this the surface?"):
            return
        pass_gate(case, "recon", None, auditor)
    for name in list(case.state.claims):
        if not _walk(case, name, auditor):
            break
    show_status(case)


def _walk(case: "Case", name: str, auditor: "Auditor") -> bool:
    """Takes one claim as far as the auditor wants. False where they quit."""
    from vetmark._case.state import CLOSED
    from vetmark._cli.case.prompts import show_claim

    while (claim := case.state.claim(name)).state not in CLOSED:
        click.echo()
        show_claim(case, claim)
        actions = ["reject", "duplicate", "skip", "quit"]
        if claim.state in _AT_A_GATE:
            actions.insert(0, "pass")
        elif claim.citation and (claim.poc or claim.citation.pointer):
            actions.insert(0, "run")
        action = click.prompt(f"{name}, {claim.phase} gate", type=click.Choice(actions), default="skip")
        if action in ("skip", "quit"):
            return bool(action == "skip")
        try:
            _act(case, name, action, auditor)
        except VetmarkError as error:
            note(str(error))
    return True


def _act(case: "Case", name: str, action: str, auditor: "Auditor") -> None:
    from vetmark._case.decisions import pass_gate, reject
    from vetmark._case.reproducing import reproduce_claim
    from vetmark._cli.case.prompts import ask_rating

    phase = case.state.claim(name).phase
    if action == "pass" and phase == "synthesis":
        rating = ask_rating(None, None, {}, None)
        if click.confirm("Confirm the finding?"):
            pass_gate(case, phase, name, auditor, rating=rating)
    elif action == "pass":
        pass_gate(case, phase, name, auditor)
    elif action == "run":
        with progress() as update:
            reproduce_claim(case, name, None, auditor.name, Options(), update)
    elif action == "reject":
        reject(case, name, auditor, click.prompt("Why is it no flaw"))
    else:
        reject(case, name, auditor, "", click.prompt("Of which claim"))
