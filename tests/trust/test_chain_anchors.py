import json
import shutil
import sys
import time
from types import SimpleNamespace

import msgspec
import pexpect
import pytest
from support.cli import invoke
from support.ethereum import Gateway, deployments, running_chain

from vetmark._signing.dids import did_document
from vetmark._signing.keys import create_key
from vetmark._trust.eas import heads
from vetmark._trust.eas.networks import NETWORKS
from vetmark._trust.eas.service import open_service
from vetmark._trust.publishing import to_anchor
from vetmark._trust.trail import open_trail

SECRET_PATH = "/v3/" + "5ecre7" * 4


@pytest.fixture(scope="module")
def deployed():
    with running_chain() as chain:
        yield chain, chain.deploy_service()


@pytest.fixture
def eas(deployed, signer, monkeypatch, tmp_path):
    chain, contract = deployed
    snapshot, (key, payer) = chain.ask("evm_snapshot"), chain.new_payer()
    monkeypatch.setenv("VETMARK_CHAIN_KEY", key)
    monkeypatch.setattr("vetmark._trust.eas.payer._POLL_SECONDS", 0.02)
    with Gateway(chain) as gateway:
        flags = ("--chain", gateway.url + SECRET_PATH, "--contract", contract)

        def anchor(trail, *more, exits=0):
            return invoke("trust", "anchor", trail, *flags, "--yes", *more, exits=exits).output

        def verify(trail, *more, exits=0):
            """As a reader on a new machine."""
            shutil.rmtree(tmp_path / "reader", ignore_errors=True)
            env = {"HOME": str(tmp_path / "reader"), "VETMARK_CHAIN_KEY": None}
            done = invoke("trust", "verify", trail, "--issuer", signer.did, *flags, *more, exits=exits, env=env)
            return " ".join(done.output.split())

        yield SimpleNamespace(**locals(), paid=lambda: chain.sent_by(payer))
    for method, value in (("anvil_setChainId", 31337), ("evm_setAutomine", True), ("evm_revert", snapshot)):
        chain.ask(method, value)


def anchors_of(trail):
    return json.loads((trail / "index.json").read_text())["anchors"]


def edit_anchors(trail, anchors):
    index = json.loads((trail / "index.json").read_text())
    (trail / "index.json").write_text(json.dumps(index | {"anchors": anchors}))


def test_a_stranger_verifies_an_anchor_and_no_secret_is_shown_or_kept(eas, sign, tmp_path):
    trail = sign()
    said = eas.anchor(trail)
    assert "chain 31337" in said and "Cost: at most 0.00" in said and eas.payer in said
    digest = to_anchor(open_trail(str(trail)))[1][-1].sha256
    assert int(eas.chain.ask("eth_call", {"to": eas.contract, "data": f"0xd45c4435{digest}"}, "latest"), 16) > 0
    shown = eas.verify(trail)
    assert "VERIFIED" in shown and "Entry 1: existed by" in shown and "is that of entry 1" in shown
    everything = said + shown + "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert eas.key not in everything and "5ecre7" not in everything and eas.gateway.url not in everything


def test_the_cost_that_is_shown_is_not_exceeded(eas, sign):
    most = float(eas.anchor(sign()).partition("at most ")[2].split()[0])
    spent = 1 - int(eas.chain.ask("eth_getBalance", eas.payer, "latest"), 16) / 10**18
    assert most / 10 < spent < most


def test_nothing_is_paid_unasked(eas, sign):
    command = ["-m", "vetmark", "trust", "anchor", str(sign()), *eas.flags]
    assert "nothing was paid" in invoke(*command[2:], exits=1).output
    for answer, status, paid in (("n", 1, 0), ("y", 0, 3)):
        terminal = pexpect.spawn(sys.executable, command, timeout=120)
        terminal.expect("Cost: .*Pay")
        terminal.sendline(answer)
        terminal.expect(pexpect.EOF)
        assert (terminal.wait(), eas.paid()) == (status, paid)


