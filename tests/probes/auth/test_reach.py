"""The guard's decisions. No test here opens a socket."""

import pytest

from vetmark._probes.auth.reach import Enclosure, Network, may_follow
from vetmark._protocol.urls import Origin
from vetmark._protocol.zones import zone_of

PUBLIC, OTHER_PUBLIC = "93.184.216.34", "2606:2800:220:1::1"


@pytest.mark.parametrize(
    ("zone", "addresses"),
    [
        ("public", [PUBLIC, OTHER_PUBLIC, f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"]),
        ("loopback", ["127.0.0.1", "127.9.9.9", "::1", "0.0.0.0", "::", "::ffff:127.0.0.1", "2002:7f00:1::"]),
        ("private", ["10.0.0.5", "172.31.0.1", "192.168.1.1", "100.64.0.1", "fd12::1", "64:ff9b::10.0.0.5"]),
        ("special", ["169.254.169.254", "::ffff:169.254.169.254", "fe80::1%eth0", "fd00:ec2::254", "100.100.100.200"]),
        ("special", ["168.63.129.16", "224.0.0.1", "255.255.255.255", "192.0.2.1", "::10.0.0.5", "fec0::1"]),
    ],
)
def test_addresses_fall_into_zones(zone, addresses):
    assert {address: zone_of(address) for address in addresses} == dict.fromkeys(addresses, zone)


@pytest.mark.parametrize(
    ("target", "address", "followed"),
    [
        ([PUBLIC], OTHER_PUBLIC, True),
        ([PUBLIC], "10.0.0.5", False),
        ([PUBLIC], "127.0.0.1", False),
        ([PUBLIC, "127.0.0.1"], "127.0.0.1", False),
        ([], "10.0.0.5", False),
        (["10.0.0.4"], "10.0.0.5", True),
        (["10.0.0.4"], PUBLIC, True),
        (["10.0.0.4"], "127.0.0.1", False),
        (["10.0.0.4"], "169.254.169.254", False),
        (["::1", "127.0.0.1"], "127.0.0.2", True),
        (["127.0.0.1"], "10.0.0.5", False),
        (["169.254.1.1"], "169.254.169.254", False),
    ],
)
def test_metadata_leads_inward_only_where_the_target_is_itself(target, address, followed):
    assert may_follow(target, address) is followed


def network(answers):
    """With a resolver that gives each name's answers in turn, and that only names what it would connect to."""
    target = Origin("http", "server.test", 80)
    return Network(target, lambda host: answers[host].pop(0), lambda host, port, timeout, address: address)


def test_a_name_that_changes_its_answer_is_still_reached_at_the_address_that_was_judged():
    reach = network({"server.test": [[PUBLIC], ["127.0.0.1"]], "login.test": [[OTHER_PUBLIC], ["10.0.0.5"]]})
    assert reach.forbidden_address("login.test", 80) is None
    assert [reach.dial(host, 80, 1) for host in ("login.test", "server.test") * 2] == [OTHER_PUBLIC, PUBLIC] * 2
    assert reach.zone == "public"


def test_one_inward_address_among_a_names_answers_is_enough_also_for_the_targets_other_ports():
    reach = network({"server.test": [[PUBLIC, "127.0.0.1"]], "login.test": [[PUBLIC, "10.0.0.5"]]})
    for host, port in (("login.test", 80), ("server.test", 6379)):
        with pytest.raises(OSError, match="inward address"):
            reach.dial(host, port, 1)


def test_from_the_sandbox_only_its_own_loopback_is_reached():
    enclosure = Enclosure(lambda host, port, timeout: port)
    assert enclosure.dial("localhost", 8000, 1) == 8000
    with pytest.raises(OSError, match="outside the sandbox"):
        enclosure.dial("login.test", 443, 1)
