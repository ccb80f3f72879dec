"""uv, pipx, Poetry and Python itself."""

import os
import re

from vetmark._targets.entry import Word
from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.flags import Flags, leading_flags, names
from vetmark._targets.launchers.installed import settle_on_module
from vetmark._targets.local_code import project_of
from vetmark._targets.shell_words import program_name
from vetmark._targets.specs import git_repository, is_archive, pypi_package

_INDEX_FLAGS = ("--index", "--default-index", "-i", "--index-url", "--extra-index-url", "-f", "--find-links")
UV_VALUED = frozenset(_INDEX_FLAGS) | names(
    "--from --with -w --with-editable --with-requirements --python -p --directory --project --package --extra --group"
    " --only-group --no-group --no-extra --env-file --cache-dir --config-file --color --constraints -c --constraint"
    " --overrides --build-constraints -b --index-strategy --keyring-provider --resolution --prerelease --fork-strategy"
    " --exclude-newer --exclude-newer-package --link-mode --refresh-package --reinstall-package --upgrade-package -P"
    " --config-setting -C --no-build-package --no-binary-package --no-build-isolation-package --python-preference"
    " --python-platform --allow-insecure-host --torch-backend --spec --pip-args"
)
_SDK_VALUED = UV_VALUED | names("--transport -t --host --port --path --log-level -l")
_RUN_AS_MODULES = names("uv pipx fastmcp mcp poetry")


def uv(context: Context, arguments: Command) -> Step:
    before = leading_flags(arguments, UV_VALUED)
    action = [word.text for word in before.rest[:2]]
    if action[:1] != ["run"] and action not in (["tool", "run"], ["tool", "uvx"]):
        return context.give_up("its uv command is neither `run` nor `tool run`")
    after = leading_flags(before.rest[1 if action[0] == "run" else 2 :], UV_VALUED)
    flags = Flags(before.given + after.given, after.rest)
    return _run_in_project(context, flags) if action[0] == "run" else _run_tool(context, flags)


def uvx(context: Context, arguments: Command) -> Step:
    return _run_tool(context, leading_flags(arguments, UV_VALUED))


def pipx(context: Context, arguments: Command) -> Step:
    rest = leading_flags(arguments, ()).rest
    if not rest or rest[0].text != "run":
        return context.give_up("its pipx command is not `run`")
    return uvx(context, rest[1:])


def project_runner(context: Context, arguments: Command) -> Step:
    """`poetry run`, `pdm run`, `conda run` and the like."""
    valued = names("-C --directory -P --project -p --prefix -n --name --cwd")
    before = leading_flags(arguments, valued)
    if not before.rest or before.rest[0].text != "run":
        return context.give_up("its command is not `run`")
    after = leading_flags(before.rest[1:], valued)
    return _run_in_project(context, Flags(before.given + after.given, after.rest))


def sdk_runner(context: Context, arguments: Command) -> Step:
    """`mcp run server.py:app` and `fastmcp run server.py`."""
    flags = leading_flags(arguments, _SDK_VALUED, anywhere=True)
    if len(flags.rest) < 2 or flags.rest[0].text not in ("run", "dev"):
        return context.give_up("its command is not `run FILE`")
    script = flags.rest[1]
    if _is_url(script):
        return context.connect(script)
    return context.local(script.saying(re.sub(r"(?<=\.py):[\w.]+$", "", script.text)), flags.rest[2:])


def python(context: Context, arguments: Command, interpreter: Word) -> Step:
    remaining = iter(arguments)
    for word in remaining:
        if not word.text.startswith("-"):
            return context.local(word, list(remaining))
        if option := re.fullmatch(r"-[bBdEIOPqsSuv]*([mcWX])(.*)", word.text, re.DOTALL):
            value = word.saying(option[2]) if option[2] else next(remaining, word.saying(""))
            if option[1] == "c":
                return context.inline_code(value)
            if option[1] == "m" and value.text in _RUN_AS_MODULES:
                return [value, *remaining]
            if option[1] == "m":
                return settle_on_module(context, value, list(remaining), interpreter)
    return context.give_up("it starts Python with no script or module")


