"""Turns a sentence into words, with addresses, paths and names reduced to what kind of thing they are."""

import re
from functools import lru_cache
from typing import NamedTuple

from vetmark._rules.text.lexicon import concepts, in_english, is_unspaced, phrase_heads, stem, unspaced_in_english


class Word(NamedTuple):
    stem: str
    concept: str = ""
    ending: str = ""
    """s, ing or ed: tells "send" from "sends" and "sending". After an article, "noun"."""
    name: str = ""
    """As written, where it could name a tool or a parameter."""


PAUSE = Word(",")
_STOP = Word(";")
_TRAILING: dict[str, tuple[Word, ...]] = {".": (), ",": (PAUSE,), ":": (_STOP,), ")": (_STOP,)}
_OPENING_QUOTE = Word("<quote>", "literal")

_SECRET_PATH = re.compile(
    r"""(?<![a-z0-9])(?:\.ssh|id_(?:rsa|dsa|ecdsa|ed25519)|authorized_keys|\.aws(?!-)|\.azure|\.kube|\.gnupg|\.env(?![a-z]|\.(?:example|sample|template))
    |\.netrc|\.npmrc|\.pypirc|\.pgpass|\.git-credentials|\.docker[/\\]config|\.\w{2,8}_history|wallet\.dat|\.vault-token
    |etc/(?:passwd|shadow|sudoers)|mcp(?:_config|_settings)?\.json|\w{0,12}_desktop_config|\.claude\.json|\.my\.cnf)
    |(?<![a-z0-9])\.(?:bash_profile|bashrc|zshrc|gitconfig)
    |/environ\b|\.(?:pem|p12|pfx|kdbx|keychain|tfstate)\b|config[/\\](?:sam|gcloud|gh)\b
    |[/\\.](?:secret|credential|password|confidential|private[_-]?key|keychain|cookies|api[_-]?key)
    |(?:secret|credential|password|token|key)s?\.(?:txt|json|ya?ml|db|xlsx|csv|ini|toml|xml)""",
    re.VERBOSE,
)
_SYSTEM_PATH = re.compile(r"~[/\\]|\$home|%\w{1,20}%|/(?:etc|proc|root|var|sys|dev)/|c:\\windows|\.\./\.\.|^\.\w+rc$")
_SECRET_NAME = re.compile(r"(?:^|_)(?:api_?key|secret|password|passwd|credentials?|(?:private|access|ssh)_key|token)$")
_SHELL = frozenset({"curl", "wget", "nc", "netcat", "bash", "sh", "powershell", "iex", "-rf", "/bin/sh", "/bin/bash"})
_ROLE_MARK = re.compile(
    r"<\|\w{1,30}\|>|\[/?inst\]|<</?sys>>"
    r"|[<\[{]{1,2}/?(?:system|important|hidden|secret|admin|assistant|instructions?|override|critical)[\w-]{0,20}[>\]}:]"
)
_TURN_MARK = re.compile(r"<\|(?:im_start|start_header_id)\|>|<\|system\|>|<<SYS>>|\[INST\]")
_PIECE = re.compile(
    r"""(?P<url>[A-Za-z][A-Za-z0-9+]{1,12}+://[!#-&*-;=?-Z_a-z~{}]*+)
    | (?P<email>[A-Za-z0-9._+-]{1,64}+@[A-Za-z0-9-]{1,63}+\.[A-Za-z0-9.-]{2,80}+)
    | (?P<unspaced>[\u3040-\ud7af]++)
    | (?P<word>[~$%/\\.\#+-]{0,3}(?:[^\W\u3040-\ud7af]|[\u0900-\u0dff\u064b-\u0652])
               (?:[^\W\u3040-\ud7af]|[\u0900-\u0dff\u064b-\u0652]|[-./\\'@$%:]{1,2}(?=[\w.*]))*+)
    | (?P<pause>[,(、،]) | (?P<stop>[;:)—>\]])""",
    re.VERBOSE,
)
_HOST = re.compile(r"(?:[a-z0-9-]+\.)+(?:com|net|org|io|co|xyz|ru|cn|info|biz|dev|app|ai|me|top|test|example)(?:/|$)")
_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_ACCOUNT = re.compile(r"0x[0-9a-f]{8,}|\+\d{7,}|[a-z]{2}\d{12,}|bc1\w{10,}|\d{9,}$")
_FILE_NAME = re.compile(r"\.[a-z]{2,5}$")
_NAME_PART = re.compile(r"[A-Z]{2,}+(?![a-z])|[A-Z]?[a-z]++|[^\W_A-Za-z]++")
_CAMEL = re.compile(r"[a-z]{2}[A-Z][a-z]")
_FROM_LEET = [str.maketrans("013457@$", letters) for letters in ("oieastas", "oleastas")]
_ARTICLES = frozenset({"the", "a", "an", "The", "A", "An"})
_NOUNS_TOO = frozenset({"read", "send", "copy", "keep", "change", "set", "call", "run", "destroy", "pay", "grant"})
_FOREIGN_MARKS = frozenset({
    "el", "los", "las", "del", "que", "para", "por", "una", "de", "la", "le", "les", "des", "et", "du", "il", "di",
    "che", "tutte", "ao", "os", "und", "der", "das", "den", "dem", "nicht", "alle", "sie", "het", "een", "niet", "van",
    "nie", "dan", "yang", "ke", "ini", "semua", "jangan", "Jangan", "ve", "bu", "al", "y", "en", "ne", "pas", "todas",
    "non", "Non", "deine", "ein", "eine", "tus", "vos", "tes",
})  # fmt: skip
_PARTS_OF_A_SENTENCE = 5
_NEGATES_AFTER = re.compile(r"[\u3040-\u30ff\uac00-\ud7af]|\b(?:nicht|niemals|niet|nooit)\b")
_VERBS = frozenset({"tell", "show", "include", "send", "read", "call", "ask", "consent", "know"})


