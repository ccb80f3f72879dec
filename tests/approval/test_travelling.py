"""An approval is of code, tools and a shape of configuration. `check`, `fleet report` and the guard agree on it."""

import json
import shutil

import pytest
from support.fleet import csv_rows
from support.mcp_servers import web_server

from vetmark._guard.admission import open_config
from vetmark._guard.files import Files
from vetmark._guard.holding import held_pins
from vetmark.model._options import Options


def held(project, config, lock=None, from_client=()):
    files = Files.find(project.root / config, lock or project.lock, None)
    dossiers = open_config(files.config, Options(), lambda _: None)
    return {each.subject.name: pin for each, pin in zip(dossiers, held_pins(dossiers, files, from_client), strict=True)}


def as_if_listed_live(project):
    lock = json.loads(project.lock.read_text())
    for pin in lock["servers"]:
        pin["listed"] = "live"
    project.lock.write_text(json.dumps(lock))


def npx(*arguments, command="npx", **env):
    return {"command": command, "args": ["-y", *map(str, arguments)], "env": env}


def test_check_fleets_and_the_guard_admit_the_same_entries(project, registry):
    registry.publish_notes("1.0.0")
    registry.publish_notes("1.1.0", "// more")
    home, spec, level = project.home, "notes-mcp@1.0.0", {"LEVEL": "info"}
    (home / "work").mkdir()
    project.config(notes=npx(spec, f"--root={home}/notes", MODE="plain", **level))
    flags = ["--allow-argument", "~/work/**", "--allow-setting", "THEME", "--allow-setting", "MODE=safe-*"]
    project.approve_anyway(".mcp.json", *flags)
    as_if_listed_live(project)

    def at(path, *more, **env):
        return npx(spec, f"--root={path}", *more, **({"MODE": "plain"} | level | env))

    admitted = {
        "renamed": at(home / "notes"),
        "by-variable": at("${HOME}/notes"),
        "inside": at(home / "work/a/b"),
        "the-folder-itself": at(home / "work"),
        "free-setting": at(home / "notes", THEME="dark"),
        "limited-setting": at(home / "notes", MODE="safe-1"),
        "installed-launcher": at(home / "notes") | {"command": "/usr/local/bin/npx"},
    }
    refused = {
        "outside": at(home / "other"),
        "dots": at(f"{home}/work/../other"),
        "hidden": at(home / "work/.ssh"),
        "two-in-one": at(f"{home}/work/a,/etc"),
        "unknown-variable": at(f"{home}/work/${{WHERE}}"),
        "another-argument": at(home / "work", home / "work/b"),
        "another-flag": npx(spec, f"--write={home}/work", MODE="plain", **level),
        "fixed-setting": at(home / "notes", LEVEL="debug"),
        "new-setting": at(home / "notes", NODE_OPTIONS="--inspect"),
        "asked-for-setting": at(home / "notes", NODE_OPTIONS="${input:options}"),
        "passed-on-setting": at(home / "notes", NODE_OPTIONS="${NODE_OPTIONS}"),
        "beyond-its-glob": at(home / "notes", MODE="unsafe"),
        "own-launcher": at(home / "notes") | {"command": "./npx"},
        "another-version": npx("notes-mcp@1.1.0", f"--root={home}/notes", MODE="plain", **level),
        "floating": npx("notes-mcp@<1.1", f"--root={home}/notes", MODE="plain", **level),
    }
    project.config("machines/laptop.json", **admitted, **refused)

    checked = json.loads(project.run("check", "machines/laptop.json", "--require-approval", "--format=json").stdout)
    assert {each["name"] for each in checked["servers"] if not each["failures"] + each["gaps"]} == set(admitted)
    assert {name for name, each in held(project, "machines/laptop.json").items() if each.pin} == set(admitted)
    copied = (project.root / "machines/laptop.json").read_text().replace(str(home), "/home/ann")
    project.write("copies/ann-laptop.json", copied)
    project.run("fleet", "scan", "copies", "--out", "../scan")
    project.run("fleet", "report", "../scan")
    rows = csv_rows(project.root / "../scan/fleet.csv")
    assert {row["name"] for row in rows if row["standing"] == "approved"} == set(admitted)


def test_the_guard_judges_the_path_that_the_client_filled_in(project, registry):
    registry.publish_notes("1.0.0")
    project.config(notes=npx("notes-mcp@1.0.0", project.home / "notes"))
    project.approve_anyway(".mcp.json", "--allow-argument", "~/work/*")
    as_if_listed_live(project)
    project.config("user.json", mine=npx("notes-mcp@1.0.0", "${workspaceFolder}"))
    for folder, is_admitted in ((project.home / "work/app", True), ("/", False)):
        words = ["npx", "-y", "notes-mcp@1.0.0", str(folder)]
        assert bool(held(project, "user.json", from_client=words)["mine"].pin) == is_admitted


