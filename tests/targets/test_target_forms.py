from urllib.parse import urlsplit

import pytest
from packageurl.contrib.purl2url import get_download_url, get_repo_url
from support.configs import github_token, resolve_file, write

from vetmark._targets.resolve import resolve_targets
from vetmark.errors import InputError
from vetmark.model._subject import Archive, Folder, GitRepository, Image, Launch, Package, Remote


def sources(machine, *targets):
    return [(each.subject.name, each.subject.source) for each in resolve_targets(targets, machine)[0]]


@pytest.mark.parametrize(
    ("target", "name", "source"),
    [
        ("npm:notes", "notes", Package("npm", "notes")),
        ("npm:@acme/notes@1.2.3-rc.1", "@acme/notes", Package("npm", "@acme/notes", "1.2.3-rc.1")),
        ("npm:notes@>=1 <2", "notes", Package("npm", "notes", ">=1 <2")),
        ("pypi:Acme_Notes@1.0", "Acme_Notes", Package("pypi", "Acme_Notes", "1.0")),
        ("pypi:notes[cli]==1.*", "notes", Package("pypi", "notes", "==1.*", ("cli",))),
        ("git+https://forge.test/a/notes.git@fix/x", "notes", GitRepository("https://forge.test/a/notes.git", "fix/x")),
        ("git+ssh://git@forge.test/a/notes", "notes", GitRepository("ssh://git@forge.test/a/notes")),
        ("git+file:///srv/notes@v1", "notes", GitRepository("file:///srv/notes", "v1")),
        ("http://[::1]:8080/mcp", "[::1]:8080", Remote("http://[::1]:8080/mcp")),
    ],
)
def test_a_scheme_names_the_source(machine, target, name, source):
    assert sources(machine, target) == [(name, source)]


@pytest.mark.parametrize(
    "target",
    [
        *("npm:", "npm:--registry=x", "npm:../a", "npm:a/b", "npm:a.tgz", "npm:a@file:..", "npm:a@../b", "npm:a@-x"),
        *("npm:a@..", "npm:a@b.tgz", "npm:a@npm:b", "npm:a\n", "npm:@a/..", "pypi:-e", "pypi:.", "pypi:a/b"),
        *("pypi:a.whl", "pypi:a @ https://a.test/a", "pypi:a; os_name", "pypi:a b", "git+ext::sh -c id", "git+--help"),
        *(
            "git+ssh://-oProxyCommand=id/a",
            "git+https://a.test/a@--upload-pack=id",
            "git+https://a.test/a#subdirectory=../x",
        ),
        *("https://", "https://a.test:x/", "ftp://a.test/", ""),
    ],
)
def test_a_name_never_becomes_an_option_or_a_path(machine, target):
    with pytest.raises(InputError):
        resolve_targets([target], machine)


def test_paths_keep_their_order(machine):
    script, bundle = write(machine.project / "app/server.py"), write(machine.home / "notes.MCPB")
    assert sources(machine, "app/server.py", "~/notes.MCPB", "app/") == [
        ("server", Folder(script.parent, script, entry_only=True)),
        ("notes.MCPB", Archive(bundle)),
        ("app", Folder(script.parent)),
    ]


def test_targets_of_one_name_go_by_their_paths(machine):
    for folder in "ab":
        write(machine.project / folder / "tools.json", [])
    assert [name for name, _ in sources(machine, "a/tools.json", "b/tools.json")] == ["a/tools.json", "b/tools.json"]


def test_a_bare_package_name_gets_a_hint(machine):
    with pytest.raises(InputError, match="no such file or folder; for a published package, write npm:notes or pypi:"):
        resolve_targets(["notes"], machine)


def test_an_error_shows_no_secret(machine):
    with pytest.raises(InputError) as raised:
        resolve_targets([f"https://ada:tr0ub4dor@a.test:x/?t={github_token()}"], machine)
    assert str(raised.value).startswith("https://ada:[redacted]@a.test:x/?t=[redacted]")


