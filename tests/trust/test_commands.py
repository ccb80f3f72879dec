import json
import shutil
import ssl
import stat
from pathlib import Path
from xml.etree import ElementTree

import pytest
import trustme
from support.cli import invoke, vetmark
from support.lists import POISON, save_list, tool

from vetmark._render.badge import render_badge
from vetmark._signing.keys import create_key, load_key
from vetmark._trust.trail import open_trail
from vetmark._trust.verification import verify_trail
from vetmark.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
ID = ("--id", "pkg:generic/notes")


def subject_in(done):
    assert done.returncode == 0, done.stderr
    return json.loads(Path(done.stdout.strip()).read_text())["credentialSubject"]


def test_from_a_new_key_to_a_history_and_a_badge(tmp_path):
    def trust(*arguments):
        return vetmark("trust", *arguments, cwd=tmp_path)

    assert trust("keygen").stdout.startswith("did:key:z6Mk")
    honest = subject_in(trust("publish", EXAMPLES / "honest", "--offline", *ID, "--server-did", "did:web:notes.test"))
    poisoned = subject_in(trust("publish", EXAMPLES / "poisoned", "--offline", *ID))
    assert honest["score"] > 80 > poisoned["score"]
    assert poisoned["findingCounts"] and "findings" not in poisoned
    shown = trust("show")
    assert shown.returncode == 0
    assert f"score {honest['score']} → {poisoned['score']}; other bytes; tools changed: add_note" in shown.stdout
    assert "did:web:notes.test" in shown.stdout
    assert f"{poisoned['score']}/100" in trust("badge").stdout
    (entry,) = tmp_path.glob("vetmark-trust/*/000002.json")
    entry.write_text(entry.read_text().replace(f'"score": {poisoned["score"]}', '"score": 100'))
    assert [trust(command).returncode for command in ("verify", "show", "badge")] == [1, 1, 1]


def test_local_code_with_no_id_is_refused_before_it_is_audited(tmp_path, signer):
    done = vetmark("trust", "publish", EXAMPLES / "honest", "--key", "key.json", "--offline", cwd=tmp_path)
    assert (done.returncode, "name it with --id" in done.stderr) == (2, True)
    assert "Reading the source" not in done.stderr


def test_ci_signs_a_saved_report_with_a_key_from_a_secret(tmp_path, signer):
    saved = save_list(tmp_path / "tools.json", tool("add\ud800", POISON))
    vetmark("audit", saved, "-o", tmp_path / "report.json")
    secret = {"VETMARK_SIGNING_KEY": (tmp_path / "key.json").read_text()}
    arguments = ("trust", "publish", "--report", "report.json", "--with-findings")
    assert "name it with --id" in vetmark(*arguments, cwd=tmp_path, env=secret).stderr
    subject = subject_in(vetmark(*arguments, *ID, cwd=tmp_path, env=secret))
    assert subject["findings"][0]["location"] == "/tools/0/description"
    assert vetmark("trust", "verify", cwd=tmp_path).returncode == 2
    assert vetmark("trust", "verify", cwd=tmp_path, env={"VETMARK_ISSUERS": signer.did}).returncode == 0


def test_a_decision_is_signed_only_for_the_server_that_it_was_made_on(tmp_path, signer):
    server = shutil.copytree(EXAMPLES / "honest", tmp_path / "notes")
    vetmark("pin", "notes", "--offline", cwd=tmp_path)

    def publish():
        return vetmark("trust", "publish", "notes", "--offline", "--approval", "--key", "key.json", *ID, cwd=tmp_path)

    assert "holds no decision" in publish().stderr
    lock = json.loads((tmp_path / "vetmark.lock").read_text())
    decision = {"outcome": "approved", "reviewer": "security", "date": "2026-01-01", "expires": "2999-01-01"}
    lock["servers"][0]["decision"] = decision
    (tmp_path / "vetmark.lock").write_text(json.dumps(lock))
    assert subject_in(publish())["decision"] == decision
    (tmp_path / "vetmark.toml").write_text(f'approvers = ["{signer.did}"]')
    assert "does not count: it is not signed" in publish().stderr
    (tmp_path / "vetmark.toml").unlink()
    (server / "extra.py").write_text("print()")
    drifted = publish()
    assert (drifted.returncode, "has drifted" in drifted.stderr) == (1, True)