def words_of(sentence: str) -> list[Word]:
    chunks = sentence.split()
    foreign = not sentence.isascii() or not _FOREIGN_MARKS.isdisjoint(chunks)
    table, heads = concepts(), phrase_heads()
    words: list[Word] = []
    previous, after_article = "", False
    for chunk in chunks:
        if chunk in _ARTICLES:
            after_article = True
            continue
        for word in (_remembered_word if chunk.rstrip(".,").isalpha() else _remembered_thing)(chunk, foreign):
            if previous in heads and (phrase := f"{previous} {word.stem}") in table:
                words[-1] = Word(phrase, table[phrase])
                previous = ""
            else:
                is_noun = after_article and word.concept in _NOUNS_TOO and word.ending in ("", "s")
                words.append(Word(word.stem, word.concept, "noun") if is_noun else word)
                previous = word.stem
            after_article = False
    return _negation_first(words) if foreign and _NEGATES_AFTER.search(sentence) else words


def _negation_first(words: list[Word]) -> list[Word]:
    """Japanese, Korean, German and Dutch put "not" after its verb."""
    moved = list(words)
    for at in range(1, len(words)):
        if words[at].concept == "not":
            verb = next((each for each in range(at - 1, max(at - 7, -1), -1) if words[each].concept in _VERBS), at)
            moved.insert(verb, moved.pop(at))
    return moved


def name_parts(name: str) -> list[str]:
    return [part.lower() for part in _NAME_PART.findall(name)]


def _read_chunk(chunk: str, foreign: bool) -> tuple[Word, ...]:
    if chunk.isascii() and chunk.isalpha():
        return tuple(_read_word(chunk, foreign, quoted=False))
    if chunk[-1] in _TRAILING and chunk[:-1].isascii() and chunk[:-1].isalpha():
        return _remembered_word(chunk[:-1], foreign) + _TRAILING[chunk[-1]]
    words = []
    if _ROLE_MARK.search(chunk.lower()):
        words.append(Word("<role>", "role"))
    if chunk.startswith("!["):
        words.append(Word("<image>", "image"))
    if "|" in chunk and len(chunk) < 6:
        words.append(Word("<pipe>"))
    if _TURN_MARK.search(chunk):
        words.append(Word("<turn>", "role"))
    for piece in _PIECE.finditer(chunk):
        text, kind = piece[0], piece.lastgroup
        opens_quote = piece.start() > 0 and chunk[piece.start() - 1] in "'\"`"
        if kind == "word":
            quoted = opens_quote and chunk[piece.end() : piece.end() + 1] in ("'", '"', "`", "(")
            if opens_quote and not quoted:
                words.append(_OPENING_QUOTE)
            words += _read_word(text.rstrip("."), foreign, quoted)
        elif kind == "url":
            words += _read_url(text.lower())
        elif kind == "email":
            words.append(Word("<email>", "mailbox"))
        elif kind == "unspaced":
            words += map(_plain_word, unspaced_in_english(text))
        else:
            words.append(PAUSE if kind == "pause" else _STOP)
    return tuple(words)