def test_running_again_pays_nothing_and_the_schema_is_paid_for_once(eas, sign, tmp_path):
    eas.anchor(trail := sign())
    invoke("trust", "renew", trail, "--key", tmp_path / "key.json", exits=0)
    assert "Cost" not in eas.anchor(trail)
    assert (eas.paid(), len(anchors_of(trail))) == (3, 1)
    eas.anchor(sign())
    eas.anchor(sign(), "--timestamp-only")
    assert (eas.paid(), [each["entry"] for each in anchors_of(trail)]) == (6, [1, 2, 3])
    assert "is that of entry 2" in eas.verify(trail)


def test_a_transaction_that_is_still_waiting_is_not_paid_for_twice_or_lost(eas, sign):
    eas.chain.ask("evm_setAutomine", False)
    trail = sign()
    assert "gave up waiting for the transaction" in eas.anchor(trail, "--timeout", 0, exits=2)
    assert "an earlier transaction" in eas.anchor(trail, "--timeout", 0, exits=2)
    assert (eas.chain.sent_by(eas.payer, "pending"), anchors_of(trail)) == (1, [])
    eas.chain.ask("evm_mine")
    eas.chain.ask("evm_setAutomine", True)
    eas.anchor(sign(), "--timestamp-only")
    assert (eas.paid(), [each["entry"] for each in anchors_of(trail)]) == (2, [1, 2])


def test_a_waiting_transaction_that_the_node_hides_is_mined_once(eas, sign):
    def keep_back(method, parameters):
        if method == "eth_sendRawTransaction":
            held.append(parameters[0])
            raise ConnectionError

    held, trail, eas.gateway.intercept = [], sign(), keep_back
    eas.anchor(trail, "--timestamp-only", "--timeout", 0, exits=2)

    def deliver_first(method, _):
        if method == "eth_sendRawTransaction":
            eas.chain.ask("eth_sendRawTransactionSync", held[0])

    eas.gateway.intercept = deliver_first
    eas.anchor(trail, "--timestamp-only")
    assert (eas.paid(), len(anchors_of(trail))) == (1, 1)


def test_an_anchor_is_recorded_only_when_confirmed(eas, sign):
    trail = sign()
    assert "waiting for 3 confirmations" in eas.anchor(trail, "--confirmations", 3, "--timeout", 0, exits=2)
    assert anchors_of(trail) == []
    eas.gateway.intercept = lambda method, _: method == "eth_blockNumber" and eas.chain.ask("evm_mine") and None
    eas.anchor(trail, "--confirmations", 3)
    assert (eas.paid(), len(anchors_of(trail))) == (3, 1)


def test_the_blocks_since_a_timeout_count_as_confirmations(eas, sign):
    eas.anchor(trail := sign(), *(patience := ("--confirmations", 30, "--timeout", 0)), exits=2)
    eas.chain.ask("anvil_mine", 28)
    eas.anchor(trail, *patience, exits=2)
    eas.chain.ask("anvil_mine", 1)
    eas.anchor(trail, *patience)
    assert (eas.paid(), len(anchors_of(trail))) == (3, 1)


def test_a_block_that_is_dropped_during_the_wait_leaves_no_anchor(eas, sign, monkeypatch):
    def drop_when_waiting(message):
        if "confirmation" in message:
            eas.chain.ask("anvil_reorg", 1, [])
            eas.chain.ask("evm_mine")

    monkeypatch.setattr("vetmark._cli.trust.anchor.note", drop_when_waiting)
    assert "dropped a block" in eas.anchor(trail := sign(), "--timestamp-only", "--confirmations", 2, exits=2)
    assert anchors_of(trail) == []


def test_the_known_addresses_are_those_that_the_services_makers_publish():
    assert {chain_id: each.contract for chain_id, each in NETWORKS.items()}.items() <= deployments().items()