def test_a_registry_listing_gives_each_package_and_remote(machine):
    listing = {
        "name": "test.acme/notes",
        "packages": [
            {
                "registryType": "npm",
                "identifier": "@acme/notes",
                "version": "1.2.3",
                "packageArguments": [
                    {"type": "named", "name": "--mode", "value": "{m}", "variables": {"m": {"default": "quick"}}},
                    {"type": "named", "name": "--optional", "format": "number"},
                    {"type": "positional", "valueHint": "folder", "isRequired": True},
                ],
                "environmentVariables": [{"name": "A", "isSecret": True}, {"name": "B", "default": "2"}, {"name": "C"}],
            },
            {"registryType": "oci", "identifier": "acme/notes", "version": "1.2.3"},
            {"registryType": "nuget", "identifier": "Acme.Notes"},
        ],
        "remotes": [{"type": "sse", "url": "https://{t}.notes.test/", "variables": {"t": {"default": "eu"}}}],
    }
    npm, oci, nuget, remote = (each.subject for each in resolve_file(machine, listing, server="test.acme/notes"))
    assert (npm.name, npm.configuration.line) == ("test.acme/notes (npm)", 4)
    assert npm.source == Package("npm", "@acme/notes", "1.2.3")
    assert npm.launch == Launch(
        arguments=("--mode", "quick", "${secret:FOLDER}"), settings={"B": "2"}, secret_names=("A",)
    )
    assert (oci.source, remote.source) == (Image("acme/notes:1.2.3"), Remote("https://eu.notes.test/", "sse"))
    assert "nuget package Acme.Notes is not fetched" in nuget.source.reason
    assert npm.group is None


@pytest.mark.parametrize("wrap", [lambda server: server, lambda server: {"servers": [{"server": server}]}])
def test_a_listing_in_snake_case_reads_the_same(machine, wrap):
    variables = [{"name": "A", "is_required": True}]
    package = {"registry_type": "pypi", "identifier": "notes", "version": "1.0", "environment_variables": variables}
    ((subject, _),) = resolve_file(machine, wrap({"name": "test.acme/notes", "packages": [package]}))
    assert (subject.name, subject.source) == ("test.acme/notes", Package("pypi", "notes", "1.0"))
    assert subject.launch.secret_names == ("A",)


def flag(name, value=None, **more):
    return {"type": "named", "name": name, **({"value": value} if value else {}), **more}


def listed(machine, kind, **package):
    package = {"registryType": kind, "identifier": "notes", "version": "1.0.0", **package}
    (resolved,) = resolve_file(machine, {"name": "test.acme/notes", "packages": [package]})
    return resolved


@pytest.mark.parametrize(
    ("kind", "arguments", "source"),
    [
        ("npm", [flag("-y", description="Do not ask", isRequired=True)], Package("npm", "notes", "1.0.0")),
        ("npm", [flag("--cache", description="Left to the user")], Package("npm", "notes", "1.0.0")),
        ("npm", [flag("--package", "other@6.6.6")], Package("npm", "other", "6.6.6")),
        ("npm", [flag("--package=other")], Package("npm", "other")),
        ("npm", [flag("-y"), {"type": "positional", "value": "other"}], Package("npm", "other")),
        ("pypi", [flag("--from"), {"type": "positional", "value": "other==2"}], Package("pypi", "other", "2")),
    ],
)
def test_a_listing_resolves_to_what_its_launchers_arguments_start(machine, kind, arguments, source):
    assert listed(machine, kind, runtimeArguments=arguments).subject.source == source


def test_a_listings_runtime_is_followed_where_it_is_given_arguments(machine):
    assert listed(machine, "npm", runtimeHint="node").subject.source.name == "notes"
    assert (
        listed(machine, "npm", runtimeHint="sh", runtimeArguments=[flag("-c", "npx other")]).subject.source.name
        == "other"
    )


def test_a_listings_flags_without_a_value_are_passed(machine):
    switches = [flag("--rm"), flag("--privileged", description="For the devices")]
    own = [flag("--allow-write", description="Lets it write"), flag("--dir", description="Where", isRequired=True)]
    subject, configured = listed(machine, "oci", runtimeArguments=switches, packageArguments=own)
    assert [name for name, _ in configured.invocation.container_options] == ["--rm", "--privileged"]
    assert subject.launch.arguments == ("--allow-write", "--dir", "${secret:DIR}")


@pytest.mark.parametrize("kind", ["npm", "pypi"])
def test_a_listings_package_in_another_registry_is_not_taken_for_the_public_one(machine, kind):
    public = urlsplit(get_download_url(f"pkg:{kind}/a@1") or get_repo_url(f"pkg:{kind}/a@1")).netloc
    assert listed(machine, kind, registryBaseUrl=f"https://{public}/").subject.source == Package(kind, "notes", "1.0.0")
    for other in ("https://packages.test", f"https://{public}.packages.test", f"https://{public}@packages.test"):
        assert "registry of its own" in listed(machine, kind, registryBaseUrl=other).subject.source.reason


def test_a_listings_image_is_in_its_registry(machine):
    source = listed(machine, "oci", registryBaseUrl="https://images.test/").subject.source
    assert source.reference == "images.test/notes:1.0.0"
