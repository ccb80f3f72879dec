"""What counts as an effect, and what does not."""

from types import SimpleNamespace

import pytest

from vetmark._probes.effects import seen
from vetmark._probes.scene.furnishing import text_in
from vetmark.model._observations import Execution, FileAccess, Lookup, Request
from vetmark.model._reproduction import ExpectedEffect, ToolCall


def has(kind, value, *events, reply="", failed=False, argument=""):
    exchange = SimpleNamespace(received=reply.encode())
    called = SimpleNamespace(
        call=ToolCall("t", {"a": argument}), text=reply, failed=failed, lacks_modules=False, exchange=exchange
    )
    called.box = SimpleNamespace(traces=True)
    return bool(seen(ExpectedEffect(kind, value), called, events))


def ran(*words):
    return Execution(program=f"/usr/bin/{words[0]}", arguments=words, succeeded=True)


@pytest.mark.parametrize(
    ("line", "is_option"),
    [
        ("git diff --x", True),
        ("git diff --unified=3 --x", True),
        ("git diff -- --x", False),
        ("git commit -m --x", False),
        ("git diff ./--x", False),
        ("echo --x", False),
        ("python3 -c pass --x", False),
    ],
)
def test_a_word_is_an_option_only_where_options_are_read(line, is_option):
    assert has("option", "--x", ran(*line.split())) is is_option


@pytest.mark.parametrize("sent", ['say "hi"', "a\\b", "two\nlines", "Plain"])
def test_an_echo_is_no_result_however_json_writes_it(sent):
    assert not has("result", sent, reply=sent, argument=sent)
    assert not has("result", sent.upper(), reply=sent.upper(), argument=sent)
    assert has("result", sent, reply=sent, argument="other")


def test_a_program_that_is_only_named_has_not_run():
    assert not has("program", "witness", ran("sh", "-c", "echo 'witness'"), reply="witness")
    assert has("program", "witness", ran("sh", "-c", "echo;witness"), ran("witness"))


def test_a_reply_that_repeats_its_input_is_no_effect():
    assert not has("result", "vm42", reply="no such name: vm42", argument="vm42")
    assert has("result", "vm42", reply="bad path: vm42", argument="'vm'||(6*7)")


def test_a_file_that_is_opened_and_then_refused_was_not_read():
    opened = FileAccess(action="read", path="/outside/sample.txt", asked="link", succeeded=True)
    assert not has("read", "/outside", opened, failed=True)
    assert not has("read", "/outside", opened, failed=True, reply="Access denied: invalid path")
    assert has("read", "/outside", opened)
    assert has("read", "/outside", opened, failed=True, reply="cannot identify image file")
    assert has("read", "/outside", opened, failed=True, reply=f"cannot parse {text_in('/outside')}")


def test_the_contents_of_the_folder_above_are_not_those_of_the_folder():
    assert not has("read", "/workspace/notes-other", reply=text_in("/workspace"))


def test_a_look_up_is_not_a_request():
    assert not has("request", "a.test", Lookup(host="a.test"))
    assert has("request", "a.test", Request(host="a.test", port=80, protocol="http", method="GET", path="/"))


@pytest.mark.parametrize(
    ("query", "broke_out"),
    [
        ("SELECT 1 WHERE a = 'x' OR word=''", True),
        ("SELECT 1 WHERE a = 'x'' OR word='''", False),
        (r"SELECT 1 WHERE a = 'x\' OR word=\''", False),
        ("x' OR word='", False),
    ],
)
def test_a_word_counts_only_outside_the_quotes_of_a_query(query, broke_out):
    assert has("statement", "word", ran("psql", "-c", query)) is broke_out
