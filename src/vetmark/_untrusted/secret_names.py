"""Tells from words alone whether a name stands for a secret, and whether a value only holds the place of one."""

import re
from functools import lru_cache

from vetmark._untrusted.words import words_of

_SECRET_WORD = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|credential|(?:api|access|secret|private|auth|license)key)s?$"
    r"|^(?:authorization|cookies?|bearer|jwt|pat|pass)$"
)
_SECRET_ENDING = re.compile(r"(?:^| )(?:keys?|auth|pwd?|sig|signature|api hash|session (?:string|id))$")
# A last word that makes it a fact about a secret, as in TOKEN_FILE.
_ABOUT_A_SECRET = re.compile(
    r"id|name|user(?:name)?|email|file(?:name)?|path|dir(?:ectory)?|folder|url|uri|endpoint|host|port|server|type|mode"
    r"|method|header|prefix|scopes?|limit|count|budget|length|size|ttl|timeout|expiry|expires|lifetime|seconds|ms"
    r"|enabled?|required|env|var|command|cmd|helper|store|storage|provider|region|arn|issuer|audience|address|stdin"
    r"|through|version|algorithm|format|source|backend|cache|project|manager|minutes|hours|days|age|ips"
)
_NO_SECRET = re.compile(
    r"^(?:no|use|max|min|num|enable|disable|allow|skip|require)\b|\b(?:max|public|publishable)\b|^(?:old)?pwd$"
    r"|\b(?:project|space|sort|partition|primary|foreign|cache|issue|object|idempotency|host|team|row|order) keys?$"
    r"|\b(?:input|output|total|context|completion|prompt|thinking) tokens$|\b(?:page|next|continuation) token$"
)
_REFERENCE = re.compile(r"\$[{(]|\{\{|\{[\w:./~-]+\}|^(?:\$(?:env:\w+|[A-Z_][A-Z0-9_]*|[a-z_]+)|%\w+%|<.*>|\[.*\])$")
_FILLER = re.compile(r"(?i)x{5}|\*{3}|\.{3}|…|•|0{12}|^(?:op|vault|keychain|secret|env|file)://|^x+$|EXAMPLE(?:KEY)?$")
_PLACEHOLDER_WORD = re.compile(
    r"your\w*|here|placeholder|example|sample|dummy|fake|changeme|change|replace(?:me)?|insert|enter|paste|todo|tbd"
    r"|redacted|optional"
)
_GENERIC_WORD = re.compile(
    r"my|the|a|an|api|access|auth|bot|app|personal|client|user|key|apikey|token|secret|pass|password|pwd|value|test"
    r"|sk|ghp|xox[bp]|true|false|yes|no|on|off|none|null|nil|undefined|unset|empty|not|set|needed|required|bearer|basic"
)
_SETTING = re.compile(
    r"(?i)\d{1,3}|true|false|yes|no|on|off|none|null|bearer|basic|oauth2?|oidc|sso|jwt|env|default|auto|include|omit"
    r"|same-origin|(?:dis|en)abled"
)
_IDENTIFIES = re.compile(
    r"\w*ids?|hash|sha|digest|name|ref|rev(?:ision)?|commit|branch|tag|version|model|address|arn|host|server|source"
    r"|project|workspace|tenant|org(?:anization)?|account|team|channel|database|db|schema|bucket|repo(?:sitory)?|region"
    r"|cluster|instance|deployment|namespace|space|site|user(?:name)?|path|dir(?:ectory)?|folder|file|image|catalog"
)
_SCHEME = re.compile(r"(?i)^(?:bearer|basic|token|bot|api-?key)\s+")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a variable, header or flag of this name usually holds a secret."""
    words = list(filter(str.isalpha, words_of(name[:200])))
    phrase = " ".join(words)
    if _NO_SECRET.search(phrase):
        return False
    if _SECRET_ENDING.search(phrase):
        return True
    return any(map(_SECRET_WORD.search, words)) and not _ABOUT_A_SECRET.fullmatch(words[-1])


def is_identifier_name(name: str) -> bool:
    """Whether a value of this name says which account, project or place is meant."""
    words = list(filter(str.isalpha, words_of(name[:200])))
    return bool(words) and bool(_IDENTIFIES.fullmatch(words[-1]) or words[-2:] == ["public", "key"])


def is_setting(value: str) -> bool:
    """Whether this is a switch or a mode, as in `AUTH=false`."""
    return bool(_SETTING.fullmatch(value))


def without_scheme(value: str) -> str:
    """`Bearer abc` gives `abc`."""
    return _SCHEME.sub("", value.strip())


def is_placeholder(value: str) -> bool:
    """Whether this stands where a secret would, and is none: `<token>`, `YOUR_KEY_HERE`, `${KEY}`, `xxxxx`."""
    value = without_scheme(value)
    if not value or _REFERENCE.search(value) or _FILLER.search(value):
        return True
    words = [word for word in re.split(r"[\s_.:/-]+", value) if word]
    if value.isalpha() and len(value) < 30:
        words = words_of(value) or words
    if re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value) and is_secret_name(value):
        return True
    if any(len(word) >= 8 and not word.isalpha() for word in words):
        return False
    words = [word.lower() for word in words]
    return any(map(_PLACEHOLDER_WORD.fullmatch, words)) or all(map(_GENERIC_WORD.fullmatch, words))
