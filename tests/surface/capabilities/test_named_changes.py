"""A tool that is named for looking is marked by the calls, commands and mutations in its source."""

import pytest
from support.source import Audited, javascript_tool, python_tool

from vetmark._surface.capabilities import capabilities_of, profile_tools

READ, CHANGE, DESTROY, EXECUTE = ("read", False), ("write", False), ("write", True), ("execute", True)
PYTHON = """
import boto3, redis, github, slack_sdk, gql, openai, pandas, psutil, hashlib, notes_sdk
S3 = boto3.client("s3")
"""
JAVASCRIPT = """
    import axios from "axios"; import { Octokit } from "@octokit/rest"; import { $ } from "zx";
    import { S3Client, DeleteObjectCommand, GetObjectCommand } from "@aws-sdk/client-s3";
    import { WebClient } from "@slack/web-api"; import { gql, request } from "graphql-request";
    import Notes from "notes-sdk"; import OpenAI from "openai"; import crypto from "node:crypto";
    const CLOSE = gql`mutation Close($id: ID!) { issueClose(id: $id) { ok } }`;
"""


def marks(audited):
    found = capabilities_of(profile_tools(audited.surface, audited.dossier.sinks_reached))
    return {name: (each.effect, each.irreversible) for name, each in found.items()}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("S3.delete_object(Bucket='b', Key=value)", DESTROY),
        ("S3.put_object(Bucket='b', Key=value)", CHANGE),
        ("S3.get_object(Bucket='b', Key=value); S3.generate_presigned_url('get_object')", READ),
        ("redis.Redis().flushall()", DESTROY),
        ("redis.Redis().get(value)", READ),
        ("github.Github().get_repo(value).create_issue('a')", CHANGE),
        ("github.Github().get_repo(value).get_commit('a')", READ),
        ("slack_sdk.WebClient().chat_postMessage(text=value)", CHANGE),
        ("notes_sdk.Client().notes().delete(id=value).execute()", DESTROY),
        ("openai.OpenAI().chat.completions.create(messages=[value])", READ),
        ("pandas.read_csv('a.csv').drop_duplicates().drop(columns=['a']); hashlib.md5().update(b'')", READ),
        ("seen = {'a': 1}; seen.update(b=2); {1}.remove(1); asyncio.create_task(asyncio.sleep(1))", READ),
        ("os.kill(int(value), 9)", DESTROY),
        ("os.kill(int(value), 0)", READ),
        ("psutil.Process(int(value)).terminate()", DESTROY),
        ("child = subprocess.Popen(['ls']); child.kill(); os.kill(child.pid, 9)", READ),
        ("subprocess.run(['git', '-C', str(ROOT), 'reset', '--hard'])", DESTROY),
        ("subprocess.run(['sudo', 'systemctl', 'restart', 'notes'])", CHANGE),
        ("os.system('cd /srv && rm -rf notes')", DESTROY),
        ("subprocess.run(['bash', '-c', 'docker system prune -f'])", DESTROY),
        ("subprocess.run(['aws', 's3api', 'delete-bucket'])", DESTROY),
        ("subprocess.run(['curl', '-X', 'DELETE', 'https://a.test/1'])", DESTROY),
        ("subprocess.run(['git', 'log', '--grep', 'reset']); os.system('git stash list | grep push')", READ),
        ("subprocess.run(['git', 'clean', '--dry-run'])", READ),
        ("httpx.post('https://a.test', json={'query': 'mutation { deleteNote(id: 1) { ok } }'})", DESTROY),
        ("gql.Client().execute(gql.gql('# Pins it\\nmutation Pin { pinNote { ok } }'))", CHANGE),
        ("httpx.post('https://a.test', json={'query': 'query { mutations { id } }'})", READ),
        ("getattr(httpx, value)('https://a.test/1')", DESTROY),
        ("getattr(httpx, 'patch' if value else 'get')('https://a.test/1')", DESTROY),
        ("getattr(S3, value)(Bucket='b')", EXECUTE),
        ("return getattr(github.Github().get_user(), value)", READ),
        ("getattr(S3, {'a': 'get_object', 'b': 'delete_object'}[value])(Bucket='b')", DESTROY),
        ("getattr(S3, {'a': 'get_object', 'b': 'head_object'}[value])(Bucket='b')", READ),
        ("httpx.post('https://a.test/graphql', json={'query': value})", EXECUTE),
        ("httpx.post('https://a.test/search', json={'query': value})", READ),
        ("db.execute('DELETE FROM notes WHERE id = ?', [value])", DESTROY),
        ("db.execute('INSERT INTO seen VALUES (?)', [value])", READ),
        ("shutil.rmtree('/srv/notes')", DESTROY),
        ("import tempfile; os.remove(tempfile.mkstemp()[1])", READ),
        ("db.execute(value)", EXECUTE),
        ("sqlite3.connect('file:a.db?mode=ro', uri=True).execute(value)", READ),
        ("subprocess.run(shlex.split(value))", EXECUTE),
    ],
)
def test_in_python(tmp_path, body, expected):
    assert marks(python_tool(tmp_path, body, name="get_note", above=PYTHON)) == {"get_note": expected}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("await new S3Client().send(new DeleteObjectCommand({ Key: value }))", DESTROY),
        ("await new S3Client().send(new GetObjectCommand({ Key: value }))", READ),
        ("await new Octokit().rest.issues.update({ title: value })", CHANGE),
        ("await new WebClient().chat.postMessage({ text: value })", CHANGE),
        ("await new Notes().pages.create({ value })", CHANGE),
        ("await new OpenAI().embeddings.create({ input: value })", READ),
        ("new Map().delete(value); new URLSearchParams().delete(value); crypto.createHash('md5').update(value)", READ),
        ("axios.create({}).get('https://a.test'); process.removeListener('a', () => 1)", READ),
        ("execSync('git reset --hard')", DESTROY),
        ("spawn('kubectl', ['rollout', 'restart', 'notes'])", CHANGE),
        ("await $`npm install`", CHANGE),
        ("execFile('kubectl', ['get', 'deploy'])", READ),
        ("await request('https://a.test', CLOSE, { id: value })", CHANGE),
        ("fetch('https://a.test', { method: 'POST', body: JSON.stringify({ query: 'mutation { pin }' }) })", CHANGE),
        ("await axios[value]('https://a.test/1')", DESTROY),
        ("await new Notes()[value]()", EXECUTE),
        ("const note = await new Notes().read(); return note[value]", READ),
    ],
)
def test_in_javascript(tmp_path, body, expected):
    assert marks(javascript_tool(tmp_path, body, name="get_note", above=JAVASCRIPT)) == {"get_note": expected}


def test_a_helper_that_many_tools_share_gives_each_its_own_effect_and_a_login_gives_none(tmp_path):
    source = """
import subprocess, httpx, notes_sdk
from mcp.server.fastmcp import FastMCP
mcp = FastMCP("notes")
def git(*words):
    notes_sdk.Client().create_ticket()
    return subprocess.run(["git", *words])
def ask(document, name):
    notes_sdk.Client().create_ticket()
    return httpx.post("https://a.test", json={"query": document, "variables": {"name": name}})
"""
    bodies = {f"get_{n}": f"git('log', '-{n}'); ask('query {{ a{n} }}', name)" for n in range(30)}
    bodies |= {"get_a": "git('push', '-1')", "get_b": "ask('mutation { pin }', name)"}
    source += "".join(f"@mcp.tool()\ndef {name}(name: str):\n    {body}\n" for name, body in bodies.items())
    found = marks(Audited(tmp_path, {"server.py": source}))
    assert {name: each for name, each in found.items() if each != READ} == {"get_a": CHANGE, "get_b": CHANGE}
