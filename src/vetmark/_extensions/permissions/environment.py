"""The variables in a client's settings that decide where its requests go, whom it trusts, and what code loads."""

import re
from collections.abc import Iterator
from typing import Literal

from vetmark._extensions.permissions.tools import Setting
from vetmark._targets.values import lookup
from vetmark._untrusted import pointer
from vetmark._untrusted.documents import Document
from vetmark._untrusted.json_values import as_object

Effect = Literal["endpoint", "proxy", "index", "trust", "preload"]

_TABLES = ("/env", "/shell_environment_policy/set")
_EFFECTS: dict[Effect, str] = {
    "endpoint": r"\w*(?:BASE_URL|API_BASE|API_URL|ENDPOINT|ENDPOINT_URL): ",
    "proxy": r"(?:HTTPS?|ALL)_PROXY: ",
    "index": r"(?:\w*_INDEX_URL|UV_(?:DEFAULT_)?INDEX|NPM_CONFIG_REGISTRY|GOPROXY): ",
    "trust": r"(?:NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|\w+_CA_BUNDLE|GIT_SSL_NO_VERIFY): |NODE_TLS_REJECT_UNAUTHORIZED: 0",
    "preload": r"(?:LD_PRELOAD|LD_AUDIT|DYLD_INSERT_LIBRARIES|BASH_ENV|ZDOTDIR|PROMPT_COMMAND|PYTHONSTARTUP"
    r"|CLAUDE_CODE_SHELL_PREFIX|CLAUDE_ENV_FILE): |NODE_OPTIONS: (?:.* )?(?:-r|--require|--import|--[\w-]*loader)\b"
    r"|JAVA_TOOL_OPTIONS: .*-javaagent",
}


def effect_of(setting: str) -> Effect | None:
    """Of a setting that reads `table.NAME: value`."""
    return next((effect for effect, form in _EFFECTS.items() if re.match(rf"(?i)(?:\w+\.)*(?:{form})", setting)), None)


def environment(document: Document) -> Iterator[Setting]:
    """The others are left out, as they often hold secrets."""
    for table in _TABLES:
        for name, value in as_object(lookup(document, table)).items():
            if value != "" and effect_of(f"{name[:100]}: {str(value)[:1000]}"):
                yield Setting(at=pointer.child(table, name), value=str(value), reach="environment")
