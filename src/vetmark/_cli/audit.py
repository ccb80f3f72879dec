import sys

import click

from vetmark._cli._audit_options import TargetCommand, audit_options
from vetmark.model._options import Options


@click.command("audit", cls=TargetCommand)
@click.argument("targets", nargs=-1)
@audit_options
@click.option("--format", "form", default="json")
def command(targets: tuple[str, ...], options: Options, form: str) -> None:
    from vetmark._audit.pipeline import run_audit
    from vetmark._render.json import render_json

    sys.stdout.write(render_json(run_audit(targets, options, lambda line: click.echo(line, err=True))))
