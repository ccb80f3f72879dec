from pathlib import Path
from typing import TYPE_CHECKING

import click

from vetmark._cli._audit_options import TargetCommand, audit_options
from vetmark._cli._options import FILE, FOLDER, LOCK_FILE, TARGET, lock_option
from vetmark._cli._output import emit, emit_json, note, progress
from vetmark._cli._policy_options import policy_file_option
from vetmark._cli.trust.options import TRAILS, agentgraph_url_option, key_option, server_option, trail_argument
from vetmark.errors import InputError
from vetmark.model._options import Options
from vetmark.model._policy import Policy

if TYPE_CHECKING:
    from vetmark._trust.agentgraph.api import AgentGraph
    from vetmark._trust.publishing import Published


@click.command()
@key_option
@click.option("--web", metavar="HOST[/PATH]", help="Make a did:web for this address, in place of a did:key.")
def keygen(key: Path | None, web: str | None) -> None:
    """Make a signing key that only you can read, and print its DID."""
    from vetmark._signing.dids import did_document, document_url
    from vetmark._signing.keys import create_key, default_key_file

    path = key or default_key_file()
    signer = create_key(path, web)
    note(f"The key is in {path}. Give its DID to those who verify your records.")
    if web:
        document = path.with_name(f"{path.stem}.did.json")
        emit_json(did_document(signer.did, signer.public_name), document)
        note(f"Serve {document} at {document_url(signer.did)}")
    emit(signer.did + "\n")


@click.command(cls=TargetCommand)
@click.argument("target", required=False, type=TARGET)
@click.option("--report", type=FILE, help="Sign this saved JSON report, in place of a new audit.")
@click.option("--approval", is_flag=True, help="Also sign the lock's decision, if the server has not drifted.")
@lock_option
@click.option("--dir", "trails", type=FOLDER, default=TRAILS, show_default=True, help="Holds one trail a server.")
@key_option
@click.option("--id", "name", metavar="PURL|URL", help="What to keep the record under. Local code needs one.")
@click.option("--server-did", metavar="DID", help="The server's own DID.")
@click.option("--with-findings", is_flag=True, help="Publish each finding's message and place, not only counts.")
@click.option("--agentgraph", metavar="DID", help="Also attest on this AgentGraph profile, with AGENTGRAPH_API_KEY.")
@agentgraph_url_option
@click.option("--trail-url", metavar="URL", help="Where you serve --dir, for the attestation to link to.")
@audit_options
@policy_file_option
def publish(
    target: str | None,
    report: Path | None,
    approval: bool,
    lock: Path | None,
    trails: Path,
    key: Path | None,
    name: str | None,
    server_did: str | None,
    with_findings: bool,
    agentgraph: str | None,
    agentgraph_url: str | None,
    trail_url: str | None,
    options: Options,
    policy: Policy,
) -> None:
    """Audit a server, sign the result as a Verifiable Credential, and append it to its trail.

    Nothing is uploaded without --agentgraph.
    """
    from vetmark._signing.keys import load_key
    from vetmark._trust.agentgraph.api import connect
    from vetmark._trust.agentgraph.attestation import public_address
    from vetmark._trust.assessment import assess
    from vetmark._trust.publishing import publish as append
    from vetmark._trust.results import new_result, saved_result

    if bool(target) == bool(report) or (report and approval) or (lock and not approval):
        raise click.UsageError("give TARGET, TARGET --approval [--lock FILE], or --report FILE")
    if target and trails.name != TRAILS and trails.resolve().is_relative_to(Path(target).resolve()):
        raise click.UsageError(f"--dir would change the folder that is signed; put it outside, or name it {TRAILS}")
    if (agentgraph_url or trail_url) and agentgraph is None:
        raise click.UsageError("--agentgraph-url and --trail-url belong to --agentgraph DID")
    signer = load_key(key)
    remote = None if agentgraph is None else connect(agentgraph, agentgraph_url, note, with_key=True)
    trail_url = trail_url and public_address(trail_url)
    if report:
        result = saved_result(report, options.server)
    else:
        with progress() as update:
            decisions = (lock or LOCK_FILE) if approval else None
            result = new_result(str(target), options, decisions, bool(lock), policy, update, has_id=bool(name))
    assessment = assess(
        result.server,
        result.scanner_version,
        name=name,
        server_did=server_did or agentgraph,
        decision=result.decision,
        with_findings=with_findings,
    )
    published = append(assessment, signer, trails)
    score = "no score" if assessment.score is None else f"a score of {assessment.score}"
    note(f"Signed {assessment.id}, with {score}, as {signer.did}.")
    emit(f"{published.file}\n")
    if remote and agentgraph:
        try:
            note(_tell(remote, agentgraph, published, result.objection, trail_url))
        except InputError as error:
            raise InputError(f"the entry is signed and kept, but AgentGraph is not up to date: {error}") from error


def _tell(remote: "AgentGraph", did: str, published: "Published", objection: str, trail_url: str | None) -> str:
    from vetmark._trust.admission import standing_refusal
    from vetmark._trust.agentgraph.attestation import attest, withdraw

    if objection := objection or standing_refusal([link.entry for link in published.chain]):
        earlier = "Your earlier one was withdrawn" if withdraw(remote, did) else "You had none to withdraw"
        return f"No attestation was made at {remote.origin}, as the audit did not pass ({objection}). {earlier}."
    attested = f"Attested at {remote.origin} that the audit passed"
    if attest(remote, did, published.chain[-1], trail_url) == "linked":
        return f"{attested}."
    return f"{attested}, with no link to the trail: {'its filter refused it' if trail_url else '--trail-url adds one'}."


@click.command()
@trail_argument
@server_option
@key_option
def renew(trail: str, server: str | None, key: Path | None) -> None:
    """Sign that a trail still ends where it does, with no new audit."""
    from vetmark._signing.keys import load_key
    from vetmark._trust.publishing import renew_head
    from vetmark._trust.trail import open_trail

    emit(f"Signed that the trail ends at entry {renew_head(open_trail(trail, server), load_key(key))}.\n")