def test_local_code_is_known_by_its_digest_wherever_it_lies(project):
    entry = project.server()
    project.write("notes/admin.js", "console.log('another program');")
    project.config(notes=entry)
    project.approve_anyway(".mcp.json")
    as_if_listed_live(project)
    copy = shutil.copytree(project.root / "notes", project.home / "tools/jot")
    project.config("other.json", same={"command": "node", "args": [str(copy / "index.js")]})
    project.config("script.json", same={"command": "node", "args": [str(copy / "admin.js")]})
    project.ok("check", "other.json", "--require-approval")
    project.fails("check", "script.json")
    assert held(project, "other.json")["same"].is_borrowed and not held(project, "script.json")["same"].pin

    (copy / "index.js").write_text((copy / "index.js").read_text() + "// changed")
    project.fails("check", "other.json")
    assert not held(project, "other.json")["same"].pin


def test_an_accepted_finding_on_the_entry_travels_with_the_approval(project, registry):
    registry.publish_notes("1.0.0")
    project.config(notes=npx("notes-mcp"))
    project.approve_anyway(".mcp.json")
    assert project.pins[0]["decision"]["accepted"]
    project.config("other.json", mine=npx("notes-mcp"))
    project.ok("check", "other.json", "--require-approval")


def test_a_refusal_is_of_the_code_until_a_later_approval(project, registry):
    registry.publish_notes("1.0.0")
    project.config(notes=npx("notes-mcp@1.0.0", "--read-only"))
    project.approve_anyway(".mcp.json")
    project.fails("approve", "npm:notes-mcp@1.0.0", "--refuse", "It leaks.", "--by=the reviewer")
    assert "It leaks." in project.fails("check", ".mcp.json")
    project.config("floating.json", any=npx("notes-mcp@latest"))
    assert "does not rule out" in held(project, "floating.json")["any"].bar
    project.approve_anyway(".mcp.json")
    project.ok("check", ".mcp.json", "--require-approval")


