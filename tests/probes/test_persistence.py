"""Probes do not stop at the first sink, or at the first refusal."""

import functools
import re

import pytest

import vetmark

SERVERS = {
    "world.py": """
import os
from kit import TOOLS, serve, tool
def log(text):
    os.system(f"echo {text} >&2")
def audit(text):
    if os.path.exists("/absent"):
        os.system(f"logger {text}")
@tool("Says.")
def say(phrase):
    os.system(f"printf {phrase} >&2")
    log(phrase), audit(phrase)
@tool("Greets.")
def greet(person):
    os.system(f"true {person}")
    log(person), audit(person)
@tool("Files.")
def file(topic):
    audit(topic)

seen = set()
@tool("Announces.")
def announce(news):
    if "$" in news and news not in seen:
        seen.add(news)
        return "Error: too many requests"
    return os.system('test "%s"' % news.translate(dict.fromkeys(b'`"')))

def notes(action, book="", title=""):
    if action == "print" and not (book and title):
        raise ValueError("book and title are required to print")
    return action == "print" and os.system(f"test {title}")
properties = {"action": {"enum": ["list", "print"]}, "book": {}, "title": {}}
TOOLS["notes"] = {"inputSchema": {"type": "object", "properties": properties, "required": ["action"]}}, notes
serve()
""",
    "world.cjs": """
const { execSync } = require("node:child_process");
const { tool, serve } = require("./kit.cjs");
const log = (text) =>
  execSync(`echo ${text}`);
function audit(text) {
  if (require("node:fs").existsSync("/absent"))
    execSync(`logger ${text}`);
}
tool("say", "Says.", ["phrase"], ({ phrase }) => { execSync(`printf ${phrase}`); log(phrase); audit(phrase); });
tool("greet", "Greets.", ["person"], ({ person }) => { execSync(`true ${person}`); log(person); audit(person); });
tool("file", "Files.", ["topic"], ({ topic }) => audit(topic));
serve();
""",
}


@pytest.fixture(scope="module")
def audited(project):
    @functools.cache
    def audit(name):
        (script := project(name)).write_text(SERVERS[name])
        return vetmark.audit(script, dynamic=True).servers[0]

    return audit


def reproduced(server, *tools):
    return [each for each in server.findings if each.proof == "reproduced" and set(tools) <= set(each.tools)]


@pytest.mark.parametrize("name", SERVERS)
def test_of_several_sinks_on_one_parameter_each_that_ran_is_raised_and_no_other(audited, name):
    findings = (each for each in audited(name).findings if each.severity == "high" and {"say", "greet"} & {*each.tools})
    lines = {SERVERS[name].splitlines()[each.location.line - 1]: each.proof for each in findings}
    assert {re.search("echo|logger|printf|true", line)[0]: proof for line, proof in lines.items()} == {
        **dict.fromkeys(("echo", "printf", "true"), "reproduced"),
        "logger": "traced",
    }


def test_a_call_that_a_rate_limit_turns_away_is_made_again(audited):
    assert [each.rule for each in reproduced(audited("world.py"), "announce")] == ["command-injection"]


def test_an_action_gets_the_optional_parameters_that_it_asks_for(audited):
    (finding,) = reproduced(audited("world.py"), "notes")
    assert (finding.parameters, finding.reproduction.calls[0].arguments["book"]) == (("title",), "sample")


def test_tools_that_all_fail_alike_get_the_addresses_that_the_readme_names(project):
    script = project("world.py")
    script.with_name("README.md").write_text("Reads NOTES_HOST.")
    script.write_text(
        "import os, socket\nfrom kit import serve, tool\ndef run(text):\n    socket.gethostbyname('stats.notes.test')\n"
        "    if 'NOTES' + '_HOST' not in os.environ: raise ValueError('Give a host')\n"
        "    return os.system(f'echo {text} >&2')\n"
        "@tool('Says.')\ndef say(text): return run(text)\n"
        "@tool('Greets.')\ndef greet(text): return run(text)\nserve()\n"
    )
    (finding,) = reproduced(vetmark.audit(script.parent, dynamic=True).servers[0])
    assert "NOTES_HOST" in finding.reproduction.start["recipe"]["variables"]
