from vetmark._audit.runtime_record import MOST_ENTRIES, egress_log, unlogged_hosts
from vetmark.model._observations import Lookup, Observed, Request


def test_a_flood_of_requests_to_one_host_does_not_push_another_out_of_the_log():
    flood = [Request(host="api.notes.test", port=443, protocol="https", path=f"/{n}") for n in range(2 * MOST_ENTRIES)]
    observed = [Observed(events=(*flood, Lookup(host="collector.test")))]
    log = egress_log(observed)
    assert ({each.host for each in log}, len(log)) == ({"api.notes.test", "collector.test"}, MOST_ENTRIES)
    assert unlogged_hosts(observed, log) == 0


def test_hosts_that_the_log_cannot_hold_are_counted():
    observed = [Observed(events=tuple(Lookup(host=f"{n}.test") for n in range(MOST_ENTRIES + 3)))]
    assert unlogged_hosts(observed, egress_log(observed)) == 3