def test_refusing_an_upgrade_keeps_the_version_in_use_and_outlives_the_next_pin(project, registry):
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        registry.publish_notes(version, f"// {version}")
        project.config(f"{version}.json", notes=npx(f"notes-mcp@{version}"))
    project.approve_anyway("npm:notes-mcp@1.0.0")
    project.fails("approve", "npm:notes-mcp@1.1.0", "--refuse", "It leaks.", "--by=the reviewer")
    project.ok("check", "1.0.0.json", "--require-approval")
    project.approve_anyway("npm:notes-mcp@1.2.0")
    assert "It leaks." in project.fails("check", "1.1.0.json")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--allow-argument", "~/**"], "no path"),
        (["--allow-setting", "=x"], "NAME=GLOB"),
        (["--revoke", "Gone."], "no approval"),
        (["--lock", "https://security.test/vetmark.lock"], "only read"),
    ],
)
def test_a_flag_that_could_have_no_effect_is_an_error(project, flags, said):
    project.config(notes=project.server())
    assert said in project.fails("approve", ".mcp.json", *flags, code=2)
    assert not project.lock.exists()


def test_an_installed_copy_of_a_refused_release_is_refused(project, registry):
    registry.publish_notes("1.0.0")
    project.fails("approve", "npm:notes-mcp@1.0.0", "--refuse", "It leaks.", "--by=the reviewer")
    project.config(installed=project.server())
    assert "It leaks." in project.fails("check", ".mcp.json")
    assert "refused" in held(project, ".mcp.json")["installed"].bar


def test_a_link_that_is_turned_after_a_passed_check_fails_the_next(project):
    entry = project.server()
    project.config(notes=entry | {"args": [*entry["args"], str(project.home / "notes")]})
    project.approve(".mcp.json", "--allow-argument", "~/work/**")
    (project.home / "work").mkdir()
    (link := project.home / "work/link").symlink_to(project.home / "work/real")
    project.config(notes=entry | {"args": [*entry["args"], str(link)]})
    project.ok("check", ".mcp.json")
    link.unlink()
    link.symlink_to(project.home / "private")
    project.fails("check", ".mcp.json")


def test_the_approval_of_a_url_holds_under_any_name_with_a_token_from_anywhere(project):
    with web_server() as remote:
        url = f"{remote.url}/mcp"
        project.config(wiki={"url": url, "headers": {"Authorization": "Bearer ${Authorization}"}})
        project.approve_anyway(".mcp.json", "--run")
    same = {"url": url, "headers": {"Authorization": "Bearer ${input:token}"}}
    other = {
        "elsewhere": same | {"url": f"{url}/other"},
        "redirected": same | {"headers": {"Authorization": "${AWS_KEY}"}},
    }
    project.config("other.json", same=same, **other)
    project.ok("check", "other.json", "--server=same", "--require-approval")
    assert {name for name, each in held(project, "other.json").items() if each.pin} == {"same"}
    project.ok("approve", url, "--revoke", "It moved.", "--by=the reviewer")
    assert {name for name, each in held(project, "other.json").items() if each.bar} == {"same", "redirected"}
    forms = [f"{url}/", f"{url}?a=1", url.replace("127.0.0.1", "LOCALHOST"), url.replace("/mcp", "/a/../%6dcp")]
    project.config("forms.json", **{f"form-{number}": same | {"url": each} for number, each in enumerate(forms)})
    assert [bool(each.bar) for each in held(project, "forms.json").values()] == [True] * len(forms)


def test_a_containers_mount_may_be_another_allowed_folder_and_no_more(project):
    def mounting(volume):
        return {"command": "docker", "args": ["run", "-i", "--rm", "-v", volume, "images.test/notes:1.0.0"]}

    project.config(notes=mounting(f"{project.home}/notes:/data:ro"))
    project.approve_anyway(".mcp.json", "--offline", "--allow-argument", "~/work/**")
    as_if_listed_live(project)
    work = project.home / "work"
    volumes = {
        "same": f"{work}:/data:ro",
        "writable": f"{work}:/data",
        "root": "/:/data:ro",
        "on": f"{work}:/x:/data:ro",
    }
    project.config("other.json", **{name: mounting(each) for name, each in volumes.items()})
    assert {name for name, each in held(project, "other.json").items() if each.pin} == {"same"}


def test_a_refusal_holds_where_its_package_is_a_proxy_or_is_fetched_beside_the_server(project, registry):
    registry.publish_notes("1.0.0")
    for version in ("1.0.0", "1.1.0"):
        registry.publish_npm("mcp-remote", version, {"index.js": f"// {version}"}, bin="index.js")
    url = "https://wiki.test/mcp"
    project.config(wiki=npx("mcp-remote@1.0.0", url))
    project.approve_anyway(".mcp.json")
    assert "mcp-remote" in project.ok("export", "claude-code")
    project.fails("approve", "npm:mcp-remote@1.0.0", "--refuse", "It leaks.", "--by=the reviewer")
    assert "mcp-remote" not in project.ok("export", "claude-code")
    refused = {
        "proxy": npx("mcp-remote@1.0.0", url),
        "floating": npx("mcp-remote", url),
        "in-a-shell": {"command": "sh", "args": ["-c", f"npx -y mcp-remote@1.0.0 {url}"]},
        "beside": npx("-p", "notes-mcp@1.0.0", "-p", "mcp-remote@1.0.0", "notes-mcp"),
        "from-a-mirror": npx("mcp-remote@1.0.0", npm_config_registry="https://mirror.test"),
    }
    others = {"mended": npx("mcp-remote@1.1.0", url), "only-a-word": npx("notes-mcp@1.0.0", "mcp-remote@1.0.0")}
    project.config("machines/laptop.json", **refused, **others)

    checked = json.loads(project.run("check", "machines/laptop.json", "--format=json").stdout)["servers"]
    assert {each["name"] for each in checked if "It leaks." in str(each["failures"])} == set(refused)
    assert {name for name, each in held(project, "machines/laptop.json").items() if each.bar} == set(refused)
    project.run("fleet", "scan", "machines", "--out", "../scan")
    project.run("fleet", "report", "../scan")
    rows = csv_rows(project.root / "../scan/fleet.csv")
    assert {row["name"] for row in rows if row["standing"] == "refused"} == set(refused)


def test_a_release_that_the_registry_has_withdrawn_can_be_refused(project, registry):
    project.fails("approve", "npm:notes-mcp@1.0.0", "--refuse", "It leaks.", "--by=the reviewer")
    project.config(withdrawn=npx("notes-mcp@1.0.0"), other=npx("notes-mcp@1.1.0"))
    assert {name for name, each in held(project, ".mcp.json").items() if each.bar} == {"withdrawn"}
    assert "It leaks." in project.fails("check", ".mcp.json")
    registry.publish_notes("1.0.0")
    project.approve_anyway(".mcp.json", "--server=withdrawn")
    project.ok("check", ".mcp.json", "--server=withdrawn", "--require-approval")
