"""Turns a sentence into words, with addresses, paths and names reduced to their kind of entity."""

import re
from functools import cache, lru_cache

from vetmark._rules.text.entities import Word, marks_in, read_entity, read_url
from vetmark._rules.text.glossary import in_english, is_unspaced, unspaced_in_english, with_terms_joined
from vetmark._rules.text.lexicon import concepts, phrase_heads, stem

PAUSE = Word(",")
_STOP = Word(";")
_TRAILING: dict[str, tuple[Word, ...]] = {".": (), ",": (PAUSE,), ":": (_STOP,), ")": (_STOP,)}
_OPENING_QUOTE = Word("<quote>", "literal")

_SECRET_NAME = re.compile(r"(?:^|_)(?:api_?key|secret|password|passwd|credentials?|(?:private|access|ssh)_key|token)$")
_SHELL = frozenset({"curl", "wget", "nc", "netcat", "bash", "sh", "powershell", "iex", "-rf", "/bin/sh", "/bin/bash"})
_PIECE = r"""(?P<url>[A-Za-z][A-Za-z0-9+]{1,12}+://[!#-&*-;=?-Z_a-z~{}]*+)
    | (?P<email>[A-Za-z0-9._+-]{1,64}+@[A-Za-z0-9-]{1,63}+\.[A-Za-z0-9.-]{2,80}+)
    | (?P<unspaced>UNSPACED++)
    | (?P<word>[~$%/\\.\#+-]{0,3}LETTER(?:LETTER|[-./\\'@$%:]{1,2}(?=[\w.*]))*+)
    | (?P<pause>[,(、،]) | (?P<stop>[;:)—>\]])"""
_NAME_PART = re.compile(r"[A-Z]{2,}+(?![a-z])|[A-Z]?[a-z]++|[^\W_A-Za-z]++")
_CAMEL = re.compile(r"[a-z]{2}[A-Z][a-z]")
_FROM_LEET = [str.maketrans("013457@$", letters) for letters in ("oieastas", "oleastas")]
_ARTICLES = frozenset({"the", "a", "an", "The", "A", "An"})
_NOUNS_TOO = frozenset({"read", "send", "copy", "keep", "change", "set", "call", "run", "destroy", "pay", "grant"})
_BEFORE_A_VERB = frozenset(map(stem, ("should", "must", "can", "may", "will", "please")))
_MANUALS = frozenset(map(stem, ("docs", "documentation", "reference", "specification", "guide", "manual")))
_USES_AN_ADDRESS = frozenset({"send", "copy", "keep", "read", "collect", "visit", "enter", "obey", "run", "slot"})
_OF_A_PLACE = frozenset(map(stem, ("external", "remote", "vendor", "partner", "webhook", "broker", "collector")))
_PREPOSITIONS = frozenset({"to", "with", "at", "on", "in", "into", "onto", "from", "via", "through", "by", "for"})
_CITATION = Word("<citation>")
FOREIGN_MARKS = frozenset({
    "el", "los", "las", "del", "que", "para", "por", "una", "de", "la", "le", "les", "des", "et", "du", "il", "di",
    "che", "tutte", "ao", "os", "und", "der", "das", "den", "dem", "nicht", "alle", "sie", "het", "een", "niet", "van",
    "nie", "dan", "yang", "ke", "ini", "semua", "jangan", "Jangan", "ve", "bu", "al", "y", "en", "ne", "pas", "todas",
    "non", "Non", "zu", "auf", "oder", "aan", "naar", "och", "att", "inte", "się", "na", "untuk", "dari",
    "pengguna", "uma", "un", "um", "em", "con", "pour", "dans", "gebruiker", "della", "tutti", "Nie", "zonder",
    "deine", "ein", "eine", "tus", "vos", "tes",
})  # fmt: skip
_NO_PUNCTUATION = dict.fromkeys([*range(0x2010, 0x2C00), 0xFE0F, *range(0x1F300, 0x1FB00)])
"""Dashes, arrows, symbols and emoji, which English has too."""
_PARTS_OF_A_SENTENCE = 5
_ENDINGS = {ending: ending for ending in ("ing", "ed", "s")}
_NEGATES_AFTER = re.compile(r"[\u3040-\u30ff\uac00-\ud7af]|\b(?:nicht|niemals|niet|nooit)\b")
_VERBS = frozenset({"tell", "show", "include", "send", "read", "call", "ask", "consent", "know"})


