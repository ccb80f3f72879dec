from pathlib import Path

import click
import msgspec

from vetmark._cli._audit_options import replaying_options
from vetmark._cli._help import Command
from vetmark._cli._options import TARGET, format_option
from vetmark._cli._output import emit, emit_json, exit_with, note, progress
from vetmark._untrusted.escape import one_line
from vetmark.model._options import Options
from vetmark.model._verdict import Outcome

_ENDINGS: dict[str, tuple[str, Outcome]] = {
    "reproduced": ("Reproduced", "fail"),
    "not-reproduced": ("Not reproduced", "pass"),
    "not-run": ("Could not run", "incomplete"),
}


@click.command("replay", cls=Command)
@click.argument("report", type=click.Path(path_type=Path))
@click.argument("fingerprint")
@click.option("--server", "name", metavar="NAME", help="The server, where several have this finding.")
@click.option(
    "--target", metavar="TARGET", type=TARGET, help="Where the audited bytes are now, if not where the report says."
)
@format_option
@replaying_options
def command(report: Path, fingerprint: str, name: str | None, target: str | None, form: str, options: Options) -> None:
    """Run a reproduced finding again, in the sandbox, on the bytes that were audited.

    REPORT is a JSON report of `audit --dynamic`. Exits with 1 if it reproduces, 0 if not, and 3 if it could not run.
    """
    from vetmark._audit.replay import find_reproducible, replay
    from vetmark._audit.stored_report import read_report

    audited, finding = find_reproducible(read_report(report), fingerprint, name)
    with progress() as update:
        outcome = replay(audited, finding, target, options, update, report)
    headline, verdict = _ENDINGS[outcome.status]
    if form == "json":
        emit_json({"schema": 1, "fingerprint": finding.fingerprint, **msgspec.to_builtins(outcome)})
    else:
        lines = [
            f"{one_line(audited.name, 60)}: {one_line(finding.rule, 60)}: {one_line(finding.message, 200)}",
            *(f"  {each.note:<8}{one_line(each.text)}" for each in outcome.evidence if each.kind == "exchange"),
            f"{headline}: {one_line(outcome.summary)}",
        ]
        emit("".join(f"{line}\n" for line in lines))
    if outcome.status == "not-run" and not target and "no such file" in outcome.summary:
        note("Run this in the folder of the audit, or say where the server is now with --target.")
    exit_with(verdict)