def _run_tool(context: Context, flags: Flags) -> Step:
    _take_options(context, flags)
    if not flags.rest:
        return context.give_up("its launcher names no package")
    first, *arguments = flags.rest
    spec = flags.last("--from", "--spec")
    tool = pypi_package(first.text)
    runs_a_file = arguments and arguments[0].text == "run" and not any(_is_url(word) for word in arguments[1:2])
    if tool and tool.name in ("mcp", "fastmcp") and runs_a_file:
        return [first.saying(tool.name), *arguments]
    if re.fullmatch(r"python[\d.]*", first.text):
        if not spec or len(arguments) < 2 or arguments[0].text != "-m":
            return flags.rest
        context.invocation.module, arguments = arguments[1].text, arguments[2:]
    elif spec:
        context.invocation.program = tool.name if tool else first.text
    return _fetch(context, spec or first, arguments[1:] if arguments and arguments[0].text == "--" else arguments)


def _run_in_project(context: Context, flags: Flags) -> Step:
    _take_options(context, flags)
    folder = context.find(flags.last("--project", "-P") or Word(".", ""))
    context.project = project_of(folder, context.machine) if folder else None
    if not flags.rest:
        return context.give_up("its `run` names nothing to start")
    first, *arguments = flags.rest
    if flags.all("-m", "--module"):
        return [first.saying("python"), first.saying("-m"), *flags.rest]
    if _is_url(first):
        return _fetch(context, first, arguments)
    if first.text.endswith((".py", ".pyw")) or flags.all("--script", "-s"):
        return context.local(first, arguments)

    name = program_name(first)
    runs_a_file = name in ("mcp", "fastmcp") or (name.startswith("python") and "-m" not in (w.text for w in arguments))
    if not runs_a_file and (
        spec := _requirement_for(context, flags, arguments if name.startswith("python") else [first])
    ):
        context.invocation.also_install = [each for each in context.invocation.also_install if each != spec.text]
        return _run_tool(context, Flags([("--from", spec)], flags.rest))
    if not folder and not runs_a_file and not name.startswith("python"):
        return context.local(flags.last("--project", "-P", "--directory", "-C") or first.saying(str(context.cwd)), [])
    return flags.rest


def _requirement_for(context: Context, flags: Flags, command: Command) -> Word | None:
    """The `--with` that brings a program or module: one of its name, or else the only one outside a project."""
    added = flags.all("--with", "-w")
    wanted = {_canonical(word.text.partition(".")[0]) for word in command[:2]}
    for spec in added:
        if (package := pypi_package(spec.text)) and _canonical(package.name) in wanted:
            return spec
    in_project = context.project or flags.all("--directory", "--project")
    return added[0] if len(added) == 1 and not in_project else None


def _is_url(word: Word) -> bool:
    return word.text.startswith(("http://", "https://"))


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _take_options(context: Context, flags: Flags) -> None:
    context.change_folder(flags.last("--directory", "-C", "--cwd"))
    context.invocation.registries += flags.all(*_INDEX_FLAGS)
    for added in flags.all("--with", "-w"):
        for requirement in re.split(r",(?![^\[]{0,100}\])\s*(?=[A-Za-z])", added.text):
            if pypi_package(requirement):
                context.invocation.also_install.append(requirement)
            else:
                context.invocation.notes.append(f"It also installs {requirement}, which is not audited.")


def _fetch(context: Context, spec: Word, arguments: Command) -> Step:
    text = re.sub(r"^[\w.-]+(?:\[[\w,-]*\])?\s*@\s*(?=git\+|https?:|file:)", "", context.filled(spec))
    if source := git_repository(text) if text.startswith("git+") else pypi_package(text):
        if text.endswith(".py") and os.path.isfile(context.find(spec) or ""):
            return context.local(spec, arguments)
        return context.download(spec, source, arguments)
    if text.startswith(("http:", "https:")):
        return context.download_from_address(spec, arguments)
    if re.search(r"^\.|[/\\]", text) or is_archive(text):
        return context.local(spec.saying(re.sub(r"\[[\w,-]*\]$", "", text)), arguments)
    return context.give_up(f"{spec.text} is not the name of a PyPI package", arguments)
