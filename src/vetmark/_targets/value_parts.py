"""Takes a config's values apart, layer by layer, and says which parts are not shown to be harmless.

A value may be JSON, a URL, a connection string, a header or a command line, and each may hold the others, quoted or
encoded. One scanner reads them all, and reads on where they are cut short or malformed: a strict parser would refuse
just those URLs and strings whose password has an unexpected character.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby

from vetmark._targets.boundaries import (
    QUOTED,
    SCHEME,
    URL_IN_TEXT,
    URL_WITH_GAPS,
    is_a_keyword,
    login_end,
    match_end,
    pairs_in_url,
)
from vetmark._targets.harmless import is_host, is_path, strangeness, without_references
from vetmark._untrusted.digest import digest
from vetmark._untrusted.encodings import Decoded, packed_text, percent_decoded, unescaped
from vetmark._untrusted.masking import HIDDEN, Part, with_parts_hidden
from vetmark._untrusted.plain_words import TOO_ODD, is_a_word, is_plain
from vetmark._untrusted.secret_names import is_identifier_name, is_secret_name, is_setting, without_scheme
from vetmark._untrusted.secrets import REDACTED

MAX_LAYERS = 24
IN_A_LOGIN, IN_A_PATH = "the URL's password", "the URL's path"

_SOMEWHAT_ODD = 4
_LANDMARK = re.compile(
    rf"""(?P<url>{SCHEME})
       | (?<![^\s;,&?{{\[(=:"'])(?P<quote>\\*["']|)(?P<name>-{{0,2}}[A-Za-z_$][\w.$-]{{0,80}}+)(?P=quote)
         (?P<sign>[ \t]*=(?!=|$)[ \t]*|[ \t]*:(?!//|-|[\\/]\w)\s*)
       | (?<![^\s;,{{\[(=:])(?P<opener>["'])
       | (?P<gap>\s+)""",
    re.VERBOSE,
)
_CONNECTION = re.compile(
    r"(?i)(?:^|;)\s*(?:server|host|data source|user ?id|user(?:name)?|uid|database|driver|dsn)\s*="
)
_NEXT_PAIR = re.compile(r";\s*(?:[A-Za-z][A-Za-z ]{1,40}=|$)|$")
_BARE = re.compile(
    r"(?:(?i:bearer|basic|token)\s+)?(?:\\ |\$\{[^}]{0,200}\}|\S)*?"
    r"""(?=[;,&]\s*["']?([\w. -]{1,40})["']?\s*[=:]|;?(?:\s|$))"""
)
_JSON_SCALAR = re.compile(r"[^\s,}\]]*")
_TEXT = re.compile(r'"(?:[^"\\]|\\.)*+"')
_LIST_OF_TEXTS = re.compile(rf"\[(?:\s*{_TEXT.pattern}\s*,?)++\s*\]")
_FLAG = re.compile(r"(?:--[A-Za-z][\w-]*|-[A-Za-z][a-zA-Z_-]*)(?:=.*)?", re.DOTALL)
_WORD_AND_NUMBER = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[A-Za-z\d!#]{6,}")
_OWNERS_NAME = re.compile(r"@?[a-z]{1,15}\d{0,4}(?<!.{16})")
_STRUCTURE = re.compile(r"""[\[{]\s*(?:\\*["'{]|[\w-]+\s*[:=])""")
_MORE_THAN_A_LOGIN = re.compile(r"""://|\w[= ]\S|":|%[0-9A-F]{2}|\]~|\]@\w""")
_PERCENT_ENCODED = re.compile(r"[^%]*+(?:%[0-9A-Fa-f]{2}[^%]*+)++")
_EDGE = re.compile(r"(?<=[,;|:@/])|(?=[,;|:@/])")
_SCHEME_WORD = re.compile(r"(?i)bearer|basic|token|[=:]")
_ANNOUNCEMENT = re.compile(r"(?:--?[\w-]+=)?([\w.-]+)\s*[=:]\s*(?i:bearer|basic|token)?\s*")
_TAKES_A_LOGIN = re.compile(r"(?i)-u|(?:.*[-_.])?(?:user(?:name|info|pass|pwd)?|login|basic|creds?)")
# Not a user and a group, as `docker run --user` takes them.
_USER_AND_PASSWORD = re.compile(
    r"(?!\d+:\d+$)[\w.@\\+-]{2,}:(?!//|(?:root|nogroup|nobody|node|staff|users|www-data|docker|app|\d{1,4})$)\S+"
)
_TAKES_A_PAIR = re.compile(r"(?i)-[HDco]|--(?:[\w-]*-)?(?:headers?|set|params?|options?|define|var|config|property)")


def hidden_parts(text: str, name: str = "") -> list[Part]:
    return list(_hidden_parts(text, name))


@lru_cache(maxsize=4096)
def _hidden_parts(text: str, name: str) -> tuple[Part, ...]:
    return tuple(_apart(_value(text, name, 0)))


def hidden_in_command(words: Sequence[str]) -> list[list[Part]]:
    """For each word. A name, a quoted value or a key may run over several."""
    return list(map(list, _hidden_in_command(tuple(words))))


@lru_cache(maxsize=256)
def _hidden_in_command(words: tuple[str, ...]) -> list[list[Part]]:
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    line = " ".join(words)
    spans = [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]
    found = list(_words(line, spans, "", 0, whole=True))
    found += [part for part in _scan(line, "", 0) if part.is_named and _is_quoted(line, part)]
    by_word: list[list[Part]] = [[] for _ in words]
    index = 0
    for part in _apart(found):
        while spans[index][1] <= part.start:
            index += 1
        at = index
        while at < len(spans) and spans[at][0] < part.end:
            start, end = spans[at]
            if end > start:
                by_word[at].append(part._replace(start=max(part.start, start) - start, end=min(part.end, end) - start))
            at += 1
    return by_word


def _is_quoted(line: str, part: Part) -> bool:
    return line[part.start - 1] in "\"'" or line[part.start] == "{"


def concealed(text: str, name: str = "") -> str:
    return with_parts_hidden(text, hidden_parts(text, name))


def concealed_command(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(with_parts_hidden, words, hidden_in_command(words)))


def _apart(parts: Iterable[Part]) -> list[Part]:
    kept: list[Part] = []
    for part in sorted(parts, key=lambda part: (part.start, -part.end, not part.is_named)):
        if kept and part.start < kept[-1].end:
            kept[-1] = kept[-1]._replace(end=max(part.end, kept[-1].end))
        elif part.end > part.start:
            kept.append(part)
    return kept


def _within(text: str, start: int, end: int, name: str, depth: int) -> Iterator[Part]:
    return _moved(_value(text[start:end], name, depth + 1), start)


def _moved(parts: Iterable[Part], by: int) -> Iterator[Part]:
    return (part._replace(start=part.start + by, end=part.end + by) for part in parts)


def _decoded(decoded: Decoded, by: int, name: str, depth: int) -> Iterator[Part]:
    for part in _value(decoded.text, name, depth + 1):
        yield part._replace(start=decoded.origins[part.start] + by, end=decoded.origins[part.end] + by)


def _braced(braced: re.Match[str], name: str, depth: int) -> Iterator[Part]:
    """ODBC's way to quote. Braces around a secret go with it, as what is left would read as a variable."""
    if without_references(braced[0]):
        for part in _decoded(unescaped(braced[1], "}"), braced.start(1), name, depth):
            yield part._replace(start=braced.start(), end=braced.end()) if part.is_named else part


def _value(text: str, name: str, depth: int) -> Iterator[Part]:
    if not text or HIDDEN.fullmatch(text):
        return
    if depth > MAX_LAYERS:
        yield Part(0, len(text), name, text)
    elif text != text.strip():
        yield from _within(text, len(text) - len(text.lstrip()), len(text.rstrip()), name, depth)
    elif text[0] in "\"'" and (quoted := QUOTED[text[0]].fullmatch(text)):
        yield from _decoded(unescaped(quoted[1], text[0]), 1, name, depth)
    elif re.match(r"""[\[{]?\s*\\+["']""", text):
        yield from _decoded(unescaped(text, '"'), 0, name, depth)
    elif _names_a_secret(name, depth) and _could_be_a_secret(text):
        if not HIDDEN.fullmatch(value := without_scheme(text)):
            yield Part(len(text) - len(value), len(text), name, value, is_named=True)
    elif _TAKES_A_LOGIN.fullmatch(name) and _USER_AND_PASSWORD.fullmatch(text) and not is_host(text):
        yield from _login(text, 0, len(text), depth)
    elif re.match(SCHEME, text) and (" " not in text or URL_WITH_GAPS.fullmatch(text)):
        yield from _url(text, depth)
    else:
        yield from _scan(text, name, depth)


def _names_a_secret(name: str, depth: int) -> bool:
    # As a variable, PWD is the working folder.
    return is_secret_name(name) or name == IN_A_LOGIN or (depth > 0 and name.lower() == "pwd")


def _could_be_a_secret(text: str) -> bool:
    literal = without_references(without_scheme(text))
    is_more = re.match(SCHEME, text) or _STRUCTURE.match(text)
    return bool(re.search(r"\w", literal)) and not (is_more or is_path(literal) or is_setting(text))


def _scan(text: str, name: str, depth: int) -> Iterator[Part]:
    """Reads each pair, quotation and URL by itself, and what lies between them as words."""
    words: list[tuple[int, int]] = []
    unclosed: set[str] = set()
    is_connection = ";" in text and bool(_CONNECTION.search(text))
    is_structured = is_connection or bool(_STRUCTURE.match(text))
    has_gaps = is_structured or bool(re.search(r"\s", text))
    at = done = 0

    def quoted_at(start: int, marks: str) -> re.Match[str] | None:
        if not (mark := text[start : start + 1]) or mark not in marks or mark in unclosed:
            return None
        if not (found := QUOTED[mark].match(text, start)):
            unclosed.add(mark)
        return found

    while landmark := _LANDMARK.search(text, at):
        start, at = landmark.span()
        if landmark["url"]:
            at = match_end(URL_IN_TEXT, text, start)
            yield from _moved(_url(text[start:at], depth), start)
        elif landmark["opener"]:
            if not has_gaps or not (quoted := quoted_at(start, "\"'")):
                continue
            words += [(done, start), quoted.span()]
            at = done = quoted.end()
            continue
        elif key := landmark["name"]:
            if not (landmark["quote"] or is_structured or _is_a_name(key, landmark["sign"], start == done)):
                at = landmark.start("sign")
                continue
            if not is_plain(key):
                yield Part(*landmark.span("name"), name, key)
            value, is_secret = at, _names_a_secret(key, depth + 1)
            is_braced = (is_secret or is_connection) and "=" in landmark["sign"] and text[value + 1 : value + 2] != '"'
            if quoted := quoted_at(value, "\"'{" if is_braced else "\"'"):
                at, closer = quoted.end(), quoted[0][-1]
                yield from (
                    _braced(quoted, key, depth)
                    if closer == "}"
                    else _decoded(unescaped(quoted[1], closer), value + 1, key, depth)
                )
            elif is_secret and (listed := _LIST_OF_TEXTS.match(text, value)):
                at = listed.end()
                for item in _TEXT.finditer(text, value, at):
                    yield from _within(text, *item.span(), key, depth)
            elif not _STRUCTURE.match(text, value) and not (landmark["quote"] and text[value : value + 1] in "[{"):
                at = _bare_end(text, landmark, is_secret, is_connection)
                yield from _within(text, value, at, key, depth)
        words.append((done, start))
        done = at
    words.append((done, len(text)))
    yield from _words(text, [(start, end) for start, end in words if end > start], name, depth, whole=False)


def _is_a_name(key: str, sign: str, is_first: bool) -> bool:
    """A random password has `=` and `:` in it too, and so has `image:tag`."""
    if sign == ":":
        return is_secret_name(key) or (is_first and key.lower().startswith("x-") and is_plain(key))
    return is_secret_name(key) or is_a_word(key) or (is_first and is_plain(key) and key in (key.upper(), key.lower()))


def _bare_end(text: str, pair: re.Match[str], is_secret: bool, is_connection: bool) -> int:
    start = pair.end()
    if pair["quote"]:
        return match_end(_JSON_SCALAR, text, start)
    if is_connection:
        ends = (found for found in _NEXT_PAIR.finditer(text, start) if not is_secret or is_a_keyword(found[0]))
        return next(ends).start()
    if pair.start() == 0 and ":" in pair["sign"] and "\n" not in text and is_secret:
        return len(text)
    if re.compile(SCHEME).match(text, start):
        return match_end(URL_IN_TEXT, text, start)
    while (bare := _BARE.match(text, start)) and bare[1] and is_secret and not is_a_keyword(bare[1]):
        start = bare.end() + 1
    return bare.end() if bare else start


def _words(text: str, spans: Sequence[tuple[int, int]], name: str, depth: int, whole: bool) -> Iterator[Part]:
    """Each word may be named by those before it. `whole` words are values in their own right, as arguments are."""
    pieces: list[tuple[Part, float]] = []
    has_a_user = False
    before, announced = "", name if len(spans) == 1 or is_identifier_name(name) else ""
    for start, end in spans:
        word = text[start:end]
        own = "" if _FLAG.fullmatch(word) and is_plain(word[:12]) else announced
        if _SCHEME_WORD.fullmatch(word) and (own or word in ("Bearer", "Basic")):
            announced = own if is_secret_name(own) or len(word) == 1 else "" if own else "Authorization"
            continue
        is_layered = whole or (len(spans) > 1 and is_secret_name(own)) or (word[0] in "\"'" and word != text)
        found = list(_within(text, start, end, own, depth) if is_layered else _moved(_leaf(word, own, depth), start))
        if (
            not found
            and (before == "-p" or (before.isupper() and is_secret_name(before)))
            and _WORD_AND_NUMBER.fullmatch(word)
        ):
            # `-p` is a port or a profile too, and a variable's bare name is only passed on by `docker run -e`.
            found = [Part(start, end, before, word)]
        if not found and before in ("-p", "-P") and has_a_user and word.isalnum() and not word.isdigit():
            found = [Part(start, end, before, word)]
        has_a_user |= before in ("-u", "-U") and word[0].isalpha() and not is_path(word)
        yield from found
        is_gone = HIDDEN.fullmatch(word) or any(part.end - part.start == len(word) for part in found)
        is_loose = not found and word.isalnum()
        pieces.append((Part(start, end, own, word), TOO_ODD if is_gone else strangeness(word) if is_loose else 0))
        before, announced = word, _announced_by(word, before)
    # A key that is cut into short pieces is as odd as they are together.
    for is_odd, grouped in groupby(pieces, key=lambda piece: piece[1] >= _SOMEWHAT_ODD):
        run = list(grouped)
        if is_odd and sum(odd for _, odd in run) >= TOO_ODD:
            yield from (part for part, odd in run if odd < TOO_ODD)


def _announced_by(word: str, before: str) -> str:
    if re.fullmatch(r"--?[\w.-]+", word):
        return word
    if announcement := _ANNOUNCEMENT.fullmatch(word):
        return announcement[1]
    return word if _TAKES_A_PAIR.fullmatch(before) and re.fullmatch(r"[\w.-]+", word) else ""


def _leaf(text: str, name: str, depth: int) -> Iterator[Part]:
    if HIDDEN.fullmatch(text.strip("{}(),;")) or not re.search(r"\w", text):
        return
    if _PERCENT_ENCODED.fullmatch(text) and (decoded := percent_decoded(text)).text != text:
        yield from _decoded(decoded, 0, name, depth)
    elif (inner := packed_text(text)) is not None and not is_a_word(text):
        yield from _packed(text, inner, name, depth)
    elif strangeness(text) >= TOO_ODD:
        start, end = _odd_middle(text)
        if not HIDDEN.fullmatch(value := text[start:end]):
            is_an_id = (name == IN_A_PATH or is_identifier_name(name)) and REDACTED not in value
            yield Part(start, end, name, value, check=digest(value)[:4] if is_an_id else "")


def _packed(text: str, inner: str, name: str, depth: int) -> Iterator[Part]:
    """It cannot be hidden in part, so a digest of what is harmless in it stands for that."""
    parts = _apart(_value(inner, name, depth + 1))
    harmless = with_parts_hidden(inner, parts)
    check = digest(harmless)[:16] if _MORE_THAN_A_LOGIN.search(harmless) else ""
    if parts or not _STRUCTURE.match(inner):
        first = next((part for part in parts if part.is_named), parts[0] if parts else Part(0, 0, name, inner))
        yield first._replace(start=0, end=len(text), check=check)


def _odd_middle(text: str) -> tuple[int, int]:
    """Leaves the hosts, paths and words at both ends, as in `user:KEY@host/database`."""
    pieces = _EDGE.split(text)

    def firm_length(side: Iterable[str]) -> int:
        length = firm = 0
        for piece in side:
            is_firm = is_host(piece) or (
                len(piece) > 3 and is_a_word(piece) and piece[1:].islower() and "[" not in piece
            )
            if not is_firm and len(piece) > 1 and not (piece.isdigit() and len(piece) < 6):
                break
            if is_firm or (firm and not piece.isalnum()) or piece.isdigit():
                firm = length + len(piece) if is_firm or firm else 0
            length += len(piece)
        return firm

    start, end = firm_length(pieces), len(text) - firm_length(reversed(pieces))
    return (start, end) if start < end else (0, len(text))


def _url(text: str, depth: int) -> Iterator[Part]:
    start = text.index("://") + 3
    if (end := login_end(text, start)) is not None:
        yield from _login(text, start, end, depth)
        start = end + 1
    pairs = list(pairs_in_url(text, start))
    path_end = pairs[0].start() if pairs else len(text)
    is_a_file = text.startswith(("file:", "sqlite", "unix:")) and is_path(text[start:path_end])
    for segment in re.compile(r"(?<=/)[^/]+").finditer(text, start + 1, start if is_a_file else path_end):
        if not _OWNERS_NAME.fullmatch(segment[0]):
            yield from _moved(_leaf(segment[0], IN_A_PATH, depth + 1), segment.start())
    for pair, end in zip(pairs, [*(each.start() for each in pairs[1:]), len(text)], strict=False):
        key, value = pair[1] or "", text[pair.end() : end]
        if not is_plain(key):
            yield Part(*pair.span(1), "", key)
        if pair[0].startswith(";") and (braced := QUOTED["{"].fullmatch(value.removesuffix(";"))):
            yield from _moved(_braced(braced, key, depth), pair.end())
        elif without_references(value):
            yield from _decoded(percent_decoded(value), pair.end(), key, depth)


def _login(text: str, start: int, end: int, depth: int) -> Iterator[Part]:
    user = match_end(re.compile(r"(?:\$\{[^}]*\}|[^:])*"), text[:end], start)
    yield from _moved(_leaf(text[start:user], "", depth + 1), start)
    password = text[user + 1 : end]
    if without_references(password) and not HIDDEN.fullmatch(password):
        # A client would connect to what follows an earlier `@`, so a change of that must not go unseen.
        other = re.match(r"[^/?#]*@((?:[^\s/?#@]*[.%\x80-\U0010ffff][^/?#@]*|[\dxa-f]{8,})(?::\d+)?[/?#].*)", password)
        check = digest(other[1])[:4] if other else ""
        yield Part(user + 1, end, IN_A_LOGIN, percent_decoded(password).text, is_named=True, check=check)
