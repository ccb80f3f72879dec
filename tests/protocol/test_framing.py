import itertools
import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from vetmark._protocol.framing import EventSplitter, LineSplitter, ServerEvent
from vetmark._protocol.messages import decode, encode
from vetmark._protocol.transport import Frame, Oversized

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)
messages = st.fixed_dictionaries({"id": st.integers() | st.text(), "result": values})
cuts = st.lists(st.integers(0, 300))
one_line = st.binary(max_size=30).map(lambda data: data.replace(b"\n", b"").replace(b"\r", b""))
stream_pieces = st.sampled_from(
    [b"data", b"event", b":", b" ", b"\n", b"\r", b"x", b"\xef\xbb\xbf", b"data: 123456789"]
)
json_pieces = st.sampled_from(
    [b"{", b"}", b"[" * 60, b"]", b'"', b"\\", b":", b",", b'"jsonrpc"', b'"result"', b"\xff"]
)


def fed(splitter, stream, places=()):
    edges = [0, *sorted(places), len(stream) + 300]
    return [frame for start, end in itertools.pairwise(edges) for frame in splitter.feed(stream[start:end])]


@given(st.lists(messages, max_size=4), cuts)
def test_messages_survive_any_chunking(sent, places):
    stream = b"".join(encode(message) + b"\n" for message in sent)
    received = [decode(frame.data).messages for frame in fed(LineSplitter(), stream, places)]
    assert received == [[{"jsonrpc": "2.0", **message}] for message in sent]


@given(st.lists(one_line), cuts)
def test_a_line_past_the_limit_costs_only_itself(lines, places):
    frames = fed(LineSplitter(limit=10), b"".join(line + b"\n" for line in lines), places)
    assert frames == [Frame(line) if len(line) <= 10 else Oversized(line[:10]) for line in lines]


@given(
    st.lists(st.tuples(st.sampled_from([b"", b"endpoint"]), st.lists(one_line, min_size=1, max_size=3)), max_size=4),
    st.sampled_from([b"\n", b"\r", b"\r\n"]),
    st.sampled_from([b"", b"\xef\xbb\xbf"]),
    cuts,
)
def test_events_survive_any_line_ending_and_chunking(events, ending, mark, places):
    lines = [
        line
        for name, data in events
        for line in (b"event:" + name, b": note", *(b"data: " + each for each in data), b"")
    ]
    received = fed(EventSplitter(), mark + b"".join(line + ending for line in lines), places)
    assert received == [ServerEvent(name or b"message", b"\n".join(data)) for name, data in events]


@given(st.lists(stream_pieces, max_size=40).map(b"".join), cuts)
def test_chunking_never_changes_what_a_stream_means(stream, places):
    assert fed(EventSplitter(limit=12), stream, places) == fed(EventSplitter(limit=12), stream)


def test_an_event_past_the_limit_costs_only_itself_and_an_unfinished_one_is_dropped():
    events = fed(EventSplitter(limit=5), b"data: 123\ndata: 456\ndata: 789\n\ndata: ok\n\ndata: cut\n")
    assert events == [Oversized(b"123\n456\n"), ServerEvent(b"message", b"ok")]


@given(st.binary() | st.lists(json_pieces).map(b"".join) | values.map(lambda value: json.dumps(value).encode()))
def test_any_bytes_give_messages_or_a_value_error(frame):
    with suppress(ValueError):
        assert all(isinstance(message, dict) for message in decode(frame).messages)


@given(st.text(), st.integers(101, 300))
def test_what_nests_too_deeply_can_be_recovered_from_its_text(text, depth):
    inner = "[" * depth + json.dumps(text) + "]" * depth
    decoded = decode(f'{{"id":1,"result":{inner}}}'.encode())
    value, levels = decoded.messages[0]["result"], 0
    while isinstance(value, list):
        value, levels = value[0], levels + 1
    assert decoded.flattened
    assert "[" * levels + value + "]" * levels == inner
