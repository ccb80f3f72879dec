"""Finds the secrets that a config's entry spells out."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from vetmark._targets.bare_passwords import bare_passwords
from vetmark._targets.entry import Entry, Invocation, Secret, Word, values_of
from vetmark._targets.shell_words import split_words
from vetmark._targets.value_parts import IN_A_PATH, hidden_in_command, hidden_parts
from vetmark._targets.variables import REFERENCE, fill
from vetmark._targets.withholding import Withholding
from vetmark._untrusted.masking import HIDDEN, Part
from vetmark._untrusted.plain_words import is_plain
from vetmark._untrusted.secret_names import is_placeholder, is_secret_name, is_setting, without_scheme
from vetmark._untrusted.secrets import find_tokens, find_url_secrets
from vetmark.model._options import Options

# NAME=value, `Name: value` and "name": "value", as in flags, headers, connection strings and JSON given as text.
_NAME = re.compile(r"""(?:^|(?<=[\s;,{"'=]))(-{0,2}[A-Za-z][\w.-]{0,80}+)["']?\s?(?:=|:(?!//))\s?""")
_VALUE = re.compile(r""""(?P<quoted>[^"]++)"|(?P<bare>(?i:bearer\s|basic\s|token\s)?[^\s;"']++)""")
_PATH = re.compile(r"(?:[.~]{0,2}|[A-Za-z]:)[/\\][^+=]*$|[\w./\\-]*\.(?:json|pem|key|txt|env|ya?ml|p12|crt)$")
_OPAQUE = re.compile(r"[A-Za-z0-9_+=-]{32,}")
_IDENTIFIER_NAME = re.compile(r"(?i)(?:id|ids|hash|sha\d*|digest|name|ref|model|address|public_?key)$")
_CURL = re.compile(r"(?i)(?:^|[/\\])curl(?:\.exe)?$")
_CURL_LOGIN = re.compile(r"-[A-Za-z]*[uU]|--(?:proxy-)?user")
# Whoever knows the address of a webhook or a hosted RPC node can use it.
_KEYED_ADDRESS = re.compile(r"(?i)hook|rpc")
_KEY_IN_PATH = re.compile(r"https?://[^?#]+/((?=[\w-]*\d)[\w-]{20,})/?(?:[?#]|$)")
_MOST_COMPARED = 100
_FREE_TEXT = ("description", "name", "type", "command", "cwd", "$schema")


def secrets_of(entry: Entry, invocation: Invocation) -> tuple[Secret, ...]:
    found: list[Secret] = []
    lines = {pieces[0] for pieces in invocation.scripts if pieces} | set(entry.command[:1])
    for mapping in (entry.env, invocation.env, entry.headers, invocation.headers):
        for name, word in mapping.items():
            found += _in_value(name, word)
    for command in (list(entry.command), *invocation.commands, *map(split_words, entry.helpers)):
        found += _in_command(command, lines)
    found += _unnamed(invocation.arguments, found)
    for word in (*entry.helpers, *filter(None, [entry.url])):
        found += _within("the URL" if word is entry.url else "a helper command", word)
    if invocation.url:
        found += in_url_path(invocation.url)
    for key, word in entry.others:
        found += _within(key or "the entry", word) if key in _FREE_TEXT else _in_value(key, word, guess=False)

    unique: dict[Word, Secret] = {}
    for secret in sorted(found, key=lambda secret: (secret.likelihood, not secret.is_token)):
        unique.setdefault(secret.value, secret)
    return (*unique.values(), *_not_yet_found(_parts_of(entry, invocation), unique))


def given_secrets(options: Options) -> list[str]:
    """The secret values in the user's own flags, which a server may repeat."""
    found = [each for name, text in options.env.items() for each in _in_value(name, Word(text, ""))]
    for words in (options.command, options.arguments):
        found += _in_command([Word(text, "") for text in words])
    found += _unnamed([Word(text, "") for text in options.arguments], found)
    parts = [(Word(text, ""), hidden_parts(text, name)) for name, text in (options.env | options.headers).items()]
    for words in (options.command, options.arguments):
        parts += zip((Word(text, "") for text in words), hidden_in_command(words), strict=True)
    return list(values_of([*found, *_not_yet_found(parts, [each.value for each in found])]))


def secrets_in_target(target: str) -> tuple[str, ...]:
    """Those of a URL that the user typed. A repository's path is its name."""
    word, is_a_repository = Word(target, ""), target.startswith("git+")
    found = [Secret("the URL", word.saying(token.value)) for token in find_url_secrets(target)]
    found += () if is_a_repository else in_url_path(word)
    parts = hidden_parts(target) if "://" in target else []
    parts = [part for part in parts if not (is_a_repository and part.name == IN_A_PATH)]
    return values_of([*found, *_not_yet_found([(word, parts)], [each.value for each in found])])


def looks_like_a_key(name: str, value: str) -> bool:
    return _looks_random(value) and not _IDENTIFIER_NAME.search(name)


def _parts_of(entry: Entry, invocation: Invocation) -> Iterator[tuple[Word, list[Part]]]:
    withholding = Withholding(entry, invocation)
    for command in (entry.command, *invocation.commands):
        yield from zip(command, withholding.in_command([word.text for word in command]), strict=True)
    named = [*entry.env.items(), *invocation.env.items(), *entry.headers.items(), *invocation.headers.items()]
    named += [*entry.others, *(("", word) for word in (*entry.helpers, entry.url, invocation.url) if word)]
    yield from ((word, withholding.in_value(name, word.text)) for name, word in dict.fromkeys(named))


def _not_yet_found(parts: Iterable[tuple[Word, list[Part]]], known: Iterable[Word]) -> Iterator[Secret]:
    """What taking the values apart adds. More of a secret that was found already is hidden, and is no second one."""
    texts: dict[str, set[str]] = {}
    for word in known:
        texts.setdefault(word.pointer, set()).add(word.text)
    for word, part in ((word, part) for word, its_parts in parts for part in its_parts):
        spelled, there = word.text[part.start : part.end], texts.setdefault(word.pointer, set())
        if spelled in there or fill(spelled, {}) in there or HIDDEN.search(spelled):
            continue
        secret = Secret(part.name or "an argument", word.saying(spelled), likelihood="unknown", decoded=part.value)
        if is_placeholder(part.value) and is_plain(part.value):
            secret = secret._replace(likelihood="unlikely")
        elif len(there) <= _MOST_COMPARED and any(text in spelled or text in part.value for text in there):
            pass
        elif token := next(iter(find_tokens(part.value)), None):
            secret = secret._replace(likelihood="certain", kind=token.kind, is_token=True)
        elif part.is_named and not REFERENCE.fullmatch(part.value) and not is_placeholder(part.value):
            secret = secret._replace(likelihood="certain")
        there.add(spelled)
        yield secret


def _in_command(command: Sequence[Word], shell_lines: Collection[Word] = ()) -> Iterator[Secret]:
    for word in command:
        yield from _within("an argument", word)
    for flag, value in pairwise(command):
        if re.fullmatch(r"--?[\w-]+", flag.text) and not value.text.startswith("-"):
            yield from _by_name(flag.text, value)
    for word in command:
        name, equals, assigned = word.text.partition("=")
        if equals and word not in shell_lines and re.fullmatch(r"[\w.-]+", name):
            yield from _by_name(name, word.saying(assigned))
    # Elsewhere `-u a:b` is a user and a group.
    if command and _CURL.search(command[0].text):
        for flag, value in pairwise(command):
            if _CURL_LOGIN.fullmatch(flag.text):
                yield from _by_name("password", value.saying(value.text.partition(":")[2]))


def _unnamed(arguments: Sequence[Word], found: Sequence[Secret]) -> list[Secret]:
    known = {secret.value for secret in found}
    return [
        Secret("an argument", word, likelihood="possible")
        for word in bare_passwords(arguments)
        if word not in known and not is_placeholder(word.text)
    ]


def _in_value(name: str, word: Word, guess: bool = True) -> Iterator[Secret]:
    inside = list(_within(name or "the entry", word))
    # A part of the value is the secret where the value is an address or a JSON object, and the whole of it otherwise.
    if not inside or not re.match(r"\{|[\w+]+://", word.text):
        yield from _by_name(name, word)
    yield from inside
    if not inside and _KEYED_ADDRESS.search(name) and (key := _KEY_IN_PATH.match(word.text)):
        yield Secret(name, word.saying(key[1]), likelihood="unlikely" if is_placeholder(key[1]) else "possible")
    if guess and looks_like_a_key(name, word.text):
        yield Secret(name, word, likelihood="possible")


def _by_name(name: str, word: Word) -> Iterator[Secret]:
    if not is_secret_name(name):
        return
    value = without_scheme(fill(word.text, {}))
    literal = REFERENCE.sub("", value)
    is_address = value.startswith(("http://", "https://"))
    if not re.search(r"\w", literal) or is_address or _PATH.match(literal) or is_setting(value):
        return
    if literal != value or is_placeholder(value):
        yield Secret(name, word.saying(value), likelihood="unlikely")
    else:
        kind = next((token.kind for token in find_tokens(value)), "")
        yield Secret(name, word.saying(value), kind, is_token=bool(kind))


def _within(name: str, word: Word) -> Iterator[Secret]:
    text = fill(word.text, {})
    done = 0
    for pair in _NAME.finditer(text):
        at = pair.end()
        if at > done and is_secret_name(pair[1]) and (value := _VALUE.match(text, at)):
            done = value.end()
            yield from _by_name(pair[1], word.saying(value["quoted"] or value["bare"]))
    for token in find_tokens(text):
        yield Secret(name, word.saying(token.value), token.kind, is_token=True)
    for token in find_url_secrets(text):
        if not REFERENCE.search(token.value):
            yield Secret(name, word.saying(token.value), token.kind)


def in_url_path(url: Word) -> Iterator[Secret]:
    """Hosted servers often hand out an address that is itself the credential."""
    for segment in url.text.partition("?")[0].split("/")[3:]:
        if _looks_random(segment):
            yield Secret("the URL", url.saying(segment), likelihood="possible")


def _looks_random(text: str) -> bool:
    if not _OPAQUE.fullmatch(text) or is_placeholder(text):
        return False
    changes = sum(one.isdigit() != other.isdigit() for one, other in pairwise(text))
    return changes >= 6