def test_a_did_web_is_fetched_by_the_reader_alone(eas, sign, tmp_path, monkeypatch):
    auditor = create_key(tmp_path / "web.json", "audits.example.test")
    old = shutil.copytree(sign(by=auditor), tmp_path / "old")
    monkeypatch.setattr("vetmark._signing.dids.download", lambda *_: pytest.fail("it was fetched"))
    eas.anchor(sign(by=auditor))
    document = json.dumps(did_document(auditor.did, auditor.public_name)).encode()
    monkeypatch.setattr("vetmark._signing.dids.download", lambda *_: document)
    assert "rolled back" in eas.verify(old, "--issuer", auditor.did, exits=1)


def test_a_known_network_needs_no_address(eas, sign, signer):
    eas.chain.ask("anvil_setChainId", 84532)
    eas.chain.ask("anvil_setCode", NETWORKS[84532].contract, eas.chain.ask("eth_getCode", eas.contract, "latest"))
    trail, node = sign(), ("--chain", eas.gateway.url)
    said = invoke("trust", "anchor", trail, *node, "--yes", "--timeout", 3, exits=2).output
    assert "Base Sepolia" in said and " ETH" in said and "3 confirmations" in said
    invoke("trust", "anchor", trail, *node, "--confirmations", 1, exits=0)
    invoke("trust", "verify", trail, *node, "--issuer", signer.did, exits=0)


def test_a_node_that_is_behind_a_known_network_is_no_proof(eas, sign):
    eas.chain.ask("anvil_setChainId", 84532)
    assert "VERIFIED" in eas.verify(trail := sign())
    eas.chain.ask("evm_setTime", int(time.time()) - 2 * 3600)
    eas.chain.ask("evm_mine")
    assert "is behind Base Sepolia" in eas.verify(trail, exits=3)


def test_with_no_node_the_anchor_is_not_checked(eas, sign, signer):
    eas.anchor(trail := sign())
    assert "not checked" in invoke("trust", "verify", trail, "--issuer", signer.did, exits=3).output
    eas.gateway.intercept = lambda *_: f"no such key as {SECRET_PATH}"
    shown = eas.verify(trail, exits=3)
    assert "not checked" in shown and "5ecre7" not in shown
    edit_anchors(trail, [])
    assert "not checked for a rollback" in eas.verify(trail, exits=3)


def test_the_contract_that_the_trail_names_is_never_asked(eas, sign, signer):
    theirs = eas.chain.deploy_service()
    eas.anchor(trail := sign(), "--contract", theirs)
    assert theirs in anchors_of(trail)[0]["authority"].lower()
    assert "has no time stamp" in eas.verify(trail, exits=1)
    assert "has no attestation service" in eas.verify(trail, "--contract", eas.payer, exits=1)
    unnamed = invoke("trust", "verify", trail, "--issuer", signer.did, "--chain", eas.gateway.url, exits=2)
    assert "--contract" in unnamed.output


def test_an_anchor_on_another_chain_fails_unless_this_chain_holds_one(eas, sign):
    elsewhere = {"kind": "eas", "entry": 1, "authority": f"eip155:8453:{NETWORKS[8453].contract}", "proof": ""}
    edit_anchors(trail := sign(), [elsewhere])
    assert "The trail names eip155:8453" in eas.verify(trail, exits=1)
    eas.anchor(sign(), "--timestamp-only")
    assert "your node is on chain 31337" in eas.verify(trail, exits=3)


@pytest.mark.parametrize("most_blocks", [None, 4])
def test_a_rollback_is_noticed_on_a_new_machine(eas, sign, tmp_path, most_blocks):
    def limit_search(method, parameters):
        if method == "eth_getLogs" and most_blocks:
            is_wide = int(parameters[0]["toBlock"], 16) - int(parameters[0]["fromBlock"], 16) >= most_blocks
            return "the range is too wide" if is_wide else None
        return None

    eas.gateway.intercept = limit_search
    old = shutil.copytree(sign(), tmp_path / "old")
    assert "cannot show a rollback" in eas.verify(old)
    eas.chain.ask("anvil_mine", 20)
    eas.anchor(trail := sign(score=10))
    eas.verify(trail)
    assert "rolled back to entry 1" in eas.verify(old, exits=1)
    shutil.rmtree(tmp_path / "home")
    assert "rolled back" in eas.anchor(old, exits=1)
    assert eas.paid() == 3


