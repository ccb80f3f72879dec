from pathlib import Path

import click

from vetmark._cli._audit_options import TargetCommand, audit_options, only_option
from vetmark._cli._lock_options import written_lock_option
from vetmark._cli._options import LOCK_FILE, targets_argument
from vetmark._cli._output import exit_with, note, progress, show_lines
from vetmark._cli._policy_options import models_policy_option
from vetmark._untrusted.wording import count, listed
from vetmark.model._options import Options
from vetmark.model._policy import Policy


@click.command("pin", cls=TargetCommand)
@targets_argument
@written_lock_option
@click.option("--fix", is_flag=True, help="Write exact versions into the config, after a backup.")
@models_policy_option
@only_option
@audit_options
def command(targets: tuple[str, ...], lock: Path | None, fix: bool, policy: Policy, options: Options) -> None:
    """Record servers and extensions in the lock as they are now: code, set-up and all that the model sees.

    A pin holds no decision, and no secret's value. Add --run to pin the live tool list.
    Exits with 3 where a part could not be pinned.
    """
    from vetmark._approval.repinning import run_pin
    from vetmark._render.text.changes import pin_lines, verdict_lines

    lock = lock or LOCK_FILE
    with progress() as update:
        result = run_pin(targets, options, policy, lock, fix, update)
    for each in result.fixes:
        note(f"Wrote {listed(each.specs)} into {each.config}. Its backup, with any secret in it, is {each.backup}.")
    if result.dropped:
        note(f"Dropped from the lock, as they are no longer there: {listed(result.dropped)}.")
    extensions = sum(bool(each.pin.kind) for each in result.servers)
    numbers = {"server": len(result.servers) - extensions, "extension": extensions}
    pinned = " and ".join(count(number, noun) for noun, number in numbers.items() if number)
    tally = f"Pinned {pinned or 'nothing'} in {lock}"
    if result.verdict.outcome == "pass":
        show_lines(pin_lines(result.servers))
        note(f"{tally}. Commit it, and run `vetmark check` in CI.")
    else:
        show_lines([*pin_lines(result.servers), *verdict_lines(result.verdict, f"{tally}, but not in full")])
    exit_with(result.verdict)
