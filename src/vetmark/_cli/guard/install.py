from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from vetmark._cli._options import FILE
from vetmark._cli._output import exit_with, note, progress, show_lines
from vetmark._cli.guard._held_values import ask_for_held_values
from vetmark._cli.guard._options import lock_option, policy_option, server_option
from vetmark._untrusted.wording import count, listed
from vetmark.errors import InputError
from vetmark.model._options import Options

if TYPE_CHECKING:
    from vetmark._guard.files import Files
    from vetmark._guard.install import Installed


@click.command("install")
@click.argument("config", type=FILE, required=False)
@server_option
@lock_option
@policy_option
@click.option("--repin", is_flag=True, help="Accept what changed since the last pin.")
@click.option("--unconfined", metavar="NAME", multiple=True, help="Let this server run with all your rights.")
@click.option("--sandbox", type=click.Choice(["bubblewrap", "srt"]), help="[default: bubblewrap on Linux, else srt]")
@click.option("--offline", is_flag=True, help="Download no release or advisory. The servers are still started.")
def command(
    config: Path | None,
    server: str | None,
    lock: str | None,
    policy: Path | None,
    repin: bool,
    unconfined: tuple[str, ...],
    sandbox: Literal["bubblewrap", "srt"] | None,
    offline: bool,
) -> None:
    """Audit, pin and confine a client's servers, and rewrite its config to start them through the guard.

    With no CONFIG, those of every client. A server that fails the policy is not started, and the guard refuses it. The
    others are started confined, with their real credentials. Run it again to review what changed.

    Exits with 1 where a server fails the policy or differs from its pin, and with 3 where one could not be guarded or
    pinned.
    """
    from vetmark._guard.every_client import files_of_every_client, refuse_unknown_names
    from vetmark._guard.files import Files
    from vetmark._guard.install import Choices, install

    every, unreadable = (
        ([Files.find(config, lock, policy)], []) if config else files_of_every_client(server, lock, policy)
    )
    refuse_unknown_names(unconfined, every)
    outcomes, has_changed = {"incomplete" if unreadable or not every else "pass"}, False
    for files in every:
        if not config:
            note(f"{files.config}:")
        try:
            choices = Choices(repin, unconfined, sandbox, ask_for_held_values(files.config, server))
            with progress() as update:
                done = install(files, Options(server=server, offline=offline), choices, update)
        except InputError as error:
            if config:
                raise
            unreadable.append(str(error))
            outcomes.add("incomplete")
            continue
        _show(done, files)
        outcomes.add(done.verdict.outcome)
        has_changed |= bool(done.backup or done.pinned)
    for cause in unreadable if every or unreadable else ["no client has a server that is switched on"]:
        note(f"Not guarded: {cause}")
    if has_changed:
        note("Restart the client's servers for this to take effect.")
    exit_with("fail" if "fail" in outcomes else "incomplete" if "incomplete" in outcomes else "pass")


def _show(done: "Installed", files: "Files") -> None:
    from vetmark._render.text.changes import changed_lines, finding_lines, pin_lines, verdict_lines

    refused = len(done.failed.keys() - done.left_out.keys())
    tally = f"{count(len(done.guarded), 'server')} guarded{f', {refused} of them refused' if refused else ''}"
    changes = (line for name, comparison in done.changed.items() for line in changed_lines(name, comparison))
    findings = (line for name, each in done.failed.items() for line in finding_lines(name, each.findings))
    verdict = verdict_lines(done.verdict, f"{tally}; the lock is {files.named_lock}")
    show_lines([*pin_lines(done.pinned), *changes, *findings, *verdict])
    for line in done.notes:
        note(line)
    if done.unread:
        note(f"Started, though their code could not be obtained for an audit: {listed(done.unread, 10)}.")
    if any(each.findings for each in done.failed.values()):
        accept = f"vetmark accept {files.config} FINGERPRINT --reason WHY --policy {files.policy_file}"
        note(f"To live with a finding, run `{accept}`. Then install again, with that --policy.")
    if done.backup:
        note(f"Rewrote {files.config}. Its backup, with any secret in it, is {done.backup}.")
