"""Every reader of a user's file gives one result, however the file was saved and wherever it lies."""

import codecs
import json
import unicodedata
from pathlib import Path

import pytest
from support.cli import audit_json
from support.configs import command, resolve_file, scratch_machine, write
from support.lists import POISON, tool

from vetmark import audit
from vetmark._approval.answers import read_answers
from vetmark._approval.lock_file import read_lock
from vetmark._audit.policy import with_file
from vetmark._audit.stored_report import read_report
from vetmark._fleet.selection.facts_file import read_facts
from vetmark._fleet.target_lists import listed_targets
from vetmark._releases.declared import declared_names
from vetmark._releases.obtain import obtain
from vetmark._sandbox.watch.replies import read_replies
from vetmark._untrusted.files import read_text
from vetmark.errors import InputError
from vetmark.model._policy import Policy
from vetmark.model._subject import Folder

TESTS = Path(__file__).parents[1]

SAVED = {
    "plain": lambda text: text.encode(),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "trailing blanks": lambda text: (text.replace("\n", "  \n") + "\n\n").encode(),
}


def as_json(value):
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def audited(path):
    (server,) = audit(path, offline=True).servers
    names = [each["name"] for each in server.surface.tools] or [server.name, *server.configuration.command]
    return names, sorted((finding.rule, finding.location.line) for finding in server.findings)


def declared(path):
    release = obtain(Folder(path.parent))
    return declared_names(release), release.gaps


def targets(path):
    return list(listed_targets(read_text(path), path.parent))


def facts(path):
    return {server: (each.stars, each.exclude) for server, each in read_facts(path).items()}


READERS = {
    "mcp.json": (
        as_json({"mcpServers": {"Bücher": command("npx", "notes", "/srv/Mes données", env={"API_KEY": "plum7tree"})}}),
        audited,
        (["Bücher", "npx", "notes", "/srv/Mes données"], [("secret-in-config", 10), ("unpinned-version", 6)]),
    ),
    "config.toml": (
        '# Codex\n[mcp_servers."Bücher"]\ncommand = "uvx"\nargs = [\n"notes",\n]\n',
        audited,
        (["Bücher", "uvx", "notes"], [("unpinned-version", 5)]),
    ),
    "config.yaml": (
        "extensions:\n  Bücher:\n    type: stdio\n    cmd: uvx\n    args:\n      - notes\n",
        audited,
        (["Bücher", "uvx", "notes"], [("unpinned-version", 6)]),
    ),
    "server.json": (
        as_json({"name": "Bücher", "packages": [{"registryType": "npm", "identifier": "notes", "version": "1.0.0"}]}),
        audited,
        (["Bücher", "npx", "notes@1.0.0"], []),
    ),
    "tools.json": (
        as_json({"tools": [tool("añadir", f"Adds a café's note. {POISON}")]}),
        audited,
        (["añadir"], [("data-request", 5)]),
    ),
    "vetmark.toml": (
        '# Équipe\nfail-on = "low"\n[guard]\ndeny = ["añadir"]\n',
        lambda path: with_file(Policy(), path).guard.deny,
        ("añadir",),
    ),
    "answers.yaml": ("owner: Équipe Zürich\nlogs: no\n", read_answers, {"owner": "Équipe Zürich", "logs": "no"}),
    "replies.yaml": ("replies:\n  - body: payé\n", lambda path: [each.body for each in read_replies(path)], ["payé"]),
    "pyproject.toml": ('[project]\n# Bücher\ndependencies = ["mcp"]\n', declared, (["mcp"], ())),
    "requirements.txt": ("# Bücher\nmcp\nhttpx\n", declared, (["mcp", "httpx"], ())),
    "package.json": (as_json({"author": "Zoë", "dependencies": {"zod": "3"}}), declared, (["zod"], ())),
    "targets.txt": ("# Bücher\nnpm:notes\npypi:wiki\n", targets, [(2, "npm:notes"), (3, "pypi:wiki")]),
    "targets.csv": ("sep=;\nOur servers;\n\nOwner;Target\nZoë;npm:notes\n", targets, [(5, "npm:notes")]),
    "facts.csv": ("Survey,,\nServer,Stars,Exclude\nnpm:notes,12.0,déjà vu\n", facts, {"npm:notes": (12, "déjà vu")}),
}


@pytest.mark.parametrize("name", READERS)
def test_a_file_that_people_write(tmp_path, name):
    text, read, expected = READERS[name]
    results = {way: read(write(tmp_path / f"Café {way} (2)" / name, save(text))) for way, save in SAVED.items()}
    assert results == dict.fromkeys(SAVED, expected)


@pytest.mark.parametrize(
    "name", ["mcp.json", "config.toml", "answers.yaml", "replies.yaml", "targets.csv", "facts.csv"]
)
def test_a_file_in_an_older_encoding_is_refused_with_the_cause(tmp_path, name):
    text, read, _ = READERS[name]
    with pytest.raises(InputError, match=rf"{name}:\d: not valid UTF-8 .* Save it as UTF-8"):
        read(write(tmp_path / name, text.encode("cp1252")))


def test_a_policy_that_release_1_read_in_windows_1252_opens(tmp_path):
    text, read, expected = READERS["vetmark.toml"]
    assert read(write(tmp_path / "vetmark.toml", text.encode("cp1252"))) == expected


@pytest.mark.parametrize(
    ("sample", "read"), [("approval/samples/schema-1.lock", read_lock), ("formats/report-1/report.json", read_report)]
)
def test_a_file_that_people_save_again(tmp_path, sample, read):
    text = (TESTS / sample).read_text("utf-8")
    results = {way: read(write(tmp_path / way, save(text))) for way, save in SAVED.items()}
    assert results == dict.fromkeys(SAVED, read(TESTS / sample))


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_config_finds_its_code_in_a_folder_with_accents_and_spaces_under_any_locale(tmp_path, form):
    folder = tmp_path / unicodedata.normalize(form, "Mes données & 文档")
    script = write(folder / "mon serveur.js", 'server.tool("añadir", { a: z.string() }, ({ a }) => eval(a));')
    config = write(folder / "mcp.json", as_json({"mcpServers": {"Bücher": command("node", str(script))}}))
    _, report = audit_json(config, "--offline", env={"LC_ALL": "C"})
    worst = report["servers"][0]["findings"][0]
    assert (worst["proof"], worst["tools"], worst["location"]["file"]) == ("traced", ["añadir"], "mon serveur.js")


def test_a_goose_entry_with_a_misspelt_type_is_still_audited(tmp_path):
    text = "extensions:\n  a: {type: STDIO, cmd: uvx, args: [a]}\n  b: {type: stdio, cmd: b}\n  c: {type: builtin}\n"
    assert [each.subject.name for each in resolve_file(scratch_machine(tmp_path), text, "config.yaml")] == ["a", "b"]
