"""Reads each client's permission settings into one form."""

import re
from collections.abc import Iterator
from itertools import islice

from vetmark._extensions.permissions import clients
from vetmark._extensions.permissions.environment import environment
from vetmark._extensions.permissions.tools import Setting, of_command, of_rule
from vetmark._targets.value_parts import concealed
from vetmark._untrusted import pointer
from vetmark._untrusted.documents import Document
from vetmark.model._extension import Permission

MAX_PERMISSIONS = 5000

_MAX_QUOTE = 240
_MAX_READ = 4096
_SWITCH = re.compile(r"""["']?[A-Za-z_.-]+["']?(?:\s*:\s*["']?[A-Za-z_:-]+["']?)?""")
_PREFIX_RULE = re.compile(r"^prefix_rule\(((?:[^()\"']++|\"[^\"\n]*+\"|'[^'\n]*+')*+)\)", re.MULTILINE)
_CRUSH_ALLOW = re.compile(r"[ \t]*permissions +allow +([^#;]*)")
_PATTERN = re.compile(r"""pattern\s*=\s*\[((?:[^\]"']++|"[^"\n]*+"|'[^'\n]*+')*+)""")


def read_permissions(document: Document, file: str, client: str, *, is_header: bool = False) -> list[Permission]:
    """One more than the limit, at most. A file of no known client is read in every dialect."""
    of_client = [read for name, read in clients.READERS.items() if client in ("", name)]
    readers = [clients.front_matter] if is_header else [*of_client, environment]
    settings: dict[tuple[str, str], Setting] = {}
    for each in islice((each for read in readers for each in read(document)), MAX_PERMISSIONS + 1):
        settings.setdefault((each.at, each.value), each)
    return [_permission(each, document, file) for each in settings.values()]


def _permission(setting: Setting, document: Document, file: str) -> Permission:
    span = document.span(setting.at)
    key = ".".join(_shown(part) for part in pointer.parts(setting.at) if not part.isdigit())
    return Permission(
        decision=setting.decision,
        reach=setting.reach,
        server=setting.server,
        tool=setting.tool,
        setting=f"{key}: {_shown(setting.value)}"[:_MAX_QUOTE],
        quote=_shown(document.text[span.key : min(span.end, span.key + _MAX_READ)].strip()),
        file=file,
        line=document.line(setting.at),
    )


def _shown(rule: str) -> str:
    """A client that is told to allow a command for good keeps it whole, with any password in it."""
    return (rule if _SWITCH.fullmatch(rule[:_MAX_READ]) else concealed(rule[:_MAX_READ]))[:_MAX_QUOTE]


def read_crushrc(text: str, file: str) -> Iterator[Permission]:
    """Crush's config is a shell script, with `permissions allow` among its commands."""
    for line, written in enumerate(text.split("\n"), 1):
        for name in found[1].split() if (found := _CRUSH_ALLOW.match(written)) else ():
            rule, quote = of_rule("", name.strip("\"'")), _shown(written.strip())
            setting = f"permissions allow: {_shown(rule.value)}"
            yield Permission(
                reach=rule.reach, server=rule.server, tool=rule.tool, setting=setting, quote=quote, file=file, line=line
            )


def read_rules_file(text: str, file: str) -> Iterator[Permission]:
    """Codex keeps the commands that it may run as calls in Starlark. One with no decision allows."""
    line, counted = 1, 0
    for call in islice(_PREFIX_RULE.finditer(text), MAX_PERMISSIONS + 1):
        line, counted = line + text.count("\n", counted, call.start()), call.start()
        pattern = _PATTERN.search(call[1])
        if pattern and not re.search(r"""decision\s*=\s*["'](?!allow)""", call[1]):
            command = " ".join(re.findall(r"""["']([^"']*)["']""", pattern[1]))
            setting, quote = f"prefix_rule: {_shown(command)}", _shown(call[0])
            yield Permission(reach=of_command(f"{command} *"), setting=setting, quote=quote, file=file, line=line)
