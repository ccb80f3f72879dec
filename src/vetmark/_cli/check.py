import click

from vetmark._cli._audit_options import TargetCommand, audit_options, only_option
from vetmark._cli._lock_options import read_lock_option
from vetmark._cli._options import LOCK_FILE, targets_argument
from vetmark._cli._output import exit_with, note, progress
from vetmark._cli._policy_options import policy_options_failing_on
from vetmark._cli._report_options import Destination, changes_options
from vetmark.model._options import Options
from vetmark.model._policy import Policy


@click.command("check", cls=TargetCommand)
@targets_argument
@read_lock_option
@click.option("--require-approval", is_flag=True, default=None, help="Fail on a server that is only pinned.")
@changes_options
@policy_options_failing_on("low for a new finding, high where there is no pin")
@only_option
@audit_options
def command(
    targets: tuple[str, ...], lock: str | None, destination: Destination, policy: Policy, options: Options
) -> None:
    """Compare servers and extensions with the lock, which is never written.

    With no TARGET: all that the lock names, and the configs of every MCP client of this user and project.
    Only a finding that is new since the pin fails.

    Exits with 1 on drift, a server that is not in the lock, an expired review or a new finding; with 3 where something
    that should be compared could not be.
    """
    from vetmark._approval.check import run_check

    destination.refuse_to_replace(targets)
    with progress() as update:
        result = run_check(targets, options, policy, lock or LOCK_FILE, lock is not None, update, note)
    destination.write_changes(result)
    exit_with(result.verdict)