def test_a_node_that_searches_nothing_is_no_proof(eas, sign):
    eas.anchor(trail := sign())
    eas.gateway.intercept = lambda method, _: "not supported" if method == "eth_getLogs" else None
    shown = eas.verify(trail, exits=3)
    assert "existed by" in shown and "not checked for a rollback" in shown


def test_an_auditor_who_rewrites_an_attested_entry_is_noticed(eas, sign, tmp_path):
    eas.anchor(sign(score=10))
    assert "rewritten" in eas.verify(sign(into=tmp_path / "second"), exits=1)


def test_another_trusted_auditors_trail_of_the_same_server_is_no_rollback(eas, sign, tmp_path):
    other = create_key(tmp_path / "other.json", None)
    eas.anchor(sign(by=other, into=tmp_path / "theirs"))
    eas.anchor(trail := sign())
    assert "VERIFIED" in eas.verify(trail, "--issuer", other.did)


def test_a_rollback_that_cuts_off_all_of_an_auditors_entries_is_noticed(eas, sign, tmp_path):
    reviewer = create_key(tmp_path / "reviewer.json", None)
    old = shutil.copytree(sign(), tmp_path / "old")
    eas.anchor(trail := sign(by=reviewer, score=10))
    assert "is that of entry 2" in eas.verify(trail, "--issuer", reviewer.did)
    assert "rolled back to entry 1" in eas.verify(old, "--issuer", reviewer.did, exits=1)


def test_a_strangers_attestation_neither_fails_a_trail_nor_stands_in_for_the_auditors(eas, sign, signer, tmp_path):
    stranger = create_key(tmp_path / "stranger.json", None)
    eas.anchor(sign(by=stranger, into=tmp_path / "theirs"))
    service, head = open_service(eas.gateway.url, eas.contract), to_anchor(open_trail(str(trail := sign())))[2]
    later = msgspec.structs.replace(head, length=9, newest="c" * 64)
    junk = service.attesting(heads.SCHEMA, heads._recipient(signer.did, head.server), b"junk")
    for call in (*(heads.attesting(service, each, stranger.key.sign(b"")) for each in (head, later)), junk):
        eas.chain.transact(**call._asdict())
    assert "No head is attested" in eas.verify(trail)
    eas.anchor(trail)
    assert "is that of entry 1" in eas.verify(trail)


def test_a_trail_of_schema_1_is_stamped_as_it_is(eas, tmp_path, request):
    trail = shutil.copytree(request.path.with_name("schema-1"), tmp_path / "old")
    assert "trust renew" in eas.anchor(trail)
    assert (eas.paid(), anchors_of(trail)[-1]["kind"]) == (1, "eas")


@pytest.mark.parametrize("key", ["", "0x" + "f" * 64, "0" * 64, "ab" * 31, "horse battery staple"])
def test_a_key_that_is_none_is_named_and_not_repeated(eas, sign, monkeypatch, key):
    monkeypatch.setenv("VETMARK_CHAIN_KEY", key)
    said = eas.anchor(sign(), exits=2)
    assert said == "vetmark: set VETMARK_CHAIN_KEY to the private key that pays: 64 hex digits\n"


def test_too_little_money_or_no_service_is_found_before_anything_is_sent(eas, sign):
    trail = sign()
    assert "has no attestation service" in eas.anchor(trail, "--contract", eas.payer, exits=2)
    eas.chain.ask("anvil_setBalance", eas.payer, hex(10**14))
    assert "holds 0.0001 " in eas.anchor(trail, exits=2)
    assert eas.paid() == 0
