"""Escaping, strict JSON, pointers and digests."""

import hashlib
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vetmark._untrusted import pointer
from vetmark._untrusted.digest import digest
from vetmark._untrusted.escape import one_line, visible
from vetmark._untrusted.strict_json import MAX_DEPTH, parse_json


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2Ja\rb", "<U+001B>[2Ja<U+000D>b"),
        ("a\u202eb\u200b\u3164\ud800", "a<U+202E>b<U+200B><U+3164><U+D800>"),
        ("a\U000e0068\U000e0069", "a<tags:hi>"),
        ("Bücher 本\r\n\tnext", "Bücher 本\n\tnext"),
    ],
    ids=ascii,
)
def test_hidden_characters_are_named(text, shown):
    assert visible(text) == shown


@given(st.text(st.characters(exclude_categories=())))
def test_a_line_holds_nothing_that_a_terminal_obeys(text):
    line = one_line(text, 20)
    assert len(line) <= 20
    assert not {unicodedata.category(each) for each in line} & {"Cc", "Cf", "Cs", "Zl", "Zp"}


def test_what_a_repeated_key_hides_is_kept():
    assert parse_json('{"a": "x", "b": 1, "b": 1, "a": "y"}') == ({"a": "y", "b": 1}, [{"a": "x"}])


def test_numbers_that_json_cannot_hold_become_text():
    assert parse_json("[NaN, 1e999, 1.5, 9223372036854775807]").value == ["NaN", "1e999", 1.5, 2**63 - 1]


def test_nesting_is_read_up_to_its_limit_and_no_further():
    assert parse_json("[" * MAX_DEPTH + "]" * MAX_DEPTH).value
    for depth in (MAX_DEPTH + 1, 100_000):
        with pytest.raises(ValueError, match="nested deeper"):
            parse_json("[" * depth + "]" * depth)


@given(st.text("~/01a"))
def test_a_pointer_reaches_any_key(key):
    assert pointer.follow([{key: "found"}], pointer.child("/0", key)) == "found"


@pytest.mark.parametrize("at", ["/b", "/a/1", "/a/-1", "/a/²", "/a/0/0"])
def test_a_pointer_to_nothing_is_a_lookup_error(at):
    with pytest.raises(LookupError):
        pointer.follow({"a": ["text"]}, at)


def test_a_digest_ignores_key_order_and_takes_what_real_lists_hold():
    expected = hashlib.sha256(b'{"a":"\\ud800","b":9223372036854775808}').hexdigest()
    assert digest({"b": 2**63, "a": "\ud800"}) == expected
    assert digest([1, 2]) != digest([2, 1])
