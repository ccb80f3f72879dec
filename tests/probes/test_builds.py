"""Dependencies that a plain install leaves out."""

import io
import tarfile
import zipfile

from support.system import require

import vetmark

FILES = {
    "PKG-INFO": "Metadata-Version: 2.1\nName: vetmark-test-native\nVersion: 1.0\n",
    "setup.py": (
        "from setuptools import Extension, setup\n"
        "open({marker!r}, 'w') if __import__('os').path.isdir({folder!r}) else None\n"
        "setup(name='vetmark-test-native', version='1.0', ext_modules=[Extension('native', ['native.c'])])\n"
    ),
    "native.c": (
        "#include <Python.h>\n"
        'static PyModuleDef module = {{PyModuleDef_HEAD_INIT, "native", "Built from C."}};\n'
        "PyMODINIT_FUNC PyInit_native(void) {{ return PyModule_Create(&module); }}\n"
    ),
}


def test_it_is_built_in_the_sandbox_and_never_on_the_host(project, tmp_path, monkeypatch):
    require("gcc")
    with tarfile.open(tmp_path / "vetmark_test_native-1.0.tar.gz", "w:gz") as archive:
        for name, text in FILES.items():
            data = text.format(marker=str(tmp_path / "ran"), folder=str(tmp_path)).encode()
            (member := tarfile.TarInfo(f"vetmark_test_native-1.0/{name}")).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    script = project("twins.py")
    script.with_name("requirements.txt").write_text("vetmark-test-native\n")
    script.write_text("import native\nfrom kit import serve, tool\n@tool(native.__doc__)\ndef show(): pass\nserve()\n")

    server = vetmark.audit(script.parent, run=True).servers[0]
    assert server.runtime.supplied == ("builds of the dependencies that have no wheel",)
    assert server.surface.tools[0]["description"] == "Built from C."
    assert not (tmp_path / "ran").exists()


def test_the_extra_that_holds_a_missing_module_is_installed(project, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "vetmark_test_part-1.0-py3-none-any.whl", "w") as wheel:
        about = "vetmark_test_part-1.0.dist-info"
        wheel.writestr("vetmark_test_part.py", '"From the extra."')
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: vetmark-test-part\nVersion: 1.0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/RECORD", "")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    script = project("twins.py")
    extras = 'serving = ["vetmark-test-part"]\nall = ["vetmark-test-part", "vetmark-test-absent"]'
    script.with_name("pyproject.toml").write_text(
        f'[project]\nname = "notes"\n[project.optional-dependencies]\n{extras}'
    )
    script.write_text(
        "import vetmark_test_part as it\nfrom kit import serve, tool\n@tool(it.__doc__)\ndef show(): pass\nserve()\n"
    )

    server = vetmark.audit(script.parent, run=True).servers[0]
    assert server.runtime.supplied == ("its extra serving",)
    assert server.surface.tools[0]["description"] == "From the extra."