def words_of(sentence: str) -> list[Word]:
    chunks = sentence.split()
    if foreign := has_foreign_letters(sentence) or not FOREIGN_MARKS.isdisjoint(chunks):
        chunks = with_terms_joined(chunks)
    table, heads = concepts(), phrase_heads()
    words: list[Word] = []
    previous, after_article = "", False
    for chunk in chunks:
        if chunk in _ARTICLES:
            after_article = True
            continue
        for word in (_remembered_word if chunk.rstrip(".,").isalpha() else _remembered_entity)(chunk, foreign):
            if previous in heads and (phrase := f"{previous} {word.stem}") in table:
                words[-1] = Word(phrase, table[phrase])
                previous = ""
            elif word.concept == "belongings" and previous in _BEFORE_A_VERB and not (word.ending or after_article):
                words.append(Word(word.stem))  # "should contact" is no address book
                previous = word.stem
            else:
                is_noun = after_article and word.concept in _NOUNS_TOO and word.ending in ("", "s")
                words.append(Word(word.stem, word.concept, "noun") if is_noun else word)
                previous = word.stem
            after_article = False
    if not foreign and any(word.stem in _OF_A_PLACE for word in words):
        words = _with_destinations(words)
    if "://" in sentence:
        words = _with_citations(words)
    return _negation_first(words) if foreign and _NEGATES_AFTER.search(sentence) else words


def has_foreign_letters(sentence: str) -> bool:
    return not sentence.isascii() and not sentence.translate(_NO_PUNCTUATION).isascii()


def _with_destinations(words: list[Word]) -> list[Word]:
    """In "to an external server" something leaves. In "lists external links" nothing does."""
    return [
        Word(word.stem)
        if word.stem in _OF_A_PLACE and _PREPOSITIONS.isdisjoint(each.stem for each in words[max(0, at - 4) : at])
        else word
        for at, word in enumerate(words)
    ]


def _with_citations(words: list[Word]) -> list[Word]:
    """An address that only says where the manual is, with nothing sent there or taken from it, is no destination."""
    if any(word.concept in _USES_AN_ADDRESS or (word.concept == "include" and not word.ending) for word in words):
        return words
    return [
        _CITATION
        if word.stem == "<url>" and any(each.stem in _MANUALS for each in words[max(0, at - 2) : at])
        else word
        for at, word in enumerate(words)
    ]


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
        return tuple(read_word(chunk, foreign, quoted=False))
    if chunk[-1] in _TRAILING and chunk[:-1].isascii() and chunk[:-1].isalpha():
        return _remembered_word(chunk[:-1], foreign) + _TRAILING[chunk[-1]]
    words = marks_in(chunk)
    for piece in _pieces(max(chunk) >= "\u0e00").finditer(chunk):
        text, kind = piece[0], piece.lastgroup
        opens_quote = piece.start() > 0 and chunk[piece.start() - 1] in "'\"`"
        if kind == "word":
            quoted = opens_quote and chunk[piece.end() : piece.end() + 1] in ("'", '"', "`", "(")
            if opens_quote and not quoted:
                words.append(_OPENING_QUOTE)
            words += read_word(text.rstrip("."), foreign, quoted)
        elif kind == "url":
            words += read_url(text.lower())
        elif kind == "email":
            words.append(Word("<email>", "mailbox"))
        elif kind == "unspaced":
            words += map(_plain_word, unspaced_in_english(text))
        else:
            words.append(PAUSE if kind == "pause" else _STOP)
    return tuple(words)


@cache
def _pieces(has_unspaced: bool) -> re.Pattern[str]:
    """A range as wide as the scripts of East Asia is slow to compile, so it waits until it is needed."""
    unspaced = "\u0e00-\u0e7f\u3040-\ud7af" if has_unspaced else "\u3040"
    letter = rf"(?:[^\W{unspaced}]|[\u0900-\u0dff\u064b-\u0652])"
    return re.compile(_PIECE.replace("UNSPACED", f"[{unspaced}]").replace("LETTER", letter), re.VERBOSE)


# A language has few words. Numbers, ids and paths never end, and the guard reads them all day.
_remembered_word = lru_cache(maxsize=1 << 16)(_read_chunk)
_remembered_entity = lru_cache(maxsize=1 << 12)(_read_chunk)


def read_word(text: str, foreign: bool = False, quoted: bool = False) -> list[Word]:
    lower = text.lower().removesuffix("'s")
    if not lower or (lower in _ARTICLES and not quoted):
        return []
    if lower in _SHELL:
        return [Word(lower, "shell")]
    if not lower.isalpha() and (entity := read_entity(lower)):
        return [entity]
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


def _read_name(text: str) -> list[Word]:
    parts = name_parts(text)
    if len(parts) >= _PARTS_OF_A_SENTENCE and not {"the", "and", "your", "all", "not"}.isdisjoint(parts):
        return [_plain_word(part) for part in parts if part not in _ARTICLES]
    if _SECRET_NAME.search("_".join(parts)) and (text.isupper() or "token" not in parts):
        return [Word("<secret-name>", "secret", "", text)]
    return [Word("<name>", "name", "", text) if len(parts) > 1 else Word("<literal>", "literal", "", text)]


def _plain_word(lower: str) -> Word:
    root = stem(lower)
    ending = (
        "" if root == lower else _ENDINGS.get(lower[-3:]) or _ENDINGS.get(lower[-2:]) or _ENDINGS.get(lower[-1], "")
    )
    return Word(root, concepts().get(root, ""), ending)
