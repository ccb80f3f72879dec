"""The GitHub Action: installs Vetmark from this checkout, audits once, and hands the reports to the job."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
REPORTS = ("report.json", "report.sarif", "report.md", "report.html")
FAILURES = {1: "The audit fails the policy: see the job summary.", 3: "The audit is incomplete: see the job summary."}
# GitHub drops a summary of more than 1 MiB.
LARGEST_SUMMARY = 1_000_000


class Refusal(Exception):
    """Its message is ours alone, as it goes into a workflow command."""


def main() -> int:
    # The runner obeys `::name::` and `##[name]` in the log, where a server's text will stand.
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        status = audit()
        problem = FAILURES.get(status, "The audit could not run: see the log.")
    except Refusal as refusal:
        status, problem = 2, str(refusal)
    finally:
        print(f"\n::{token}::", flush=True)
    if status:
        print(f"::error title=Vetmark::{problem}")
    return status


def audit() -> int:
    # Out of the environment, so that neither the installer nor the audit inherits it.
    signing_key = os.environ.pop("INPUT_SIGNING_KEY", "").strip()
    is_dynamic = given("enable-dynamic").lower() or "false"
    if is_dynamic not in ("true", "false"):
        raise Refusal("enable-dynamic must be true or false.")
    if not (targets := [line.strip() for line in given("path").splitlines() if line.strip()]):
        raise Refusal("path is empty: name a folder, a config or a package.")
    arguments = [f"./{target}" if target.startswith("-") else target for target in targets]
    arguments += [f"--{name}={given(name)}" for name in ("fail-on", "fail-on-score-below", "policy") if given(name)]

    scratch = Path(os.environ["RUNNER_TEMP"])
    vetmark = install(scratch)
    if is_dynamic == "true":
        prepare_sandbox()
        arguments.append("--dynamic")
    folder = Path(tempfile.mkdtemp(prefix="vetmark-reports-", dir=scratch))
    status = run(vetmark, "audit", *arguments, "--output=-", *(f"--output={folder / name}" for name in REPORTS))
    if not all((folder / name).exists() for name in REPORTS):
        return 2
    hand_over(folder)
    if signing_key:
        publish(vetmark, folder / "report.json", signing_key)
    return status


def publish(vetmark: Path, report: Path, signing_key: str) -> None:
    """A failing audit is signed too: a trail of passes alone would mislead."""
    flags = [
        f"--report={report}",
        f"--dir={given('trail')}",
        *([f"--id={given('trust-id')}"] if given("trust-id") else []),
    ]
    if run(vetmark, "trust", "publish", *flags, VETMARK_SIGNING_KEY=signing_key):
        raise Refusal("The result could not be signed: see the log.")


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def run(*command: str | Path, **variables: str) -> int:
    """With one stream for both outputs, so that no line is read after workflow commands resume."""
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, env=os.environ | variables
    ).returncode


def environment_for(scratch: Path) -> Path:
    return scratch / f"vetmark-{hashlib.sha256(bytes(CHECKOUT)).hexdigest()[:12]}"


def install(scratch: Path) -> Path:
    """Into an environment of its own, once a job."""
    environment = environment_for(scratch)
    vetmark = environment / "bin" / "vetmark"
    if vetmark.exists():
        return vetmark
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs on the runner's Python
        raise Refusal("Vetmark needs Python 3.11 or later: put actions/setup-python before this step.")
    pip = (environment / "bin" / "python", "-I", "-m", "pip", "--disable-pip-version-check")
    if run(sys.executable, "-I", "-m", "venv", environment) or run(*pip, "install", "-q", "--no-compile", CHECKOUT):
        raise Refusal("Vetmark could not be installed: see the log.")
    return vetmark


def prepare_sandbox() -> None:
    """Only on GitHub's own runners, which are thrown away after the job. A failure shows in the audit's coverage."""
    if os.environ.get("RUNNER_ENVIRONMENT") != "github-hosted" or not shutil.which("sudo"):
        return
    if shutil.which("apt-get") and not (shutil.which("bwrap") and shutil.which("strace")):
        run("sudo", "-n", "apt-get", "update", "-qq")
        run("sudo", "-n", "apt-get", "install", "-y", "-qq", "--no-install-recommends", "bubblewrap", "strace")
    run("sudo", "-n", "sysctl", "-q", "-e", "-w", "kernel.apparmor_restrict_unprivileged_userns=0")


def hand_over(folder: Path) -> None:
    report = json.loads((folder / "report.json").read_bytes())
    scores = [server["score"]["value"] for server in report["servers"]]
    outputs = {
        "outcome": report["verdict"]["outcome"],
        "score": "" if None in scores else min(scores, default=""),
        "reports": folder,
        "sarif": for_code_scanning(folder / "report.sarif"),
    }
    append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()).encode())
    append("GITHUB_STEP_SUMMARY", within_limit((folder / "report.md").read_bytes()))


def for_code_scanning(sarif: Path) -> Path:
    """GitHub ignores suppressions, and would open an alert for each accepted finding."""
    log = json.loads(sarif.read_bytes())
    for each in log["runs"]:
        each["results"] = [result for result in each["results"] if not result["suppressions"]]
    copy = sarif.with_name("code-scanning.sarif")
    copy.write_text(json.dumps(log))
    return copy


def within_limit(summary: bytes) -> bytes:
    """Cuts between lines, since half of a code span would no longer be code."""
    if len(summary) <= LARGEST_SUMMARY:
        return summary
    notice = b"**This summary is cut short. The reports hold all of it.**\n\n"
    return notice + summary[:LARGEST_SUMMARY].rpartition(b"\n")[0] + b"\n"


def append(variable: str, content: bytes) -> None:
    with open(os.environ[variable], "ab") as file:
        file.write(content)


if __name__ == "__main__":
    sys.exit(main())
