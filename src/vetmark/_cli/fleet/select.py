from pathlib import Path
from typing import get_args

import click

from vetmark._cli._help import Command
from vetmark._cli._options import FILE, FOLDER, format_option
from vetmark._cli._output import emit, emit_json, exit_with, note, progress, show
from vetmark.model._selection import Requirement


@click.command("select", cls=Command)
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option(
    "-n", "--count", metavar="N", type=click.IntRange(1), default=10, show_default=True, help="How many to pick."
)
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Leave out servers such as 'npm:@acme/*'.")
@click.option(
    "--require",
    type=click.Choice(get_args(Requirement)),
    multiple=True,
    help="Leave out servers with no evidence of it.",
)
@click.option("--facts", type=FILE, help="A CSV of what you know: stars, downloads, last change, exclusions.")
@click.option("--ask-github", is_flag=True, help="Send GitHub each repository's name, to learn its stars and upkeep.")
@format_option
@click.option("-o", "--output", type=FILE, help="Also write the whole register, as .csv or .json.")
@click.option("-v", "--verbose", is_flag=True, help="Give the reason for every server that was not picked.")
def select(
    folder: Path,
    count: int,
    exclude: tuple[str, ...],
    require: tuple[Requirement, ...],
    facts: Path | None,
    ask_github: bool,
    form: str,
    output: Path | None,
    verbose: bool,
) -> None:
    """Pick servers to audit in depth, spread over transport, auth model, capability, language and upkeep.

    DIR is the --out of a scan. Exits with 3 where none could be picked.
    """
    from vetmark._fleet.selection import choosing
    from vetmark._fleet.store import existing_scan
    from vetmark._render.fleet.tables import register_csv
    from vetmark._render.fleet.text import selection_text

    if output and output.suffix.lower() not in (".csv", ".json"):
        raise click.BadParameter("its name must end in .csv or .json", param_hint="-o")
    if output and facts and output.resolve() == facts.resolve():
        raise click.BadParameter("it would replace the facts", param_hint="-o")
    with existing_scan(folder) as store, progress() as update:
        selection = choosing.select(
            store, count, facts_file=facts, ask_github=ask_github, excluded=exclude, required=require, progress=update
        )
    if output:
        if output.suffix.lower() == ".csv":
            emit(register_csv(selection), output)
        else:
            emit_json(selection, output)
        note(f"The register is in {output}")
    if form == "json":
        emit_json(selection)
    else:
        show(selection_text(selection, verbose))
    if not selection.picks:
        exit_with("incomplete")
