import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vetmark._cli._help import Group
from vetmark._cli._options import FILE
from vetmark._cli._output import exit_with, note, progress, show_lines
from vetmark._untrusted.wording import count, listed
from vetmark.errors import InputError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


_config = click.argument("config", type=FILE)
_server = click.option("--server", metavar="NAME", help="Only this one of the config's servers.")
_lock = click.option("--lock", type=FILE, help="[default: the vetmark.lock beside CONFIG, else ./vetmark.lock]")
_policy = click.option("--policy", type=FILE, help="[default: the vetmark.toml beside the lock]")


class _ServesByDefault(Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] in (*self.commands, *ctx.help_option_names):
            return super().parse_args(ctx, args)
        if args[0].isalpha() and not os.path.exists(args[0]) and not ctx.resilient_parsing:
            from vetmark._cli._slips import unknown_command

            raise unknown_command(ctx, args[0], self.commands)
        return super().parse_args(ctx, ["serve", *args])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]


@click.group("guard", cls=_ServesByDefault)
def command() -> None:
    """Stand between a client and its servers: enforce the lock, and ask before harm.

    `vetmark guard CONFIG [--server NAME] [--lock FILE] [--policy FILE]` is an MCP server on standard input and output,
    in front of that config's servers. `vetmark guard install CONFIG` makes a client start it.
    """


@command.command(hidden=True)
@_config
@click.argument("from_client", nargs=-1, metavar="[-- COMMAND]")
@_server
@_lock
@_policy
@click.option("--was", hidden=True, expose_value=False)
def serve(
    config: Path, from_client: tuple[str, ...], server: str | None, lock: Path | None, policy: Path | None
) -> None:
    """Serve a config's pinned servers on standard input and output. Exits with 1 if all are refused."""
    from vetmark._guard.files import Files
    from vetmark._guard.serve import serve

    if sys.stdin.isatty():
        note("This MCP server waits for a client, which `vetmark guard install CONFIG` sets up. Ctrl-C stops it.")
    files = Files.find(config, lock, policy)
    if not lock:
        files.refuse_a_strangers_policy()
    exit_with("pass" if serve(files, server, from_client, note) else "fail")


@command.command()
@_config
@_server
@_lock
@_policy
@click.option("--repin", is_flag=True, help="Accept what changed since the last pin.")
@click.option("--offline", is_flag=True, help="Download no release or advisory. The servers are still started.")
def install(
    config: Path, server: str | None, lock: Path | None, policy: Path | None, repin: bool, offline: bool
) -> None:
    """Audit and pin a client's servers, and rewrite its config to start them through the guard.

    A server that fails the policy is not started, and the guard refuses it. The others are started as their client
    starts them: outside the sandbox, with their real credentials. Run it again to review what changed.

    Exits with 1 where a server fails the policy or differs from its pin, and with 3 where one could not be guarded or
    pinned.
    """
    from vetmark._guard import install as installing
    from vetmark._guard.files import Files
    from vetmark._render.text.changes import changed_lines, finding_lines, pin_lines, verdict_lines
    from vetmark.model._options import Options

    files = Files.find(config, lock, policy)
    with progress() as update:
        done = installing.install(files, Options(server=server, offline=offline), repin, update)
    refused = len(done.failed.keys() - done.left_out.keys())
    tally = f"{count(len(done.guarded), 'server')} guarded{f', {refused} of them refused' if refused else ''}"
    changes = (line for name, comparison in done.changed.items() for line in changed_lines(name, comparison))
    findings = (line for name, each in done.failed.items() for line in finding_lines(name, each.findings))
    verdict = verdict_lines(done.verdict, f"{tally}; the lock is {files.lock}")
    show_lines([*pin_lines(done.pinned), *changes, *findings, *verdict])
    if done.unread:
        note(f"Started, though their code could not be obtained for an audit: {listed(done.unread, 10)}.")
    if any(each.findings for each in done.failed.values()):
        accept = f"vetmark accept {config} FINGERPRINT --reason WHY --policy {files.policy_file}"
        note(f"To live with a finding, run `{accept}`. Then install again, with that --policy.")
    if done.backup:
        note(f"Rewrote {config}. Its backup, with any secret in it, is {done.backup}.")
    if done.backup or done.pinned:
        note("Restart the client's servers for this to take effect.")
    exit_with(done.verdict)


@command.command()
@_config
@_server
def uninstall(config: Path, server: str | None) -> None:
    """Take the guard out of a client's config. Later edits to it, and the lock, stay."""
    from vetmark._guard.uninstall import uninstall

    names, backup = uninstall(config, server)
    restored = " It is as it was before, and its backup is removed." if backup else ""
    nothing = f"Nothing to do: {config} has no guard before {server or 'any server'}."
    note(f"{config} starts {listed(names)} directly again.{restored}" if names else nothing)


@command.command()
@click.argument("request")
@click.option("--connection", is_flag=True, help="Allow every call of this tool until the connection ends.")
def allow(request: str, connection: bool) -> None:
    """Consent, at a terminal, to a call that the guard refused. Exits with 1 if you do not."""
    from vetmark._guard.desk import visit_desk
    from vetmark._untrusted.escape import visible

    if not sys.stdin.isatty():
        raise InputError("consent is a person's to give: run this in a terminal")
    click.echo(visible(visit_desk(request, "show")))
    if not click.confirm("Allow this tool until the connection ends?" if connection else "Allow this one call?"):
        note("Not allowed.")
        exit_with("fail")
    visit_desk(request, "connection" if connection else "once")
    note("Allowed. Tell the agent to repeat the call.")


@command.command()
@click.argument("config", type=FILE, required=False)
def reset(config: Path | None) -> None:
    """Clear the taint for a new conversation: of CONFIG's client, or of every client."""
    from vetmark._guard.taint import clear_taint

    cleared = clear_taint(config)
    note(f"Cleared the taint of {count(cleared, 'client')}." if cleared else "Nothing was tainted.")
