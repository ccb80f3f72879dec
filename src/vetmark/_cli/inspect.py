import click
import msgspec

from vetmark._cli._audit_options import TargetCommand, listing_options
from vetmark._cli._options import target_argument
from vetmark._cli._output import emit_json, exit_with, progress, show_lines
from vetmark.errors import InputError
from vetmark.model._options import Options


@click.command("inspect", cls=TargetCommand)
@target_argument
@listing_options
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json"]),
    default="text",
    help="json saves one server's list, which audit takes as a target.",
)
def command(target: str, options: Options, form: str) -> None:
    """Show what the model reads: every word verbatim, with hidden characters made visible.

    Exits with 3 where a server's tools could not all be listed.
    """
    from vetmark._audit.pipeline import list_servers

    with progress() as update:
        servers = list_servers([target], options, update)
    if form == "json":
        if len(servers) != 1:
            raise InputError(f"{target} holds {len(servers)} servers: pick one with --server")
        surface = msgspec.to_builtins(servers[0].surface)
        del surface["places"]
        emit_json(surface)
    else:
        from rich.text import Text

        from vetmark._render.text.models_eye import render_surface

        for server in servers:
            show_lines([*render_surface(server), Text()])
    is_whole = (each.surface.tools and not any(gap.startswith("tools:") for gap in each.incomplete) for each in servers)
    exit_with("pass" if servers and all(is_whole) else "incomplete")
