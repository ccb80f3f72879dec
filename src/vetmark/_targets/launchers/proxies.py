"""Packages that only carry a client's messages to another server, which is the one to audit."""

import re

from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.flags import leading_flags, names
from vetmark._targets.launchers.shell_lines import shell_line
from vetmark._targets.variables import REFERENCE

PROXIES = names("mcp-remote supergateway mcp-proxy")

_URL_FLAGS = ("--sse", "--streamableHttp")
_VALUED = frozenset(_URL_FLAGS) | names(
    "--header --transport --host --port --resource --static-oauth-client-info --static-oauth-client-metadata"
    " --ignore-tool --auth-timeout --stdio --oauth2Bearer --baseUrl --outputTransport --logLevel --sse-port --sse-host"
    " --token-url --client-id --client-secret --log-level --allow-origin --cwd --server --endpoint --apiKey"
)


def proxy(context: Context, arguments: Command) -> Step:
    """The URL or the command behind a proxy. With neither, the source stays as it was."""
    invocation = context.invocation
    flags = leading_flags(_with_headers_joined(arguments), _VALUED, anywhere=True)
    if line := flags.last("--stdio"):
        return shell_line(context, [line])
    addresses = [word for word in flags.rest[:1] if "://" in word.text or REFERENCE.match(word.text)]
    url = flags.last(*_URL_FLAGS) or next(iter(addresses), None)
    if not url:
        first = next((index for index, word in enumerate(arguments) if flags.rest and word is flags.rest[0]), None)
        return invocation.source if first is None else [word for word in arguments[first:] if word.text != "--"]
    for header in flags.all("--header"):
        name, _, value = header.text.partition(":")
        invocation.headers[name.strip()] = header.saying(value.strip())
    if token := flags.last("--oauth2Bearer") or invocation.env.get("API_ACCESS_TOKEN"):
        invocation.headers["Authorization"] = token.saying(f"Bearer {token.text}")
    return context.connect(url)


def _with_headers_joined(arguments: Command) -> Command:
    """`--headers NAME VALUE` as `--header NAME:VALUE`."""
    joined: Command = []
    remaining = iter(arguments)
    for word in remaining:
        if word.text not in ("-H", "--headers"):
            joined.append(word)
            continue
        header = next(remaining, word)
        if re.fullmatch(r"[\w-]+", header.text):
            value = next(remaining, word.saying(""))
            header = value.saying(f"{header.text}:{value.text}")
        joined += [word.saying("--header"), header]
    return joined
