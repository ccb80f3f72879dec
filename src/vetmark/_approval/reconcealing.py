"""A lock may show what is hidden today. Read as it would be written now, it differs only where something changed."""

import re
from collections.abc import Iterable, Mapping

import msgspec

from vetmark._targets.value_parts import concealed, concealed_command, hidden_in_command, hidden_parts
from vetmark._targets.variables import REFERENCE
from vetmark._untrusted.masking import HIDDEN, Part
from vetmark._untrusted.plain_words import is_a_word, is_plain
from vetmark._untrusted.secrets import REDACTED, redact
from vetmark.model._lock import Setup

_PACKED = re.compile(rf"{re.escape(REDACTED)}~[0-9a-f]{{16}}")
_PLACE = re.compile(r"://|@[\w.-]+\.[a-z]{2,}\b[:/]|(?<![^\s=\"'])(?:/|[A-Z]:\\)\w+[/\\]")
_ADDRESS = re.compile(r"([\w+]+://)(?:.*@([\w.:-]+(?:/[\w-]*)?)|([\w.-]+)(?::\d+)?(?=[/?]|$))", re.DOTALL)


def reconcealed(old: Setup, new: Setup) -> Setup:
    """`old`, with the text of `new` wherever the two say the same, and with no secret in the rest."""
    if old == new:
        return old
    values = [part.value for part in _parts(old) if not HIDDEN.search(part.value)]

    def agreed(was: str, hidden: str, now: str | None) -> str:
        if now is None:
            return hidden
        spellings = {was, hidden, redact(hidden, values)}
        is_same = {now, _PACKED.sub(REDACTED, now)} & spellings or _hides_the_rest(now, was, hidden != was)
        return now if is_same else hidden

    def words(before: tuple[str, ...], after: tuple[str, ...]) -> tuple[str, ...]:
        # An odd word that is shown all the same is the name of the code.
        names = {
            at
            for at, hidden in enumerate(concealed_command(after))
            if hidden != after[at] and REDACTED not in after[at]
        }
        return tuple(
            was if was in after else agreed(was, redact(was) if at in names else hidden, "".join(after[at : at + 1]))
            for at, (was, hidden) in enumerate(zip(before, concealed_command(before), strict=True))
        )

    def named(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
        return {name: agreed(was, concealed(was, name), after.get(name)) for name, was in before.items()}

    settings = named(old.settings, new.settings)
    for name in {*old.secrets} & {*new.settings}:
        # Of a value with a secret in it, a lock may hold the host alone, or nothing.
        was, now = old.settings.get(name), new.settings[name]
        if not REFERENCE.fullmatch(now) and (was is None or was == host_alone(now) or _is_of_the_password(was, now)):
            settings[name] = now
    now_secret = (name for name in new.secrets if name in old.settings and HIDDEN.search(settings[name]))
    return msgspec.structs.replace(
        old,
        command=words(old.command, new.command),
        arguments=words(old.arguments, new.arguments),
        url=old.url and agreed(old.url, concealed(old.url), new.url),
        settings={name: value for name, value in settings.items() if name in new.settings or value != REDACTED},
        headers=named(old.headers, new.headers),
        options=named(old.options, new.options),
        secrets=tuple(sorted({*old.secrets, *now_secret})),
    )


def shown_no_more(old: Setup, new: Setup) -> list[str]:
    """The values that `old` has in the clear, and that `new` lacks or hides."""
    now, values = repr(new), (part.value for part in (_parts(old) if old != new else ()))
    return [value for value in values if not HIDDEN.fullmatch(value) and repr(value)[1:-1] not in now]


def shows_more(old: Setup, new: Setup) -> bool:
    return bool(shown_no_more(old, new))


def host_alone(value: str) -> str:
    """An address with nothing but where it leads. Empty for any other value."""
    address = _ADDRESS.match(value.partition("?")[0] if "@" in value.partition("?")[0] or "@" not in value else "")
    if not address:
        return ""
    return f"{address[1]}{REDACTED}@{address[2]}" if address[2] else f"{address[1]}{address[3]}/{REDACTED}"


def _is_of_the_password(was: str, now: str) -> bool:
    """Whether what was taken for the host is the part of a password between an `@` and a `?`."""
    scheme, found, host = was.partition(f"{REDACTED}@")
    could_be_a_host = len(host) > 1 and host.islower() and is_plain(host)
    return bool(found) and now.startswith(scheme) and not re.search(r"[./:]", host) and not could_be_a_host


def _hides_the_rest(now: str, was: str, is_odd: bool) -> bool:
    """Whether `now` is `was` with all of a secret gone, of which `was` lacks the beginning and shows the rest."""
    first, *others = HIDDEN.split(now)
    if not others or HIDDEN.split(was) == [first, *others] or not was.startswith(first) or not was.endswith(others[-1]):
        return False
    at = len(first)
    for number, literal in enumerate(others, 1):
        end = len(was) - len(literal) if number == len(others) else was.find(literal, at + 1)
        if end <= at or REDACTED not in was[at:end] or _PLACE.search(was[at:end]):
            return False
        if not is_odd and any(map(is_a_word, re.findall(r"[A-Za-z]{4,}", HIDDEN.sub("", was[at:end])))):
            return False
        at = end + len(literal)
    return True


def _parts(setup: Setup) -> Iterable[Part]:
    for line in (setup.command, setup.arguments):
        yield from (part for parts in hidden_in_command(line) for part in parts)
    for name, value in (("", setup.url or ""), *setup.settings.items(), *setup.headers.items(), *setup.options.items()):
        yield from hidden_parts(value, name)
