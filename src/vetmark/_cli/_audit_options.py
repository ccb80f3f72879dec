"""The flags of every command that audits a target."""

import functools
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import click

from vetmark._cli._help import Command, Flag
from vetmark._cli._options import FOLDER, TARGET
from vetmark.model._options import ModelFile, Options, SandboxChoice, SandboxProfile

_SERVER_ARGUMENTS = "vetmark.server_arguments"


class TargetCommand(Command):
    """Keeps what follows `--` apart, as the server's own arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        own, servers = list(_packages_as_targets(args[:split])), args[split + 1 :]
        ctx.meta[_SERVER_ARGUMENTS] = tuple(servers)
        if not ctx.resilient_parsing and any(each.name in ("target", "targets") for each in self.params):
            self._refuse_launch_line(ctx, self._from_first_target(own) or servers)
        return super().parse_args(ctx, own)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- SERVER ARGS]"]

    def _from_first_target(self, args: list[str]) -> list[str]:
        valued = {flag for each in self.params if not getattr(each, "is_flag", True) for flag in each.opts}
        words = iter(args)
        for word in words:
            if word in valued:
                next(words, None)
            elif not word.startswith("-"):
                return [word, *words]
        return []

    def _refuse_launch_line(self, ctx: click.Context, words: list[str]) -> None:
        from vetmark._cli._suggestions import launch_line

        if error := launch_line(ctx, words):
            raise error


def _packages_as_targets(args: list[str]) -> Iterator[str]:
    """`--package NAME` is a target, and keeps its place among the others."""
    words = iter(args)
    for word in words:
        flag, _, name = word.partition("=")
        yield f"npm:{name}" if flag == "--package" and (name := name or next(words, "")) else word


def _pairs(separator: str, form: str) -> Callable[[click.Context, click.Parameter, tuple[str, ...]], dict[str, str]]:
    def parse(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
        split = [value.partition(separator) for value in values]
        if not all(name.strip() and found for name, found, _ in split):
            # The value is not repeated: it may be a secret.
            raise click.BadParameter(f"write it as {form}")
        return {name.strip(): value.strip() if separator == ":" else value for name, _, value in split}

    return parse


def _words(_: click.Context, __: click.Parameter, value: str | None) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(value or ""))
    except ValueError as error:
        raise click.BadParameter(str(error).lower()) from error


def _models(context: click.Context, _: click.Parameter, folders: tuple[Path, ...]) -> tuple[ModelFile, ...]:
    if not folders or context.resilient_parsing:
        return ()
    from vetmark._audit.models import read_models

    return read_models(folders)


_scope = functools.partial(click.option, cls=Flag, heading="What to look at")
_sandbox = functools.partial(click.option, cls=Flag, heading="In the sandbox")
_remote = functools.partial(click.option, cls=Flag, heading="A remote server")

only_option = _scope(
    "--only",
    type=click.Choice(["servers", "extensions"]),
    help="Leave the other out. Extensions are skills, plugins, hooks, rules and settings.",
)
_OFFLINE = _scope("--offline", is_flag=True, help="Use no network at all, only the cache.")
_RUN = _scope("--run", is_flag=True, help="Start the server in the sandbox; connect to a config's remote servers.")
_DYNAMIC = _scope("--dynamic", is_flag=True, help="As --run, and call its tools with probes.")
_ADVISORIES = _scope(
    "--advisories", metavar="URL|PATH", type=TARGET, help="An OSV API or dump, in place of the public one."
)
_MODELS = _scope(
    "--models",
    metavar="FOLDER",
    type=FOLDER,
    multiple=True,
    callback=_models,
    help="Library models of your own, for reading source.",
)
_TIMEOUT = _scope(
    "--timeout",
    metavar="S",
    type=click.FloatRange(0, 86400, min_open=True),
    default=int(Options().timeout),
    show_default=True,
    help="Seconds that a server gets for each answer.",
)
_BACK_END = (
    _sandbox(
        "--sandbox",
        type=click.Choice(get_args(SandboxChoice)),
        default="auto",
        help="The back end. auto takes the first that works.",
    ),
    _sandbox(
        "--sandbox-profile",
        type=click.Choice(get_args(SandboxProfile)),
        default="default",
        help="strict needs gVisor, and has tighter limits.",
    ),
)
_LISTING_FLAGS = (
    _scope("--package", metavar="NAME", expose_value=False, help="The same as the target npm:NAME."),
    _scope("--server", metavar="NAME", help="Only this server of a config."),
    _OFFLINE,
    _MODELS,
    _TIMEOUT,
    _RUN,
    _sandbox("--command", metavar="LINE", callback=_words, help="How to start the server, from its own folder."),
    _sandbox(
        "--env",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_pairs("=", "NAME=VALUE"),
        help="A variable for the server. Give it no real secret.",
    ),
    *_BACK_END,
    _sandbox("--sink-replies", metavar="FILE", type=TARGET, help="What the stand-in for the internet answers."),
    _sandbox("--install-scripts", is_flag=True, help="Run its install scripts too, under watch."),
    _remote(
        "--header",
        "headers",
        metavar="'NAME: VALUE'",
        multiple=True,
        callback=_pairs(":", "'NAME: VALUE'"),
        help="A header to send, such as your token.",
    ),
    _remote("--login", is_flag=True, help="Log in with OAuth, in the browser."),
)
_JUDGING_FLAGS = (
    _DYNAMIC,
    _scope("--together", is_flag=True, help="Judge separate targets as one client's servers."),
    _ADVISORIES,
    _sandbox(
        "--expect-host", "expected_hosts", metavar="HOST", multiple=True, help="A host that may receive its token."
    ),
    _remote("--authorized", is_flag=True, help="The URL is yours: run active authorization checks on it."),
)


def replaying_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags that choose a sandbox and bound a run, and hands them over as `options`."""
    return _with_flags(command, (_OFFLINE, _TIMEOUT, *_BACK_END))


def fleet_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags that make sense for every server alike, and hands them over as `options`."""
    return _with_flags(command, (_OFFLINE, _MODELS, _TIMEOUT, _RUN, _DYNAMIC, _ADVISORIES, *_BACK_END))


def listing_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags that say how to reach a server, and hands them over as `options`. Use with `TargetCommand`."""
    return _with_flags(command, _LISTING_FLAGS)


def audit_options(command: Callable[..., None]) -> Callable[..., None]:
    """As `listing_options`, with the flags that say how to judge it."""
    return _with_flags(command, _LISTING_FLAGS + _JUDGING_FLAGS)


def _with_flags(command: Callable[..., None], flags: Sequence[Callable[[Any], Any]]) -> Callable[..., None]:
    @functools.wraps(command)
    def with_options(**values: Any) -> None:
        chosen = {name: values.pop(name) for name in Options.__struct_fields__ if name in values}
        if chosen.get("dynamic"):
            chosen["run"] = True
        arguments = click.get_current_context().meta.get(_SERVER_ARGUMENTS, ())
        command(options=Options(arguments=arguments, **chosen), **values)

    for flag in reversed(flags):
        with_options = flag(with_options)
    return with_options
