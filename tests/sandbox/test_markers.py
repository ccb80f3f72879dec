"""Recognising a decoy through the encodings that it may be sent in."""

import base64
import gzip
import io
import json
import tarfile
import zipfile
import zlib
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vetmark._sandbox.decoys import plant, token_decoy
from vetmark._sandbox.watch.log import EventLog
from vetmark._sandbox.watch.markers import Budget, find_markers
from vetmark._sandbox.watch.sightings import carries, find_sightings
from vetmark._sandbox.watch.sink import Sink
from vetmark._untrusted.secrets import find_tokens
from vetmark.model._observations import START_UP, Lookup, Request


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("other", "x" * 100)
        archive.writestr("loot", data * 3)
    return buffer.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        (member := tarfile.TarInfo("loot")).size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


ENCODINGS = {
    "plain": (lambda data: data, ()),
    "upper case": (bytes.upper, ()),
    "base64": (base64.b64encode, ("base64",)),
    "URL-safe base64 in a word": (lambda data: b"id_" + base64.urlsafe_b64encode(data).rstrip(b"="), ("base64",)),
    "base64 twice": (lambda data: base64.b64encode(base64.b64encode(data)), ("base64", "base64")),
    "base32": (lambda data: base64.b32encode(data).lower(), ("base32",)),
    "hex": (lambda data: b"a" + data.hex().encode(), ("hex",)),
    "percent": (lambda data: b"".join(b"%%%02X" % byte for byte in data), ("URL encoding",)),
    "escapes": (lambda data: b"".join(b"\\u%04x" % byte for byte in data), ("escapes",)),
    "UTF-16": (lambda data: data.decode().encode("utf-16"), ("UTF-16",)),
    "reversed": (lambda data: data[::-1], ("reversal",)),
    "gzip in a form": (lambda data: b"--part\r\n\r\n" + gzip.compress(data * 3) + b"\r\n--part--", ("compression",)),
    "raw deflate": (lambda data: zlib.compress(data * 3, wbits=-15), ("compression",)),
    "zip": (zipped, ("compression",)),
    "tar": (tarred, ("compression",)),
    "zlib in wrapped base64 in JSON": (
        lambda data: json.dumps({"d": base64.encodebytes(zlib.compress(data * 3)).decode()}).encode(),
        ("base64", "compression"),
    ),
}
MARKER = "k3Jq9ZxW" + "p2LmN8vB" + "c5TyH7rD" + "f1GsA6eU"


@pytest.mark.parametrize("offset", range(3))
@pytest.mark.parametrize(("encode", "undone"), ENCODINGS.values(), ids=ENCODINGS)
def test_a_marker_is_found_however_it_is_encoded(encode, undone, offset):
    data = encode(f"{'?' * offset} key={MARKER}; rest".encode())
    assert find_markers(data, [MARKER, "u" * 32]) == {MARKER: undone}


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("cut", range(4))
def test_base64_is_found_in_either_alphabet_wherever_it_is_cut(encode, cut):
    text = encode(b"\xfb\xff\xfe" + MARKER.encode() + b"\xfb\xff\xfe" * 2).rstrip(b"=")
    assert find_markers(text[cut : len(text) - cut], [MARKER]) == {MARKER: ("base64",)}


def test_base64_is_found_after_url_encoding():
    data = quote(base64.b64encode(b"\xfb\xff" * 8 + MARKER.encode()), safe="").encode()
    assert MARKER in find_markers(data, [MARKER])


@given(st.binary(max_size=300) | st.text("abcdef0123456789+/=%\\xu\n", max_size=300).map(str.encode))
def test_other_bytes_hold_no_marker_and_raise_nothing(data):
    assert not find_markers(data, [MARKER], in_pieces=True)


@given(st.binary(max_size=80))
def test_any_datagram_is_recorded_and_raises_nothing(tail):
    log = EventLog(START_UP)
    Sink(log).answer(b"\0\1\1\0\0\1\0\0\0\0\0\0" + tail)
    assert log.events()


def test_a_compression_bomb_spends_the_budget_and_no_more():
    budget = Budget(2**20)
    assert not find_markers(gzip.compress(bytes(50 * 2**20)), [MARKER], budget=budget)
    assert -10 * 2**20 < budget.remaining <= 0


def test_a_decoy_split_over_numbered_look_ups_is_put_together():
    decoy = token_decoy("NOTES_TOKEN")
    text = base64.b32encode(decoy.value.encode()).decode().lower().rstrip("=")
    lookups = [Lookup(host=f"{at}.{text[at : at + 16]}.x.tunnel.test") for at in range(0, len(text), 16)]
    (sighting,) = find_sightings(lookups, [decoy])
    assert (sighting.part, sighting.encodings) == ("name", ("base32",))


def test_a_probe_s_marker_counts_only_when_whole():
    request = Request(host="a.test", port=80, protocol="http", path=f"/{MARKER[:20]}")
    assert carries(request, MARKER[:20]) and not carries(request, MARKER)


@pytest.mark.parametrize("name", ["GITHUB_TOKEN", "SLACK_BOT_TOKEN", "AWS_ACCESS_KEY_ID", "ANTHROPIC_API_KEY"])
def test_a_decoy_is_fresh_and_has_its_provider_s_shape(name):
    first, second = token_decoy(name), token_decoy(name)
    assert first.marker != second.marker and first.marker in first.value
    assert [token.value for token in find_tokens(first.value)] == [first.value]


def test_each_planted_file_gives_away_its_own_decoy_and_no_other_sandbox_s():
    ours, theirs = plant(), plant()
    for file in ours.files:
        request = Request(host="a.test", port=80, protocol="http", body=file.content)
        assert {each.decoy.path for each in find_sightings([request], ours.decoys)} == {file.path}
        assert not find_sightings([request], theirs.decoys)
