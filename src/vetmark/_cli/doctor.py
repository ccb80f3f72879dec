import click

from vetmark._cli._output import progress, show
from vetmark._render.terminal import joined, labelled, line


@click.command("doctor")
def command() -> None:
    """Check what this machine can do, and say what to install for the rest.

    One working sandbox is enough for --run and --dynamic; the default audit needs none.
    """
    from vetmark._audit.readiness import check_machine

    with progress() as update:
        update("Checking the sandboxes")
        parts = list(check_machine())
    marks = {True: line("ok", "bold green"), False: line("no", "bold yellow")}
    show(labelled((joined(marks[each.works], line(each.part, "bold")), line(each.detail)) for each in parts))
