"""npm, pnpm, Yarn, Bun, Node.js and Deno."""

import os
import re

from vetmark._targets.entry import Word
from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.flags import Flags, leading_flags, names
from vetmark._targets.launchers.shell_lines import shell_line
from vetmark._targets.local_code import SOURCE_ENDINGS
from vetmark._targets.specs import is_archive, npm_package, npm_repository
from vetmark._targets.values import word_at
from vetmark._untrusted import pointer
from vetmark._untrusted.documents import read_document
from vetmark.errors import InputError
from vetmark.model._node import PRELOAD_FLAGS
from vetmark.model._subject import Folder

MANAGER_VALUED = names(
    "-p --package -c --call --registry --cache --prefix -C --dir --cwd -w --workspace --userconfig --loglevel"
    " --node-options --node-arg -n --shell --script-shell --filter -F --before --allow-build --reporter --env-file"
)
_NODE_VALUED = names(
    "-e --eval -p --print --env-file --env-file-if-exists -C --conditions --tsconfig -P --project --input-type --title"
    " --inspect-port --disable-warning --cwd"
).union(PRELOAD_FLAGS)
_DENO_VALUED = names("-c --config --import-map --cert --location --seed -L --log-level")
# Packages that are fetched only to start something else.
_RUNNERS = names("tsx ts-node node bun deno vite-node cross-env dotenv-cli @dotenvx/dotenvx")
_PRELOAD = re.compile(rf"""(?<!\S)(?:{"|".join(PRELOAD_FLAGS)})[ =]+["']?([^\s"']+)""")
_FOLDER_FLAGS = ("--prefix", "-C", "--dir", "--cwd")


def npx(context: Context, arguments: Command) -> Step:
    return _execute(context, leading_flags(arguments, MANAGER_VALUED))


def package_manager(context: Context, arguments: Command) -> Step:
    """`npm`, `pnpm` and `yarn`."""
    before = leading_flags(arguments, MANAGER_VALUED)
    if not before.rest:
        return context.give_up("it starts a package manager with nothing to run")
    action, *rest = before.rest
    if action.text in ("exec", "x", "dlx"):
        # npm reads its own flags up to `--`, even after the package.
        flags = leading_flags(rest, MANAGER_VALUED, anywhere=any(word.text == "--" for word in rest))
        return _execute(context, Flags(before.given + flags.given, flags.rest))
    flags = leading_flags(rest if action.text in ("run", "run-script") else before.rest, MANAGER_VALUED, anywhere=True)
    context.change_folder(flags.last(*_FOLDER_FLAGS) or before.last(*_FOLDER_FLAGS))
    return _package_script(context, flags.rest or [action])


def bun(context: Context, arguments: Command) -> Step:
    flags = leading_flags(arguments, _NODE_VALUED)
    context.change_folder(flags.last("--cwd"))
    if flags.rest and flags.rest[0].text == "x":
        return npx(context, flags.rest[1:])
    if flags.rest and flags.rest[0].text == "run":
        flags = leading_flags(flags.rest[1:], _NODE_VALUED)
        context.change_folder(flags.last("--cwd"))
    if flags.rest and re.fullmatch(r"[\w:-]+", flags.rest[0].text):
        return _package_script(context, flags.rest)
    return _script(context, flags)


def node(context: Context, arguments: Command) -> Step:
    """Also `tsx` and `ts-node`."""
    flags = leading_flags(arguments, _NODE_VALUED)
    if flags.rest and flags.rest[0].text == "watch":
        flags = leading_flags(flags.rest[1:], _NODE_VALUED)
    if flags.rest and flags.rest[0].text.endswith("npx-cli.js"):
        return npx(context, flags.rest[1:])
    return _script(context, flags)


def deno(context: Context, arguments: Command) -> Step:
    flags = leading_flags(arguments, _DENO_VALUED)
    action = flags.rest[0].text if flags.rest else ""
    if action in ("run", "serve", "x", "eval", "task"):
        flags = leading_flags(flags.rest[1:], _DENO_VALUED)
    if not flags.rest:
        return context.give_up("it starts Deno with no script")
    script, *rest = flags.rest
    if action == "task":
        return context.local(script.saying("."), [])
    if action == "eval":
        return context.inline_code(script)
    if script.text.startswith("npm:") or action == "x":
        spec = re.match(r"(?:@[^/]*/)?[^/]*", script.text.removeprefix("npm:"))
        return _fetch(context, script.saying(spec[0] if spec else ""), rest)
    if script.text.startswith(("jsr:", "http:", "https:")):
        return context.download_from_address(script, rest)
    return context.local(script, rest)


