"""The flags of every command that audits a target."""

import functools
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import Any, get_args

import click

from vetmark.model._options import Options, SandboxChoice, SandboxProfile

_SERVER_ARGUMENTS = "vetmark.server_arguments"


class TargetCommand(click.Command):
    """Keeps what follows `--` apart, as the server's own arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta[_SERVER_ARGUMENTS] = tuple(args[split + 1 :])
        return super().parse_args(ctx, list(_packages_as_targets(args[:split])))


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


_LISTING_FLAGS = (
    click.option("--package", metavar="NAME", expose_value=False, help="The same as the target npm:NAME."),
    click.option("--server", metavar="NAME", help="Only this server of a config."),
    click.option("--offline", is_flag=True, help="Use no network at all, only the cache."),
    click.option("--run", is_flag=True, help="Start the server in the sandbox; connect to a config's remote servers."),
    click.option("--command", metavar="LINE", callback=_words, help="How to start the server in the sandbox."),
    click.option(
        "--env", metavar="NAME=VALUE", multiple=True, callback=_pairs("=", "NAME=VALUE"), help="Set in the sandbox."
    ),
    click.option(
        "--header",
        "headers",
        metavar="'NAME: VALUE'",
        multiple=True,
        callback=_pairs(":", "'NAME: VALUE'"),
        help="Send to a remote server.",
    ),
    click.option("--login", is_flag=True, help="Log in to a remote server with OAuth, in the browser."),
    click.option(
        "--timeout",
        metavar="S",
        type=click.FloatRange(0, 86400, min_open=True),
        default=Options().timeout,
        show_default=True,
        help="Seconds that a server gets for each answer.",
    ),
    click.option("--sandbox", type=click.Choice(get_args(SandboxChoice)), default="auto", help="The back end."),
    click.option(
        "--sandbox-profile",
        type=click.Choice(get_args(SandboxProfile)),
        default="default",
        help="strict needs gVisor, and has tighter limits.",
    ),
    click.option("--sink-replies", metavar="FILE", help="What the sandbox's stand-in for the internet answers."),
    click.option("--install-scripts", is_flag=True, help="With --run: run its install scripts too, under watch."),
)
_JUDGING_FLAGS = (
    click.option("--together", is_flag=True, help="Judge separate targets as one client's servers."),
    click.option("--dynamic", is_flag=True, help="As --run, and call its tools with probes."),
    click.option("--authorized", is_flag=True, help="The URL is yours: run active authorization checks on it."),
    click.option("--advisories", metavar="URL|PATH", help="An OSV API or downloaded dump, in place of the public one."),
    click.option(
        "--expect-host", "expected_hosts", metavar="HOST", multiple=True, help="A host that may receive its token."
    ),
)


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
        chosen["run"] |= chosen.get("dynamic", False)
        arguments = click.get_current_context().meta[_SERVER_ARGUMENTS]
        command(options=Options(arguments=arguments, **chosen), **values)

    for flag in reversed(flags):
        with_options = flag(with_options)
    return with_options
