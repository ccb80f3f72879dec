"""Files that a user names: configs, registry listings, saved tool lists, policies, answers and sink replies."""

import json

import msgspec
from properties.parsers.parser import Parser, seeds_in
from support.configs import scratch_machine, write

from vetmark import audit
from vetmark._approval.answers import is_no, read_answers
from vetmark._audit.policy import with_file
from vetmark._audit.stored_report import read_report
from vetmark._rules.registry import apply_rules
from vetmark._sandbox.watch.replies import read_replies
from vetmark._targets.launchers.follow import _LAUNCHERS
from vetmark._targets.resolve import resolve_targets
from vetmark._untrusted import pointer
from vetmark._untrusted.documents import parse_document
from vetmark.errors import InputError
from vetmark.model._policy import Policy
from vetmark.model._subject import SavedList

ARGUMENTS = r"""
python run exec x dlx tool start cd export -m -c -e /c -p -v -H -enc && | $@ %A% C:\ A=1 http://[ ${A:-b}
--from --with --header --stdio --mount --directory --token --prefix --entrypoint mcp-remote
notes@1 git+https://a.test/b http://a.test stdio
"""


def accepted(read, name):
    """What `read` gives, or None where it raised our own error, which must name the file."""
    try:
        return read()
    except InputError as error:
        assert name in str(error), error
        return None


def check_document(name, content, folder):
    if not (document := accepted(lambda: parse_document(content, name), name)):
        return False
    assert json.loads(json.dumps(document.value, allow_nan=False)) == document.value
    pending = [""]
    for at in pending:
        key, start, end = document.span(at)
        assert 0 <= key <= start <= end <= len(document.text)
        if isinstance(value := pointer.follow(document.value, at), dict | list):
            pending += [pointer.child(at, key) for key in (value if isinstance(value, dict) else range(len(value)))]
    return True


def check_config(name, content, folder):
    machine = scratch_machine(folder)
    write(machine.project / "start.sh", '#!/bin/sh\nexport MODE=quick\ncd "$(dirname "$0")"\nexec npx notes "$@"\n')

    def servers(data):
        write(machine.project / name, data)
        found = accepted(lambda: resolve_targets([name], machine)[0], name)
        assert found != []
        return found and [(subject, apply_rules("config", server) if server else []) for subject, server in found]

    found = servers(content)
    assert all(claim.evidence and claim.location.line for _, claims in found or () for claim in claims)
    if found and content.isascii() and not {0, 13} & set(content):
        assert servers(content.decode().replace("\n", "\r\n").encode("utf-16")) == found
    return bool(found)


def check_tool_list(name, content, folder):
    path = str(write(folder / name, content))
    found = accepted(lambda: resolve_targets([path], scratch_machine(folder))[0], name)
    if not found or not all(isinstance(each.subject.source, SavedList) for each in found):
        return False
    report = audit(path, offline=True)
    assert read_report(write(folder / "report.json", report.to_json())).to_json() == report.to_json()
    assert not (found[0].subject.source.gaps and report.servers[0].coverage[0].status == "done")
    return True


def check_policy(name, content, folder):
    policy = accepted(lambda: with_file(Policy(), write(folder / name, content)), name)
    assert not policy or msgspec.convert(msgspec.to_builtins(policy), Policy) == policy
    return bool(policy)


def check_answers(name, content, folder):
    answers = accepted(lambda: read_answers(write(folder / name, content)), name)
    assert all(is_no(answer) == is_no(f"**{answer}**") for answer in (answers or {}).values() if answer[:1].isalpha())
    return bool(answers)


def check_replies(name, content, folder):
    replies = accepted(lambda: read_replies(write(folder / name, content)), name)
    for headers, body in (reply.encoded() for reply in replies or ()):
        assert headers["content-length"] == str(len(body))
        assert all(f"{header}{value}".isprintable() for header, value in headers.items())
    return bool(replies)


PARSERS = {
    "document": Parser(check_document, seeds_in("documents"), ("&a ", "*a", "<<", "!!str ", '"""', "/*", "---")),
    "config": Parser(check_config, seeds_in("configs"), (*_LAUNCHERS, *ARGUMENTS.split()), examples=100),
    "registry-listing": Parser(check_config, seeds_in("listings"), ("{name}", "docker", "nuget", "named")),
    "tool-list": Parser(check_tool_list, seeds_in("tool-lists"), ("$ref", "anyOf", "items", "<!--"), examples=30),
    "policy": Parser(check_policy, seeds_in("policies"), examples=40),
    "answers": Parser(check_answers, seeds_in("answers"), examples=30),
    "sink-replies": Parser(check_replies, seeds_in("replies"), ("&a ", "*a", "!!binary ", "2026-01-02"), examples=30),
}
