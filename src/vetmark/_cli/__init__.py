"""The command line: the only place that prints or exits. One file a command, imported when it is called."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from vetmark._version import VERSION
from vetmark.errors import RefusedError, VetmarkError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_SECTIONS = {
    "Audit": {
        "audit": "Audit releases, folders, configs, tool lists or URLs.",
        "inspect": "Show what the model reads, hidden characters included.",
        "diff": "Review an upgrade, the riskiest change first.",
        "replay": "Run a reproduced finding again, in the sandbox.",
        "case": "Audit one server in depth, with gates and a ledger.",
        "fleet": "Audit thousands of servers, and report on them all.",
    },
    "Decide and enforce": {
        "approve": "Review a server by the checklist, and record the decision.",
        "pin": "Record servers in the lock, as they are now.",
        "check": "Fail where a server has drifted from the lock.",
        "accept": "Accept a finding, with a reason and an expiry.",
        "guard": "Enforce the lock while an agent runs, and ask before harm.",
        "export": "Write approvals as a client's allow-list, or a pin as a profile.",
        "trust": "Sign audits into a trail, and verify one.",
    },
    "Look up and set up": {
        "explain": "Say what a rule reports and how to fix it.",
        "cvss": "Score a CVSS 4.0 vector.",
        "doctor": "Check what this machine can do, and say what to install.",
        "completion": "Print the completion script for bash, zsh or fish.",
    },
}
COMMANDS = {name: summary for section in _SECTIONS.values() for name, summary in section.items()}

_FIRST_STEPS = (
    ("vetmark audit", "The servers of your MCP clients."),
    ("vetmark audit npm:NAME", "A release, before you install it."),
    ("vetmark audit . --dynamic", "Your own server, probed in a sandbox."),
)


class _Vetmark(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in ("stdin", "stdout", "stderr"):
            if getattr(sys, stream) is None:
                setattr(sys, stream, open(os.devnull, "r+", encoding="utf-8"))  # noqa: SIM115
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"vetmark._cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from vetmark._cli._suggestions import unknown_command

            if args[0] != "help":
                raise unknown_command(ctx, args[0], COMMANDS)
            if not args[1:]:
                click.echo(ctx.get_help())
                ctx.exit()
            return self.resolve_command(ctx, [*args[1:], "--help"])
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        """Without importing every command."""
        from click.shell_completion import CompletionItem

        names = [CompletionItem(name, help=text) for name, text in COMMANDS.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("To begin"):
            formatter.write_dl(_FIRST_STEPS)
        width = max(map(len, COMMANDS))
        for heading, commands in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])
        click.Command.format_options(self, ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.NoSuchOption as error:
            from vetmark._cli._suggestions import unknown_flag

            raise unknown_flag(error) from None
        except VetmarkError as error:
            from vetmark._untrusted.escape import visible
            from vetmark._untrusted.secrets import redact

            click.echo(f"vetmark: {visible(redact(str(error)))}", err=True)
            sys.exit(1 if isinstance(error, RefusedError) else 2)
        except KeyboardInterrupt:
            click.echo("vetmark: interrupted", err=True)
            sys.exit(130)


@click.group(cls=_Vetmark, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION, "-V", "--version", prog_name="vetmark")
def main() -> None:
    """Vetmark tells you whether to trust an MCP server, and shows the proof."""
    # Parsed lists and syntax trees live until exit, and the collector would scan them again and again.
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)
