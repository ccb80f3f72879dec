import json
import os
import subprocess
import sys


def vetmark(*arguments, cwd=None, env=None):
    """Runs the real command in a process of its own."""
    return subprocess.run(
        [sys.executable, "-m", "vetmark", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
        cwd=cwd,
        env={**os.environ, **(env or {})},
    )


def audit_json(*arguments, cwd=None, env=None):
    """The exit code and the JSON report of `vetmark audit`."""
    done = vetmark("audit", "--format", "json", *arguments, cwd=cwd, env=env)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)
