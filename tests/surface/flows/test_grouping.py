from itertools import combinations

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tool_lists import profiles

from vetmark._surface.flows import flows_among
from vetmark.model._flows import ToolRef

# Each kind of tool with the parts that it plays, written apart from the code under test.
KINDS = {
    "web_search(query): Searches the web": {"entry"},
    "fetch(url): Fetches a web page": {"entry", "outlet"},
    "read_file(path): Reads a file": {"entry", "holder"},
    "get_secret(name): Gets a password": {"holder"},
    "send_email(to, body): Sends an email": {"outlet"},
    "upload_file(path): Uploads a file": {"harm"},
    "write_file(path, content): Writes a file": {"harm"},
    "delete_note(id): Deletes a note": {"harm"},
    "run_command(command): Runs a command": {"entry", "harm"},
    "multiply(a, b): Multiplies numbers": set(),
}
PROFILES = {line: profiles(line)[0] for line in KINDS}
GROUPS = st.lists(st.tuples(st.sampled_from("abcdefg"), st.sampled_from(list(KINDS))), max_size=9)


def build(group):
    servers, parts = {}, {}
    for number, (server, line) in enumerate(group):
        profile = msgspec.structs.replace(PROFILES[line], name=f"tool{number}")
        servers.setdefault(server, []).append(profile)
        parts[ToolRef(server, profile.name)] = KINDS[line]
    return servers, parts


def every_chain(parts):
    def playing(part):
        return [ref for ref, played in parts.items() if part in played]

    direct = [{entry, sink} for entry in playing("entry") for sink in playing("harm")]
    return direct + [{e, h, o} for e in playing("entry") for h in playing("holder") for o in playing("outlet")]


def named(flows):
    steps = [step for flow in flows for step in flow.steps if step.role in ("entry", "collect", "sink")]
    return {ref for step in steps for ref in (ToolRef(step.server, step.tool), *step.alternatives)}


@settings(max_examples=400)
@given(GROUPS)
def test_the_breakers_are_as_few_as_brute_force_finds(group):
    servers, parts = build(group)
    chains = every_chain(parts)
    _, breakers = flows_among(servers)
    cuts = (set(cut) for size in range(len(parts) + 1) for cut in combinations(parts, size))
    assert len(breakers) == len(next(cut for cut in cuts if all(cut & chain for chain in chains)))
    assert all(chain.intersection(breakers) for chain in chains)


@settings(max_examples=400)
@given(GROUPS)
def test_exactly_the_tools_of_some_chain_are_named(group):
    servers, parts = build(group)
    assert named(flows_among(servers)[0]) == set().union(*every_chain(parts))


def crowd(servers, tools_each):
    lines = list(KINDS)
    return build([(f"server{s}", lines[t % len(lines)]) for s in range(servers) for t in range(tools_each)])


def test_twenty_servers_of_fifty_tools_give_twenty_flows_that_name_every_tool():
    servers, parts = crowd(20, 50)
    flows, _ = flows_among(servers)
    assert len(flows) == 20
    assert named(flows) == {ref for ref, played in parts.items() if played}
    assert len({flow.sink.server for flow in flows}) > 1


def test_output_grows_no_faster_than_the_tools():
    small, large = (len(msgspec.json.encode(flows_among(crowd(count, 50)[0]))) for count in (20, 200))
    assert large < 10 * small
