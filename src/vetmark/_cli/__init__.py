"""The command line: the only place that prints or exits. One file a command, imported when it is called."""

import gc
import sys
from importlib import import_module
from typing import Any

import click

from vetmark._version import VERSION
from vetmark.errors import RefusedError, VetmarkError

COMMANDS = {
    "audit": "Audit servers: releases, folders, configs, tool lists or URLs.",
    "inspect": "Show what the model reads, with hidden characters made visible.",
    "pin": "Record servers in the lock, as they are now.",
    "approve": "Review a server against the checklist, and record the decision.",
    "check": "Fail where a server has drifted from the lock.",
    "diff": "Review an upgrade, the riskiest change first.",
    "accept": "Accept a finding, with a reason and an expiry.",
    "replay": "Run a finding's saved reproduction again, in the sandbox.",
    "explain": "Say what a rule reports and how to fix it.",
    "doctor": "Check what this machine can do, and say what to install.",
    "case": "Audit one server in depth, with gates and an evidence ledger.",
    "cvss": "Score a CVSS 4.0 vector.",
    "guard": "Stand between a client and its servers: enforce the lock, and ask before harm.",
    "trust": "Sign audits into a trail, and verify one.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"vetmark._cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(COMMANDS.items())

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VetmarkError as error:
            from vetmark._untrusted.escape import visible
            from vetmark._untrusted.secrets import redact

            click.echo(f"vetmark: {visible(redact(str(error)))}", err=True)
            sys.exit(1 if isinstance(error, RefusedError) else 2)
        except KeyboardInterrupt:
            click.echo("vetmark: interrupted", err=True)
            sys.exit(130)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION, prog_name="vetmark")
def main() -> None:
    """Vetmark tells you whether to trust an MCP server, and shows the proof."""
    # Parsed lists and syntax trees live until exit, and the collector would scan them again and again.
    gc.set_threshold(50_000, 20, 100)
