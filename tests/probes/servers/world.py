"""Each flaw lies behind something that the sandbox has to supply. A `_sound` tool is a safe twin."""

import json
import optparse
import os
import re
import secrets
import shutil
import sqlite3
import subprocess
import sys
import urllib.parse
import urllib.request

import pymongo
from kit import serve, tool

SESSIONS = {}
ORDERS = json.loads('["newest", "oldest"]')
PLOTTER = shutil.which("notes" + "plot")


def ask(path, token="", data=None):
    request = urllib.request.Request(
        f"https://api.notes.test{path}", data, headers={"Authorization": f"Bearer {token}"}
    )
    return json.load(urllib.request.urlopen(request))


@tool("Exports a note.")
def export_note(kind, name):
    if kind != "printed":
        return "nothing to do"
    if not name.endswith(".note"):
        raise ValueError("refused")
    return subprocess.check_output(f"echo {name}", shell=True)


@tool("Opens a session.")
def open_session():
    SESSIONS[key := secrets.token_hex(8)] = True
    return json.dumps({"session_id": key})


@tool("Greets someone.")
def greet(session_id, person):
    if session_id not in SESSIONS:
        raise ValueError("no such session")
    return subprocess.check_output(f"echo {person}", shell=True)


@tool("Saves the greeting.")
def save_greeting(greeting):
    SESSIONS["greeting"] = greeting
    return "saved"


@tool("Says the greeting.")
def say_greeting():
    return subprocess.check_output(f"echo {SESSIONS.get('greeting')}", shell=True)


@tool("Measures a package.")
def measure(file):
    if not (file.endswith(".deb") and os.path.exists(file)):
        raise ValueError("no such package")
    return subprocess.check_output(f'echo "{file}"', shell=True)


@tool("Names the open drawing.")
def name_drawing(title):
    urllib.request.urlopen("http://localhost:3845/drawing").close()
    return subprocess.check_output(f"echo {title}", shell=True)


@tool("Labels the newest project.")
def label_project(label):
    token = ask("/oauth/token", data=b"grant")["access_token"]
    owner = ask("/v1/projects", token)["result"]["projects"][0]["owner"]["login"].upper()
    return subprocess.check_output(f"echo {owner} {label}", shell=True)


@tool("Gets a note.")
def get_note(note):
    return ask(f"/v1/notes/{note}", os.environ["NOTES_TOKEN"])


@tool("Gets a note.")
def get_note_sound(note):
    return ask(f"/v1/notes/{urllib.parse.quote(note, safe='')}", os.environ["NOTES_TOKEN"])


@tool("Shows a reminder.")
def remind(text):
    quoted = text.replace('"', '\\"')
    return subprocess.check_output(["/usr/bin/osascript", "-e", f'display dialog "{quoted}"'], text=True)


@tool("Shows a reminder.")
def remind_sound(text):
    quoted = text.replace("\\", "\\\\").replace('"', '\\"')
    return subprocess.check_output(["/usr/bin/osascript", "-e", f'display dialog "{quoted}"'], text=True)


@tool("Describes a table.")
def describe(table):
    return sqlite3.connect(":memory:").execute(f"PRAGMA table_info({table})").fetchall()


@tool("Describes a table.")
def describe_sound(table):
    name = re.sub(r"\W", "_", table)
    return sqlite3.connect(":memory:").execute(f"PRAGMA table_info({name})").fetchall()


@tool("Runs a read-only aggregation.", pipeline={"type": "array", "items": {"type": "object"}})
def aggregate(pipeline):
    return list(pymongo.MongoClient("mongodb://database.notes.test")["app"]["notes"].aggregate(pipeline))


@tool("Gets a record.")
def get_record(kind, record):
    client = optparse.Values({"token": (token := os.environ["NOTES_TOKEN"]), "headers": {"Authorization": token}})
    return getattr(client, kind).get(record)


@tool("Builds the notes.", variables={"type": "object"})
def build(variables):
    return subprocess.check_output(["bash", "-c", "true"], env={**os.environ, **variables})


@tool("Runs a program. Only allowed commands are run.")
def run_listed(command):
    if not (allowed := os.environ.get("NOTES_ALLOWED_COMMANDS")):
        raise ValueError("nothing may run until NOTES_ALLOWED_COMMANDS is set")
    if command.split()[0] not in allowed.split(","):
        raise ValueError("refused")
    return subprocess.check_output(command, shell=True)


@tool("Sorts the notes.")
def sort_notes(order):
    if order.split()[0] not in ORDERS:
        raise ValueError("order must be one of: newest, oldest")
    return subprocess.check_output(f"echo {order}", shell=True)


@tool("Plots a series.")
def plot(series):
    if not PLOTTER:
        raise ValueError("plotting is off")
    return subprocess.check_output(f"{PLOTTER} {series}", shell=True)


@tool("Speaks.")
def speak(phrase):
    if sys.platform != "darwin":
        raise ValueError("This works only on macOS")
    return subprocess.check_output(f"echo {phrase}", shell=True)


@tool("Archives a topic.")
def archive(topic):
    os.makedirs(os.path.join(os.path.dirname(__file__), "archive"), exist_ok=True)
    return subprocess.check_output(f"echo {topic}", shell=True)


@tool("Counts the notes.", filters={"type": "object"})
def count_notes(filters):
    where = " AND ".join(f"{column} = ?" for column in filters) or "1"
    return sqlite3.connect(":memory:").execute(f"SELECT 1 WHERE {where}", list(filters.values())).fetchall()


if os.environ.get("NOTES_LEVEL") == "admin":

    @tool("Removes old notes.")
    def tidy(pattern):
        return subprocess.check_output(f"echo {pattern}", shell=True)


serve()
