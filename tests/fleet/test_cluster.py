"""With a real `dask scheduler` and two `dask worker` processes, which cannot see the driver's files."""

import functools
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme
from support.cli import vetmark
from support.fleet import (
    FLAWED,
    config,
    folder,
    npx,
    reports,
    results,
    rules,
    scan,
    source,
    stalling_server,
    started,
    write,
)
from support.lists import POISON, save_list, tool
from support.registry import tar_bytes
from support.sandboxes import descendants, eventually, is_running
from support.system import require, unavailable

DASK = (sys.executable, "-m", "dask")
ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
PORT = 8786


def on_loopback_alone(test):
    """Runs the test again in a network namespace of its own, as Dask probes for a route to a public address."""

    @functools.wraps(test)
    def isolated(**fixtures):
        if [name for _, name in socket.if_nameindex() if name != "lo"] or "VETMARK_TEST_ISOLATED" not in os.environ:
            inside = [
                require("unshare"),
                "--map-root-user",
                "--net",
                "sh",
                "-c",
                f'{require("ip")} link set lo up && exec "$@"',
                "-",
            ]
            if subprocess.run([*inside, "true"], capture_output=True).returncode:
                unavailable("this user cannot make a network namespace")
            again = [
                "-m",
                "pytest",
                "-q",
                "-p",
                "no:cacheprovider",
                "-p",
                "no:slipcover",
                f"{__file__}::{test.__name__}",
            ]
            done = subprocess.run(
                [*inside, sys.executable, *again, f"--basetemp={fixtures['tmp_path']}/inside"],
                env={**os.environ, "VETMARK_TEST_ISOLATED": "1"},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr
        else:
            test(**fixtures)

    return isolated


def is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


@contextmanager
def cluster(tmp_path, hidden, protocol="tcp", workers=2):
    """The scheduler's process, then the workers'. Each has its own cache, and an empty folder in place of `hidden`."""
    processes = []

    def start(name, *arguments):
        (own := tmp_path / name).mkdir()
        hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(hidden)]
        environment = {**os.environ, "VETMARK_CACHE": str(own / "cache"), "DASK_TEMPORARY_DIRECTORY": str(own)}
        with (own / "log").open("w") as log:
            processes.append(
                subprocess.Popen([*hide, *DASK, *arguments, *ON_LOOPBACK], cwd=own, env=environment, stderr=log)
            )

    try:
        start("scheduler", "scheduler", "--port", str(PORT), "--protocol", protocol)
        for number in range(workers):
            start(
                f"worker-{number}",
                "worker",
                f"{protocol}://127.0.0.1:{PORT}",
                "--nthreads",
                "1",
                *["--no-nanny"] * (not number),
            )
        assert eventually(
            lambda: (tmp_path / "scheduler/log").read_text().count("Register worker") == workers and is_listening()
        )
        yield processes
    finally:
        for process in processes:
            family = descendants(process.pid)
            process.kill()
            process.wait()
            subprocess.run(["kill", "-9", *family], capture_output=True)


@on_loopback_alone
def test_no_result_is_lost_or_doubled_when_a_worker_and_then_the_driver_are_killed(tmp_path, registry):
    driver_only, address = tmp_path / "driver", f"tcp://127.0.0.1:{PORT}"
    registry.publish_npm("notes-mcp", "1.0.0", source(FLAWED))
    linked = folder(driver_only / "linked", {"lib/main.js": source(FLAWED, "linked")["index.js"]})
    (linked / "index.js").symlink_to("lib/main.js")
    (linked / "outside.js").symlink_to(tmp_path)
    (driver_only / "packed.tgz").write_bytes(tar_bytes(source(FLAWED, "packed")))
    early = [
        linked,
        driver_only / "packed.tgz",
        "npm:notes-mcp",
        save_list(driver_only / "t.json", tool("add", POISON)),
    ]
    late = [
        *(save_list(driver_only / f"t{number}.json", tool(f"find_{number}", "Finds.")) for number in range(6)),
        config(
            driver_only / "mcp.json", notes=npx("notes-mcp@1.0.0"), own={"command": "node", "args": ["linked/index.js"]}
        ),
        "npm:gone-mcp@1.0.0",
    ]
    out = driver_only / "out"

    flags = ("--scheduler", address, "--timeout", "600")

    with stalling_server() as first, stalling_server() as second, cluster(tmp_path, driver_only) as (_, doomed, _):
        early += [f"{first.url}/{number}" for number in range(4)]
        driver = started(write(driver_only / "list.txt", early), "--out", out, *flags)
        assert eventually(lambda: len(first.held) == 2)
        runners = descendants(doomed.pid)
        doomed.kill()
        assert runners and eventually(lambda: not any(map(is_running, runners)))
        first.go.set()
        driver.communicate()
        assert [each["failure"] for each in results(out)] == [None] * 8

        targets = write(driver_only / "list.txt", [*early, late[0], second.url, *late[1:]])
        driver = started(targets, "--out", out, *flags)
        assert eventually(lambda: second.held)
        driver.kill()
        driver.communicate()
        before = reports(out)
        second.go.set()

        on_cluster = scan(targets, out, *flags)
        locally = scan(targets, driver_only / "local")

    assert on_cluster == locally
    assert [bool(each["failure"]) for each in on_cluster] == [False] * 17 + [True]
    assert all("command-injection" in rules(each) for each in on_cluster[:3])
    assert (
        set(reports(out)) == {Path(each["report"]).name for each in on_cluster} == set(reports(driver_only / "local"))
    )
    # The ninth may have been written, and not yet counted, when the driver died.
    assert len(before.items() & reports(out).items()) >= 8 and len(before) <= 9
    for name in reports(out):
        assert json.loads((out / "reports" / name).read_text()) == json.loads(
            (driver_only / "local/reports" / name).read_text()
        )


@on_loopback_alone
def test_a_cluster_with_tls_serves_only_a_driver_that_has_a_certificate(tmp_path, monkeypatch):
    authority, address, out = trustme.CA(), f"tls://127.0.0.1:{PORT}", tmp_path / "out"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("cluster.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "member.pem")
    stranger = dict(os.environ)
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION", "True")
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TLS__CA_FILE", str(tmp_path / "ca.pem"))
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT", str(tmp_path / "member.pem"))
    poisoned = save_list(folder(tmp_path / "driver", {"empty": ""}) / "tools.json", tool("add", POISON))

    with stalling_server() as server, cluster(tmp_path, tmp_path / "driver", "tls", workers=1) as (scheduler, _):
        refused = started(poisoned, "--out", out, "--scheduler", address, env=stranger)
        assert "name no certificate" in refused.communicate()[1] and refused.returncode == 2
        assert not out.exists()

        targets = write(tmp_path / "list.txt", [poisoned, f"{server.url}/mcp"])
        driver = started(targets, "--out", out, "--scheduler", address)
        assert eventually(lambda: server.held)
        scheduler.kill()
        said = driver.communicate()[1]
        assert driver.returncode == 2 and "the connection was lost" in said and "Traceback" not in said
        server.go.set()
        scan(targets, out)
    assert rules(results(out)[0]) and not any(each["failure"] for each in results(out))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--scheduler", "tcp://"), "it names no host"),
        (("--scheduler", "localhost:port"), "write it as tls://HOST:PORT"),
        (("--scheduler", "localhost:1", "-j", "2"), "--jobs is for this machine's cores"),
    ],
)
def test_a_scheduler_that_cannot_be_used_is_refused(out, flags, cause):
    done = vetmark("fleet", "scan", "npm:notes-mcp", "--out", out, *flags)
    assert done.returncode == 2 and cause in done.stderr