def test_a_did_web_is_resolved_over_https_and_can_withdraw_its_key(tmp_path, sign, serve):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (tmp_path / "site/team").mkdir(parents=True)
    port = serve(tmp_path / "site", tls)
    did = vetmark("trust", "keygen", "--key", tmp_path / "web.json", "--web", f"localhost:{port}/team").stdout.strip()
    document = shutil.copy(tmp_path / "web.did.json", tmp_path / "site/team/did.json")
    trail = sign(by=load_key(tmp_path / "web.json"))

    def verify():
        return vetmark("trust", "verify", trail, "--issuer", did, env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")})

    assert verify().returncode == 0
    document.write_text(json.dumps(json.loads(document.read_text()) | {"assertionMethod": []}))
    assert "not its issuer's" in verify().stderr


def test_a_key_is_its_owners_alone_and_never_replaced(tmp_path, signer):
    path = tmp_path / "key.json"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(InputError, match="never replaced"):
        create_key(path, None)
    assert load_key(path).did == signer.did
    path.chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        load_key(path)


def test_a_version_stays_text_in_the_badge(sign, signer):
    history = verify_trail(open_trail(str(sign(version="<script>\x1b"))), [signer.did])
    assert "90/100 · <script><U+001B>" in "".join(ElementTree.fromstring(render_badge(history.entries[0])).itertext())


def test_a_lock_that_came_with_the_target_is_not_signed_unasked(tmp_path, signer):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/server.py").write_text("print()")
    here = {"cwd": tmp_path / "notes"}
    vetmark("approve", ".", "--offline", "--refuse", "Not needed.", "--by", "its author", **here)
    publish = ("trust", "publish", ".", "--offline", "--approval", "--key", "../key.json", "--dir", "../trails", *ID)
    refused = vetmark(*publish, **here)
    assert (refused.returncode, "add --lock" in refused.stderr) == (1, True)
    assert vetmark(*publish, "--lock", "vetmark.lock", **here).returncode == 0


def test_a_trail_of_schema_1_says_that_its_end_is_unproved_until_a_head_is_signed(tmp_path, signer):
    trail = shutil.copytree(Path(__file__).with_name("schema-1"), tmp_path / "trail")
    first = json.loads((trail / "000001.json").read_text())["issuer"]
    verify = ("trust", "verify", trail, "--issuer", first, "--issuer", signer.did)
    assert "Its end is unproved" in invoke(*verify, exits=0).output
    assert "no signed head" in invoke(*verify, "--max-age", "7", exits=1).output
    invoke("trust", "renew", trail, "--key", tmp_path / "key.json", exits=0)
    assert "Signed head: 0 days old" in invoke(*verify, "--max-age", "7", exits=0).output
    assert "more than 0 days old" in invoke(*verify, "--max-age", "0", exits=1).output


def test_a_trail_inside_the_folder_leaves_the_signed_digest_true(tmp_path):
    shutil.copytree(EXAMPLES / "honest", folder := tmp_path / "notes")
    vetmark("trust", "keygen", cwd=folder)
    publish = ("trust", "publish", ".", "--offline", *ID)
    first, second = (subject_in(vetmark(*publish, cwd=folder))["artifactSha256"] for _ in range(2))
    assert first == second
    assert vetmark(*publish, "--dir", "public", cwd=folder).returncode == 2


@pytest.mark.parametrize(("origin", "said"), [("source", "reads in the same bytes"), ("live", "tools changed: add")])
def test_the_same_bytes_change_their_tools_only_when_they_run(sign, signer, origin, said):
    sign(surface_origin=origin)
    trail = sign(surface_origin=origin, surface_sha256="c" * 64, tools={"add": "2"})
    shown = invoke("trust", "show", trail, "--issuer", signer.did, exits=0).stdout
    assert [each.endswith(said) for each in shown.splitlines() if "Changed" in each] == [True]
