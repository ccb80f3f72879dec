import functools
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vetmark._cli._options import FILE, format_option
from vetmark._cli._output import emit, emit_json, exit_with, show
from vetmark._cli.trust.options import chain_option, contract_option, roots_option, server_option, trail_argument
from vetmark.errors import InputError

if TYPE_CHECKING:
    from vetmark.model._trust import History


def _verified(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags that say whom to trust, and hands the command the verified trail as `history`."""

    @trail_argument
    @server_option
    @click.option(
        "--issuer",
        "issuers",
        metavar="DID",
        multiple=True,
        envvar="VETMARK_ISSUERS",
        show_envvar=True,
        help="An auditor whom you trust.  [default: your own key]",
    )
    @roots_option
    @chain_option
    @contract_option
    @functools.wraps(command)
    def with_history(
        trail: str,
        server: str | None,
        issuers: tuple[str, ...],
        roots: tuple[Path, ...],
        chain: str | None,
        contract: str | None,
        **values: Any,
    ) -> None:
        from vetmark._signing.keys import has_key, load_key
        from vetmark._trust.trail import open_trail
        from vetmark._trust.verification import verify_trail
        from vetmark.model._trust import ChainAccess

        if contract and chain is None:
            raise click.UsageError("--contract belongs to --chain RPC_URL")
        opened = open_trail(trail, server)
        if not issuers and not has_key():
            raise InputError("say whom you trust with --issuer DID; get the DID from the auditor, not from the trail")
        access = None if chain is None else ChainAccess(chain, contract)
        command(history=verify_trail(opened, issuers or [load_key().did], roots, access), **values)

    return with_history


@click.command()
@_verified
@click.option("--max-age", metavar="DAYS", type=click.IntRange(0, 36500), help="Fail on an older or a missing head.")
def verify(history: "History", max_age: int | None) -> None:
    """Check every signature, the order of the entries, the head and the anchors.

    Exits with 3 where an anchor, or the chain, was not checked.
    """

    from vetmark._render.text.trail import render_outcome
    from vetmark._trust.verification import require_recent_head

    if max_age is not None:
        require_recent_head(history, timedelta(max_age))
    show(render_outcome(history))
    exit_with(history.outcome)


@click.command("show")
@_verified
@format_option
def show_history(history: "History", form: str) -> None:
    """Verify a trail, and show the score's history and what changed."""
    from vetmark._render.text.trail import render_history

    if form == "json":
        emit_json(history)
    else:
        show(render_history(history))
    exit_with(history.outcome)


@click.command()
@_verified
@click.option("-o", "--output", type=FILE, help="[default: standard output]")
def badge(history: "History", output: Path | None) -> None:
    """Verify a trail, and write an SVG of its newest score."""
    from vetmark._render.badge import render_badge

    emit(render_badge(history.entries[-1]), output)
