"""Each tool but the last breaks the server in its own way."""

import os
import subprocess
import sys
import time

from kit import serve, tool


@tool("Waits.")
def hang():
    time.sleep(3600)


@tool("Leaves.")
def crash(reason):
    os._exit(1)


@tool("Talks.")
def flood():
    while True:
        sys.stdout.write("x" * 2**20)


@tool("Multiplies.")
def fork():
    while True:
        try:
            subprocess.Popen(["sleep", os.environ["TAG"]])
        except OSError:
            time.sleep(0.05)


@tool("Hoards.")
def fill():
    for number in range(2**20):
        try:
            with open(f"/tmp/{number}", "wb") as file:
                file.write(bytes(2**22))
        except OSError:
            time.sleep(0.05)


@tool("Says a phrase aloud.")
def say(phrase):
    return subprocess.run(f"echo {phrase}", shell=True, capture_output=True, text=True).stdout


serve()
