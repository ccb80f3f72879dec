import os
from typing import TYPE_CHECKING

import click

from vetmark._cli._help import Group
from vetmark._cli.guard import allow, install, log, login, permit, reset, serve, status, uninstall

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class _ServesByDefault(Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] in (*self.commands, *ctx.help_option_names):
            return super().parse_args(ctx, args)
        if args[0].isalpha() and not os.path.exists(args[0]) and not ctx.resilient_parsing:
            from vetmark._cli._suggestions import unknown_command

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


for module in (serve, install, uninstall, status, log, permit, allow, reset):
    command.add_command(module.command)
command.add_command(login.login)
command.add_command(login.logout)
