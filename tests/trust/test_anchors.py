import base64
import http.server
import json
import subprocess

import pytest
from support.cli import vetmark
from support.system import require

from vetmark._trust.publishing import anchor_head
from vetmark._trust.trail import open_trail
from vetmark._trust.verification import verify_trail
from vetmark.errors import InputError, TrustError

CONFIG = """
[tsa]
default_tsa = stamps
[stamps]
serial = serial
signer_cert = stamp.pem
signer_key = stamp.key
signer_digest = sha256
default_policy = 1.2.3.4.1
digests = sha256
ess_cert_id_alg = sha256
"""


def openssl(line, folder, data=None):
    return subprocess.run(
        [require("openssl"), *line.split()], cwd=folder, input=data, capture_output=True, check=True
    ).stdout


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("authority")
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for name in ("root", "other"):
        openssl(f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem", folder)
    uses = "-addext extendedKeyUsage=critical,timeStamping -addext basicConstraints=CA:FALSE"
    openssl(f"{new} -subj /CN=stamp -keyout stamp.key -out stamp.pem -CA root.pem -CAkey root.key {uses}", folder)
    (folder / "tsa.cnf").write_text(CONFIG)
    (folder / "serial").write_text("01\n")
    return folder


@pytest.fixture
def authority(certificates, serve):
    """`openssl ts` on loopback. At /replay it repeats its last reply, and at /page it is not an authority."""
    replies = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            query = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/":
                replies.append(openssl("ts -reply -config tsa.cnf -queryfile /dev/stdin", certificates, query))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<html>" if self.path == "/page" else replies[-1])

    return f"http://127.0.0.1:{serve(Handler)}/"


def test_an_anchor_verifies_only_under_a_root_that_the_user_trusts(sign, signer, authority, certificates):
    trail = sign()
    assert vetmark("trust", "anchor", trail, "--authority", authority).returncode == 0
    sign()

    def verify(*flags):
        return vetmark("trust", "verify", trail, "--issuer", signer.did, *flags)

    trusted, unchecked = verify("--authority-root", certificates / "root.pem"), verify()
    assert (trusted.returncode, unchecked.returncode) == (0, 3)
    assert "Entry 1: existed by 20" in trusted.stdout
    assert "was not checked" in unchecked.stdout
    assert verify("--authority-root", certificates / "other.pem").returncode == 1


def with_other_time(proof):
    reply = base64.b64decode(proof)
    at = reply.index(b"\x18\x0f20") + 5
    return base64.b64encode(reply[:at] + bytes([reply[at] ^ 1]) + reply[at + 1 :]).decode()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda anchor: {"entry": 1}, "something other than this entry"),
        (lambda anchor: {"entry": 3}, "was anchored, and has been removed"),
        (lambda anchor: {"proof": "AAAA"}, "not an RFC 3161 reply"),
        (lambda anchor: {"proof": with_other_time(anchor["proof"])}, "not signed by an authority"),
    ],
)
def test_a_moved_or_edited_anchor_fails(sign, signer, authority, certificates, change, cause):
    trail = [sign(), sign()][-1]
    anchor_head(open_trail(str(trail)), authority, [certificates / "root.pem"])
    index = json.loads((trail / "index.json").read_text())
    index["anchors"][0] |= change(index["anchors"][0])
    (trail / "index.json").write_text(json.dumps(index))
    with pytest.raises(TrustError, match=cause):
        verify_trail(open_trail(str(trail)), [signer.did], [certificates / "root.pem"])


@pytest.mark.parametrize(("path", "cause"), [("replay", "another request"), ("page", "not an RFC 3161 reply")])
def test_a_bad_reply_is_not_stored(sign, authority, path, cause):
    trail = str(sign())
    anchor_head(open_trail(trail), authority, [])
    with pytest.raises(InputError, match=cause):
        anchor_head(open_trail(trail), authority + path, [])
    assert len(open_trail(trail).index.anchors) == 1
