"""`go run` and `cargo run`."""

from vetmark._targets.entry import Download
from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.flags import leading_flags, names
from vetmark.model._subject import Opaque


def go(context: Context, arguments: Command) -> Step:
    before = leading_flags(arguments, names("-C"))
    flags = leading_flags(before.rest[1:], names("-C -tags -ldflags -mod"))
    if not flags.rest or before.rest[0].text != "run":
        return context.give_up("its go command is not `run`")
    context.change_folder(flags.last("-C") or before.last("-C"))
    package, *rest = flags.rest
    if "@" not in package.text:
        return context.local(package, rest)
    source = Opaque(f"it builds the Go module {package.text}; name its repository as a git+URL target")
    context.invocation.downloads.append(Download(package, source, "exact" if "@v" in package.text else "none"))
    return context.settle(source, rest)


def cargo(context: Context, arguments: Command) -> Step:
    flags = leading_flags(arguments, names("--manifest-path --bin -p --package --features --example"), anywhere=True)
    if not flags.rest or flags.rest[0].text != "run":
        return context.give_up("its cargo command is not `run`")
    manifest = flags.last("--manifest-path") or flags.rest[0].saying("Cargo.toml")
    return context.local(manifest.saying(manifest.text.removesuffix("Cargo.toml") or "."), flags.rest[1:])