def _script(context: Context, flags: Flags) -> Step:
    if code := flags.last("-e", "--eval", "-p", "--print"):
        return context.inline_code(code)
    if not flags.rest:
        return context.give_up("it starts a JavaScript runtime with no script")
    options = context.invocation.env.get("NODE_OPTIONS")
    by_variable = _PRELOAD.findall(options.text) if options else []
    for preloaded in (*by_variable, *(each.text for each in flags.all(*PRELOAD_FLAGS))):
        if re.match(r"[./\\]|file:|data:|[A-Za-z]:", preloaded):
            context.invocation.preloaded.append(preloaded[:200])
        else:
            context.invocation.notes.append(f"It first loads {preloaded}, which the audit does not follow.")
    script, *arguments = flags.rest
    completed = script.saying(script.text + ".js")
    return context.local(completed if not context.find(script) and context.find(completed) else script, arguments)


def _execute(context: Context, flags: Flags) -> Step:
    context.invocation.registries += flags.all("--registry")
    context.change_folder(flags.last(*_FOLDER_FLAGS))
    packages, command = flags.all("-p", "--package"), flags.rest
    if call := flags.last("-c", "--call"):
        step = shell_line(context, [call])
        if not packages or not isinstance(step, list):
            return step
        command = step
    if not command:
        return context.give_up("its launcher names no package")
    first, *arguments = command
    if (runner := npm_package(first.text)) and runner.name in _RUNNERS:
        return [first.saying(runner.name.removesuffix("-cli").rpartition("/")[2]), *arguments]
    if arguments and arguments[0].text == "--":
        arguments = arguments[1:]
    if packages:
        named = [each for each in packages if re.search(rf"(?:^|/){re.escape(first.text)}(?:@|$)", each.text)]
        context.invocation.program = first.text
        first = (named or packages)[0]
        extra = (each.text for each in packages if each is not first)
        context.invocation.also_install += filter(npm_package, extra)
    step = _fetch(context, first, arguments)
    if flags.all("--no-install", "--no", "--offline") and context.invocation.downloads:
        context.invocation.downloads.pop()
    return step


def _fetch(context: Context, spec: Word, arguments: Command) -> Step:
    text = context.filled(spec)
    # In `alias@npm:real`, the name that a reader sees is not the package that runs.
    text = re.sub(r"^(?:@[\w.-]+/)?[\w.-]+@(?=npm:|git\+|github:|https?:|file:)", "", text).removeprefix("npm:")
    is_path = re.match(r"[./\\~]|[A-Za-z]:[/\\]|file:", text) or text.endswith(SOURCE_ENDINGS) or is_archive(text)
    if source := npm_package(text) or (None if is_path else npm_repository(text)):
        return context.download(spec, source, arguments)
    if text.startswith(("http:", "https:")):
        return context.download_from_address(spec, arguments)
    if is_path:
        return context.local(spec.saying(text), arguments)
    return context.give_up(f"{spec.text} is not the name of an npm package", arguments)


def _package_script(context: Context, command: Command) -> Step:
    """The project, and as its entry the one source file that the script names."""
    name, *arguments = command
    project = context.local(name.saying(str(context.cwd)), arguments)
    if not isinstance(project, Folder):
        return project
    try:
        line = word_at(read_document(project.path / "package.json"), pointer.child("/scripts", name.text))
    except InputError:
        line = None
    if not line and name.text != "start":
        return context.give_up(f"{project.path} has no package.json with a script named {name.text}", arguments)
    for file in reversed(line.text.split() if line else []):
        entry = context.find(name.saying(str(project.path / file))) if file.endswith(SOURCE_ENDINGS) else None
        if entry and entry.is_relative_to(project.path) and os.path.isfile(entry):
            return context.settle(Folder(project.path, entry), arguments)
    return project
