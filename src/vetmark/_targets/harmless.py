"""What a piece of a config's value must be to stand in the clear: a flag, a path, a host, a word or a number."""

import re

from vetmark._targets.variables import REFERENCE
from vetmark._untrusted.plain_words import TOO_ODD, is_a_word, is_plain, oddness
from vetmark._untrusted.secrets import REDACTED

HOST = (
    r"(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[0-9A-Fa-f:.]+\]|(?:[a-z0-9_-]{1,63}\.){1,12}[a-z]{2,12})(?:[:,]\d{1,5})?"
)

_HOST = re.compile(HOST)
_ROOT = re.compile(r"(?:\.{0,2}|~\w*|[A-Za-z]:|\\)[/\\]+")
_FILE = re.compile(r".+\.(?:json|pem|key|txt|env|ya?ml|toml|p12|crt|db|sqlite3?|[cm]?[jt]s|py|sh|jar|exe|md|log|sock)")
_DIGEST = re.compile(r"\bsha(?:1|256|384|512)[:=-][0-9a-f]{32,}\b|(?<=\w)[@#][0-9a-f]{7,40}$")
_SYMBOL = re.compile(r"[!#%^&*|<>;+\"']")
_CHOSEN = re.compile(r"(?=.*[A-Za-z])(?=.*[!#$%^&*?])(?=.*\d)[\w!@#$%^&*?.+-]{8,}")


def without_references(text: str) -> str:
    """With only the written default of each variable."""

    def stand_in(reference: re.Match[str]) -> str:
        could_be_chance = reference["command"] or reference["bare"] or reference["windows"]
        return reference[0] if could_be_chance and not is_plain(could_be_chance) else reference["default"] or ""

    return REFERENCE.sub(stand_in, text)


def is_host(text: str) -> bool:
    return bool(_HOST.fullmatch(text)) and oddness(text.rpartition(".")[2]) < 4


def is_path(text: str) -> bool:
    """A path may have a random folder in it. Base64 has slashes too, and no words between them."""
    segments = [each for each in re.split(r"[/\\]+", text) if each.strip(".~")]
    if _FILE.fullmatch(text) and not re.search(r"[=@:?]", text[2:]):
        return True
    if not _ROOT.match(text) or re.search(r"[=?]|@.*:", text):
        return False
    if (
        text[0] != "/"
        and len(text) > 1
        and text[:2] not in ("./", ".\\")
        and text[0] != "\\"
        and not _SYMBOL.search(text)
    ):
        return True
    named = [each for each in segments if len(each) > 2]
    starts_plainly = not named or is_a_word(named[0]) or (named[0].islower() and oddness(named[0]) < 3)
    return starts_plainly and (is_plain(text) or (any(map(is_a_word, named)) and not _SYMBOL.search(text)))


def strangeness(text: str) -> float:
    """0 for a path or a host; otherwise how far it is from words and numbers. From `TOO_ODD` on, it is hidden."""
    if REDACTED in text:
        return TOO_ODD
    if (root := REFERENCE.match(text)) and is_path(f"~{text[root.end() :]}") and text[root.end() :][:1] in "/\\":
        return oddness(root["default"] or "")
    text = _DIGEST.sub("", without_references(text))
    if is_path(text) or is_host(text):
        return 0
    return TOO_ODD if _CHOSEN.fullmatch(text) else oddness(text)
