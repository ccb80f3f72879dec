import json
import os
import tarfile

import pytest
from support.images import Link, build, digest, layout, tar

from vetmark._releases import limits
from vetmark._releases.images.archive import image_in
from vetmark._releases.images.documents import own_architecture
from vetmark.errors import InputError


@pytest.fixture
def unpack(tmp_path):
    return lambda *layers, **process: image_in(build(tmp_path / "image.tar", *layers, **process))


def contents(image):
    return {str(path.relative_to(image.root)): path.read_text() for path in image.root.rglob("*") if path.is_file()}


def test_a_later_layer_replaces_deletes_and_empties(unpack):
    lower = {"a": "old", "b": "gone", "c/old": "gone", "c/deep/old": "gone", "d/kept": "kept"}
    upper = {"a": "new", ".wh.b": "", "c/deep/new": "new", "c/.wh..wh..opq": "", "d/": ""}
    assert contents(unpack(lower, upper)) == {"a": "new", "c/deep/new": "new", "d/kept": "kept"}


def test_a_file_goes_through_a_link_of_the_image_and_never_to_the_host(unpack, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    image = unpack({"lib": Link("usr/lib"), "out": Link(str(outside))}, {"lib/a": "1", "out/b": "2"})
    assert contents(image) == {"usr/lib/a": "1", f"{outside}/b"[1:]: "2"}
    assert not list(outside.iterdir())


def test_no_link_leads_out(unpack):
    links = {"a/up": Link("../../../../etc/passwd"), "a/root": Link("/"), "a/via": Link("root/../../etc/passwd")}
    image = unpack({"etc/passwd": "own", "loop": Link("loop"), "a/hard": Link("etc/passwd", tarfile.LNKTYPE), **links})
    assert {(image.root / "a" / name).read_text() for name in ("up", "via", "hard", "root/etc/passwd")} == {"own"}
    assert not os.path.lexists(image.root / "loop")


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ({"../x": ""}, "leads out of the image"),
        ({"x": Link("/etc/passwd", tarfile.LNKTYPE)}, "a hard link to no file"),
        ({"a": Link("a"), "a/b": ""}, "form a loop"),
        ({"a/" * 70 + "b": ""}, "nested deeper"),
        ({"zeros": bytes(40 * 2**20)}, "an archive bomb"),
        (tar({"a": ""}) + tar({"hidden": "code"}), "goes on past its end"),
        (tar({"a": "x" * 5000})[:2000], "damaged or cut short"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_hostile_layer_is_refused(unpack, layer, cause):
    with pytest.raises(InputError, match=f"image.tar: .*{cause}"):
        unpack(layer)


def test_the_limits_hold_for_all_layers_together(unpack, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENTRIES", 15)
    with pytest.raises(InputError, match="more entries than the limit"):
        unpack(*({f"{layer}-{number}": "" for number in range(6)} for layer in range(3)))


@pytest.mark.parametrize("process", [{"Cmd": ["a"], "cmd": ["b"]}, {"Env": ["A=\0--bind"]}, {"Cmd": "a"}])
def test_a_configuration_that_engines_would_read_otherwise_is_refused(unpack, process):
    with pytest.raises(InputError, match="its configuration is damaged"):
        unpack({"a": ""}, **process)


def saved(tmp_path, files):
    (tmp_path / "image.tar").write_bytes(tar(files))
    return image_in(tmp_path / "image.tar")


def test_a_swapped_layer_is_refused(tmp_path):
    files = layout({"a": "honest"})
    layer = next(name for name, data in files.items() if data[:2] == b"\x1f\x8b")
    with pytest.raises(InputError, match="does not match its digest"):
        saved(tmp_path, files | {layer: tar({"a": "other"})})


def test_two_manifests_that_disagree_are_refused(tmp_path):
    other = {"0" * 64 + ".json": "{}", "manifest.json": json.dumps([{"Config": "0" * 64 + ".json"}])}
    with pytest.raises(InputError, match="name different images"):
        saved(tmp_path, layout({"a": ""}) | other)


def test_a_layout_that_was_packed_by_hand_on_a_mac_is_an_image(tmp_path):
    files = {"./": "", "./._blobs": "", "./.DS_Store": ""} | {f"./{k}": v for k, v in layout({"a": "1"}).items()}
    assert contents(saved(tmp_path, files)) == {"a": "1"}


def test_a_package_cannot_pass_for_the_image_that_it_carries(tmp_path):
    assert saved(tmp_path, layout({"a": ""}) | {"package/package.json": "{}"}) is None


def test_an_index_gives_this_machine_s_image_and_its_own_digest(tmp_path):
    files, choices = {}, []
    for system, architecture in (("unknown", "unknown"), ("linux", "s390x"), ("linux", own_architecture())):
        files |= layout({"made-for": architecture})
        platform = {"os": system, "architecture": architecture}
        choices.append(json.loads(files["index.json"])["manifests"][0] | {"platform": platform})
    index = json.dumps({"manifests": choices}).encode()
    files[f"blobs/{digest(index).replace(':', '/')}"] = index
    image = saved(tmp_path, files | {"index.json": json.dumps({"manifests": [{"digest": digest(index)}]})})
    assert (contents(image), f"sha256:{image.digest}") == ({"made-for": own_architecture()}, digest(index))


def test_files_that_changed_in_the_cache_are_unpacked_again(unpack):
    (unpack({"cached": "true"}).root / "cached").write_text("false")
    assert contents(unpack({"cached": "true"})) == {"cached": "true"}
