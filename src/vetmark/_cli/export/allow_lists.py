from pathlib import Path

import click

from vetmark._cli._lock_options import read_lock_option
from vetmark._cli._options import FILE
from vetmark._cli._output import emit, note
from vetmark._cli._policy_options import policy_file_option
from vetmark.model._options import Options
from vetmark.model._policy import Policy

_HELP = """Print the approvals as {file}.

Each is listed by its exact command or URL. With CONFIG, those of its entries for which an approval holds are listed as
they are written, the guard included. What the client cannot express is said on standard error.
"""


def _command(client: str, file: str) -> click.Command:
    @click.command(client, help=_HELP.format(file=file))
    @click.argument("configs", nargs=-1, type=FILE, metavar="[CONFIG]...")
    @read_lock_option
    @policy_file_option
    def command(configs: tuple[Path, ...], lock: str | None, policy: Policy) -> None:
        from vetmark._approval.allow_lists import CLIENTS, of_approvals, of_entries
        from vetmark._approval.locks import open_named
        from vetmark._audit.policy import in_force
        from vetmark._guard.admission import open_config

        dossiers = [each for config in configs for each in open_config(config, Options(), lambda _: None)]
        locks = open_named(lock, in_force(policy, dossiers))
        made = of_entries(CLIENTS[client], locks, dossiers) if configs else of_approvals(CLIENTS[client], locks)
        emit(made.text)
        for remark in (*locks.warnings, *made.remarks):
            note(remark)

    return command


claude_code = _command("claude-code", "Claude Code's managed-settings.json")
vscode = _command("vscode", "VS Code's policy.json")
codex = _command("codex", "Codex's requirements.toml")
