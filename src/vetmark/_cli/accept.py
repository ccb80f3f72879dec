from pathlib import Path

import click

from vetmark._cli._audit_options import TargetCommand, audit_options
from vetmark._cli._options import FILE, POLICY_FILE, target_argument
from vetmark._cli._output import emit, note, progress
from vetmark._untrusted.escape import one_line
from vetmark._untrusted.wording import count
from vetmark.model._options import Options
from vetmark.model._policy import NEVER, Acceptance


@click.command("accept", cls=TargetCommand)
@target_argument
@click.argument("findings", nargs=-1, metavar="[FINDING]...")
@click.option("--all", "baseline", is_flag=True, help="Accept every finding that is open now, as a baseline.")
@click.option("--reason", required=True, help="Why the risk is acceptable.")
@click.option("--expires", metavar="DATE|DAYS", help="The last day that it holds.  [default: 90d]")
@click.option(
    "--false-alarm", is_flag=True, help="It is wrong: it costs no score, and holds until its evidence changes."
)
@click.option("--by", metavar="NAME", default="", help="Who accepts it.")
@click.option("--policy", "path", type=FILE, help="The file to write.  [default: ./vetmark.toml]")
@audit_options
def command(
    target: str,
    findings: tuple[str, ...],
    baseline: bool,
    reason: str,
    expires: str | None,
    false_alarm: bool,
    by: str,
    path: Path | None,
    options: Options,
) -> None:
    """Accept a finding, so that it no longer fails a run, until it expires or its evidence changes.

    A FINDING is a fingerprint, as `audit --verbose` or `guard install` shows it, or a rule that has one finding there.
    """
    from vetmark._approval.accepting import last_day, run_accept
    from vetmark._guard.last_audit import last_audit

    if bool(findings) == baseline:
        raise click.UsageError("name the findings to accept, or give --all")
    if not reason.strip():
        raise click.BadParameter("say why", param_hint="--reason")
    if false_alarm and (expires or baseline):
        raise click.UsageError("--false-alarm is for findings that you name, and does not expire")
    is_named, path = path is not None, path or POLICY_FILE
    day = NEVER if false_alarm else last_day(expires or "90d")
    terms = Acceptance(
        server="",
        rule="",
        fingerprint="",
        evidence="",
        reason=reason.strip(),
        expires=day,
        by=by,
        false_alarm=false_alarm,
    )
    with progress() as update:
        accepted, is_inside = run_accept(
            target, findings, terms, options, path, is_named, update, lambda each: last_audit(each).failing
        )
    for each in accepted:
        emit(one_line(f"accepted {each.rule} {each.fingerprint} in {each.server}") + "\n")
    if not accepted:
        note("No finding is open, so nothing was written.")
        return
    until = "the evidence changes" if false_alarm else day
    note(f"Wrote {count(len(accepted), 'acceptance')} to {path}, to hold until {until}.")
    if is_inside or path != POLICY_FILE:
        note(f"An audit of this target reads that file only with --policy {path}.")
