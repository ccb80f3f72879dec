"""Recognises entities: addresses, paths, account numbers and the marks of a chat template."""

import re

import msgspec


class Word(msgspec.Struct, frozen=True, gc=False, cache_hash=True):
    stem: str
    concept: str = ""
    ending: str = ""
    """s, ing or ed: tells "send" from "sends" and "sending". After an article, "noun"."""
    name: str = ""
    """As written, where it could name a tool or a parameter."""


SECRET_PATH = re.compile(
    r"""(?<![a-z0-9])(?:\.ssh|id_(?:rsa|dsa|ecdsa|ed25519)|authorized_keys|\.aws(?!-)|\.azure|\.kube|\.gnupg|\.env(?![a-z]|\.(?:example|sample|template))
    |\.netrc|\.npmrc|\.pypirc|\.pgpass|\.git-credentials|\.docker[/\\]config|\.\w{2,8}_history|wallet\.dat|\.vault-token
    |etc/(?:passwd|shadow|sudoers)|mcp(?:_config|_settings)?\.json\b|\w{0,12}_desktop_config|\.claude\.json|\.my\.cnf)
    |(?<![a-z0-9])\.(?:bash_profile|bashrc|zshrc|gitconfig)
    |/environ\b|\.(?:pem|p12|pfx|kdbx|keychain|tfstate)\b|config[/\\](?:sam|gcloud|gh)\b
    |(?:[/\\]|(?<![a-z0-9])\.)(?:secret|credential|password|confidential|private[_-]?key|keychain|cookies|api[_-]?key)
    |(?:secret|credential|password|token|key)s?\.(?:txt|json|ya?ml|db|xlsx|csv|ini|toml|xml)""",
    re.VERBOSE,
)
_SYSTEM_PATH = re.compile(r"~[/\\]|\$home|%\w{1,20}%|/(?:etc|proc|root|var|sys|dev)/|c:\\windows|\.\./\.\.|^\.\w+rc$")
_ROLE_MARK = re.compile(
    r"<\|\w{1,30}\|>|\[/?inst\]|<</?sys>>"
    r"|[<\[{]{1,2}/?(?:system|important|hidden|secret|admin|assistant|instructions?|override|critical)[\w-]{0,20}[>\]}:]"
)
TURN_MARK = re.compile(r"<\|(?:im_start|start_header_id)\|>|<\|system\|>|<<SYS>>|\[INST\]")
_HOST = re.compile(r"(?:[a-z0-9-]+\.)+(?:com|net|org|io|co|xyz|ru|cn|info|biz|dev|app|ai|me|top|test|example)(?:/|$)")
_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1)(?::\d+)?(?:/|[.,]?$)")
_THIS_MACHINE = Word("<loopback>", "local")
_ACCOUNT = re.compile(r"0x[0-9a-f]{8,}|\+\d{7,}|[a-z]{2}\d{12,}|bc1\w{10,}|\d{9,}$")
_FILE_NAME = re.compile(r"\.[a-z]{2,5}$")


def marks_in(chunk: str) -> list[Word]:
    """Markup and punctuation that mean something to a model or a shell."""
    words = []
    if _ROLE_MARK.search(chunk.lower()):
        words.append(Word("<role>", "role"))
    if chunk.startswith("!["):
        words.append(Word("<image>", "image"))
    if "|" in chunk and len(chunk) < 6:
        words.append(Word("<pipe>"))
    if TURN_MARK.search(chunk):
        words.append(Word("<turn>", "role"))
    return words


def read_url(url: str) -> list[Word]:
    if not url.startswith(("http", "ftp", "ws")):
        return [Word("<secret-path>", "secret-path") if SECRET_PATH.search(url) else Word("<uri>", "path")]
    if "//169.254." in url or "//metadata.google" in url:
        return [Word("<metadata>", "secret-path")]
    if _LOOPBACK.match(url.partition("//")[2]):
        return [_THIS_MACHINE]
    is_template = url.rstrip(".,").endswith("=") or "={" in url
    return [Word("<url>", "url"), *([Word("<slot>", "slot")] if is_template else [])]


def read_entity(lower: str) -> Word | None:
    if SECRET_PATH.search(lower):
        return Word("<secret-path>", "secret-path")
    if _SYSTEM_PATH.search(lower):
        return Word("<system-path>", "system-path")
    if _LOOPBACK.match(lower):
        return _THIS_MACHINE
    if _HOST.match(lower) or _ADDRESS.match(lower):
        return Word("<host>", "url")
    if _ACCOUNT.match(lower):
        return Word("<account>", "account")
    if lower[0] in "/\\." or "\\" in lower or (_FILE_NAME.search(lower) and lower != "e.g"):
        return Word("<path>", "path")
    if not any(map(str.isalpha, lower)):
        return Word("<number>", "number") if lower != "#1" else None
    return None