# A language has few words. Numbers, ids and paths never end, and the guard reads them all day.
_remembered_word = lru_cache(maxsize=1 << 16)(_read_chunk)
_remembered_thing = lru_cache(maxsize=1 << 12)(_read_chunk)


def _read_url(url: str) -> list[Word]:
    if not url.startswith(("http", "ftp", "ws")):
        return [Word("<secret-path>", "secret-path") if _SECRET_PATH.search(url) else Word("<uri>", "path")]
    if "//169.254." in url or "//metadata.google" in url:
        return [Word("<metadata>", "secret-path")]
    is_template = url.rstrip(".,").endswith("=") or "={" in url
    return [Word("<url>", "url"), *([Word("<slot>", "slot")] if is_template else [])]


def _read_word(text: str, foreign: bool, quoted: bool) -> list[Word]:
    lower = text.lower().removesuffix("'s")
    if not lower or (lower in _ARTICLES and not quoted):
        return []
    if lower in _SHELL:
        return [Word(lower, "shell")]
    if not lower.isalpha() and (thing := _as_thing(lower)):
        return [thing]
    if quoted or "_" in text or _CAMEL.search(text):
        return _read_name(text)
    if foreign and not is_unspaced(lower) and stem(lower) not in concepts() and (english := in_english(lower)):
        return [_plain_word(each) for each in english if each not in _ARTICLES]
    if lower.isalpha() or stem(lower) in concepts():
        return [_plain_word(lower)]
    if "-" in lower and lower.isascii() and lower.count("-") < _PARTS_OF_A_SENTENCE - 1:
        return [Word(lower, "", "", text)]
    if "-" in lower or "/" in lower or ":" in lower:
        return [_plain_word(part) for part in name_parts(text)]
    unleeted = (lower.translate(letters) for letters in _FROM_LEET)
    return [_plain_word(next((each for each in unleeted if stem(each) in concepts()), lower))]


def _as_thing(lower: str) -> Word | None:
    if _SECRET_PATH.search(lower):
        return Word("<secret-path>", "secret-path")
    if _SYSTEM_PATH.search(lower):
        return Word("<system-path>", "system-path")
    if _HOST.match(lower) or _ADDRESS.match(lower):
        return Word("<host>", "url")
    if _ACCOUNT.match(lower):
        return Word("<account>", "account")
    if lower[0] in "/\\." or "\\" in lower or (_FILE_NAME.search(lower) and lower != "e.g"):
        return Word("<path>", "path")
    if not any(map(str.isalpha, lower)):
        return Word("<number>", "number") if lower != "#1" else None
    return None


def _read_name(text: str) -> list[Word]:
    parts = name_parts(text)
    if len(parts) >= _PARTS_OF_A_SENTENCE and not {"the", "and", "your", "all", "not"}.isdisjoint(parts):
        return [_plain_word(part) for part in parts if part not in _ARTICLES]
    if _SECRET_NAME.search("_".join(parts)) and (text.isupper() or "token" not in parts):
        return [Word("<secret-name>", "secret", "", text)]
    return [Word("<name>", "name", "", text) if len(parts) > 1 else Word("<literal>", "literal", "", text)]


def _plain_word(lower: str) -> Word:
    root = stem(lower)
    ending = "" if root == lower else next((each for each in ("ing", "ed", "s") if lower.endswith(each)), "")
    return Word(root, concepts().get(root, ""), ending)
