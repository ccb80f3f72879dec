import click
import msgspec

from vetmark._cli._audit_options import TargetCommand, listing_options, only_option
from vetmark._cli._options import target_argument
from vetmark._cli._output import emit_json, exit_with, progress, show_lines
from vetmark._cli._policy_options import models_policy_option
from vetmark.errors import InputError
from vetmark.model._options import Options
from vetmark.model._policy import Policy


@click.command("inspect", cls=TargetCommand)
@target_argument
@models_policy_option
@only_option
@listing_options
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json"]),
    default="text",
    help="json saves one server's list, which audit takes as a target.",
)
@click.option("--unmodelled", is_flag=True, help="List instead the calls with no model that its arguments reach.")
def command(target: str, policy: Policy, options: Options, form: str, unmodelled: bool) -> None:
    """Show what the model reads: every word verbatim, with hidden characters made visible.

    Exits with 3 where a server's tools could not all be listed, or an extension could not be read.
    """
    if unmodelled:
        _list_unmodelled(target, policy, options, form)
        return
    from vetmark._audit.inspection import inspect_target

    with progress() as update:
        servers, extensions = inspect_target(target, options, update, policy)
    if form == "json" and extensions and not servers:
        emit_json({"extensions": msgspec.to_builtins(extensions)})
    elif form == "json":
        if len(servers) != 1:
            others = ", or add --only extensions" if extensions else ""
            raise InputError(f"{target} holds {len(servers)} servers: pick one with --server{others}")
        surface = msgspec.to_builtins(servers[0].surface)
        del surface["places"]
        emit_json(surface)
    else:
        from rich.text import Text

        from vetmark._render.text.models_eye import render_extension, render_surface

        for server in servers:
            show_lines([*render_surface(server), Text()])
        for extension in extensions:
            show_lines([*render_extension(extension), Text()])
    is_whole = (each.surface.tools and not any(gap.startswith("tools:") for gap in each.incomplete) for each in servers)
    is_read = (servers or extensions) and not any(each.incomplete for each in extensions)
    exit_with("pass" if is_read and all(is_whole) else "incomplete")


def _list_unmodelled(target: str, policy: Policy, options: Options, form: str) -> None:
    from vetmark._audit.unmodelled import unmodelled_calls

    with progress() as update:
        calls = unmodelled_calls([target], options, update, policy)
    if form == "json":
        emit_json(msgspec.to_builtins(calls))
        return
    from vetmark._render.terminal import joined, line
    from vetmark._untrusted.wording import count

    rows = [
        joined(
            line(each.call, "bold", 200),
            line(f"{count(each.places, 'place')} in {count(each.servers, 'server')}, such as"),
            line(f"{each.server} {each.location.file}:{each.location.line}", "dim", 200),
        )
        for each in calls
    ]
    show_lines(rows or [line("Every call that was reached has a model.")])
