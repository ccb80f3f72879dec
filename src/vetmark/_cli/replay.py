import json
import sys
from pathlib import Path
from typing import get_args

import click
import msgspec

from vetmark._cli._output import emit, progress
from vetmark._untrusted.escape import one_line
from vetmark.model._options import Options, SandboxChoice, SandboxProfile

_ENDINGS = {"reproduced": ("Reproduced", 1), "not-reproduced": ("Not reproduced", 0), "not-run": ("Could not run", 3)}


@click.command("replay")
@click.argument("report", type=click.Path(path_type=Path))
@click.argument("fingerprint")
@click.option("--server", metavar="NAME", help="The server, where several have this finding.")
@click.option("--target", metavar="TARGET", help="Where the audited bytes are now, if not where the report says.")
@click.option("--offline", is_flag=True, help="Use no network at all, only the cache.")
@click.option(
    "--timeout",
    metavar="S",
    type=click.FloatRange(0, 86400, min_open=True),
    default=Options().timeout,
    show_default=True,
    help="Seconds that a server gets for each answer.",
)
@click.option("--sandbox", type=click.Choice(get_args(SandboxChoice)), default="auto", help="The back end.")
@click.option("--sandbox-profile", type=click.Choice(get_args(SandboxProfile)), default="default", help="As for audit.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="The output's format.")
def command(
    report: Path,
    fingerprint: str,
    server: str | None,
    target: str | None,
    offline: bool,
    timeout: float,
    sandbox: SandboxChoice,
    sandbox_profile: SandboxProfile,
    form: str,
) -> None:
    """Run a reproduced finding again, in the sandbox, on the bytes that were audited.

    REPORT is a JSON report of `audit --dynamic`. Exits with 1 if it reproduces, 0 if not, and 3 if it could not run.
    """
    from vetmark._audit.replay import find_reproducible, replay
    from vetmark._audit.stored_report import read_report

    audited, finding = find_reproducible(read_report(report), fingerprint, server)
    options = Options(offline=offline, timeout=timeout, sandbox=sandbox, sandbox_profile=sandbox_profile)
    with progress() as update:
        outcome = replay(audited, finding, target, options, update, report)
    headline, code = _ENDINGS[outcome.status]
    if form == "json":
        emit(
            json.dumps({"schema": 1, "fingerprint": finding.fingerprint, **msgspec.to_builtins(outcome)}, indent=2)
            + "\n"
        )
    else:
        lines = [
            f"{one_line(audited.name, 60)}: {one_line(finding.rule, 60)}: {one_line(finding.message, 200)}",
            *(f"  {each.note:<8}{one_line(each.text)}" for each in outcome.evidence if each.kind == "exchange"),
            f"{headline}: {one_line(outcome.summary)}",
        ]
        emit("".join(f"{line}\n" for line in lines).encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    sys.exit(code)
