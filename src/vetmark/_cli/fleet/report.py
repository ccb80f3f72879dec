from pathlib import Path

import click

from vetmark._cli._help import Command
from vetmark._cli._options import FILE, FOLDER, LOCK_FILE
from vetmark._cli._output import emit, exit_with, progress, show
from vetmark._cli._policy_options import policy_options
from vetmark.model._policy import Policy

_ENDINGS = (".html", ".csv")


@click.command("report", cls=Command)
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option(
    "--lock", "locks", type=FILE, multiple=True, help="Approvals to hold the fleet against.  [default: ./vetmark.lock]"
)
@click.option("--since", metavar="DIR", type=FOLDER, help="An earlier scan, to show what has changed since.")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=FILE,
    multiple=True,
    help="A .html or .csv file to write.  [default: fleet.html and fleet.csv in DIR]",
)
@click.option("--require-approval", is_flag=True, default=None, help="Fail unless every server is approved.")
@policy_options
def report(
    folder: Path, locks: tuple[Path, ...], since: Path | None, outputs: tuple[Path, ...], policy: Policy
) -> None:
    """Write one page and a CSV: what runs where, what nobody approved, what drifted, and the worst first.

    DIR is the --out of a scan, which may still be running.

    Exits with 0 where the policy holds, 1 where it fails, 2 on bad input, 3 where some server was not audited in full.
    """
    from vetmark._fleet.overview import overview_of
    from vetmark._fleet.own_files import came_with_a_target, settled
    from vetmark._fleet.store import existing_scan
    from vetmark._render.fleet.page import overview_html
    from vetmark._render.fleet.tables import overview_csv
    from vetmark._render.fleet.text import overview_text

    if any(path.suffix.lower() not in _ENDINGS for path in outputs):
        raise click.BadParameter("its name must end in .html or .csv", param_hint="-o")
    outputs = outputs or tuple(folder / f"fleet{ending}" for ending in _ENDINGS)
    with existing_scan(folder) as store, progress() as update:
        update("Reading the scan")
        if not locks and LOCK_FILE.exists() and not came_with_a_target(LOCK_FILE, store):
            locks = (LOCK_FILE,)
        policy = settled(policy, store)
        overview = overview_of(store, policy, locks, since)
        for path in outputs:
            emit((overview_csv if path.suffix.lower() == ".csv" else overview_html)(overview), path)
    show(overview_text(overview, list(map(str, outputs))))
    exit_with(overview.summary.verdict)
