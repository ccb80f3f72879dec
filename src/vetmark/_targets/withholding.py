"""Which parts of one entry's words are hidden, and what takes their place in a report, the lock and the sandbox."""

import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote

from vetmark._targets.entry import Entry, Invocation, Secret, Word
from vetmark._targets.value_parts import hidden_in_command, hidden_parts
from vetmark._targets.variables import placeholder
from vetmark._untrusted.digest import digest
from vetmark._untrusted.masking import HIDDEN, Part, with_parts_as, with_parts_hidden
from vetmark._untrusted.secrets import REDACTED
from vetmark.model._subject import Archive, Folder

_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NAMES_A_PLACE = re.compile(r"""(?i)://|\b(?:host|server|source|path)\\*["']?\s*[=:]|\]@\w|\]~""")
_LOGIN_OR_QUERY = re.compile(r"(?<=://)[^/]*@|://[^/]*:.*@|\?.*")


class Withholding:
    """The names of the server, its package and its program say what runs, and are shown however odd they are."""

    def __init__(self, entry: Entry, invocation: Invocation, secrets: Sequence[Secret] = ()) -> None:
        self._secrets = [secret for secret in secrets if not secret.decoded]
        self._names = "\n".join([entry.name, *_names_of_the_code(invocation)])

    def in_value(self, name: str, text: str) -> list[Part]:
        return self._withheld(hidden_parts(text, name))

    def in_command(self, texts: Sequence[str]) -> list[list[Part]]:
        return list(map(self._withheld, hidden_in_command(texts)))

    def shown(self, word: Word, name: str = "") -> str:
        return self._shown(word, self.in_value(name, word.text))

    def shown_command(self, words: Sequence[Word]) -> tuple[str, ...]:
        return tuple(map(self._shown, words, self.in_command([word.text for word in words])))

    def for_the_sandbox(self, word: Word, text: str, parts: Sequence[Part]) -> str:
        """`text` is the word with its variables filled in, and `parts` are its own."""
        return self._replaced(word, text, parts, lambda part: placeholder(part.name), _stand_in)

    def holds_a_secret(self, name: str, word: Word) -> bool:
        return bool(self._held_in(word)) or any(part.is_named for part in self.in_value(name, word.text))

    def _withheld(self, parts: Sequence[Part]) -> list[Part]:
        return [part for part in parts if part.is_named or part.value not in self._names]

    def _shown(self, word: Word, parts: Sequence[Part]) -> str:
        is_placed = {part.value for part in parts}.__contains__
        own = (secret.value.text for secret in self._secrets if secret.value.pointer == word.pointer)
        if any(text not in word.text and not is_placed(text) for text in own):
            # Quotes or an encoding hide which part of the word it is.
            return next((part.shown for part in parts if part.end - part.start == len(word.text)), REDACTED)
        return self._replaced(word, word.text, parts, lambda part: part.shown, lambda part: part.shown)

    def _replaced(
        self, word: Word, text: str, parts: Sequence[Part], named: Callable[[Part], str], other: Callable[[Part], str]
    ) -> str:
        stand_ins: dict[Part, str] = {}
        for secret in self._held_in(word):
            for start, end in _places(secret.value.text, text):
                found = Part(start, end, secret.name, secret.value.text, check=_check(text, start, end, parts))
                stand_ins[found] = named(found)
        taken = {(each.start, each.end) for each in stand_ins}
        stand_ins |= {
            part: (named if part.is_named else other)(part) for part in parts if (part.start, part.end) not in taken
        }
        return with_parts_as(text, stand_ins)

    def _held_in(self, word: Word) -> list[Secret]:
        """A password of `postgres` is a secret where it was found, and only a word elsewhere."""
        return [
            secret
            for secret in self._secrets
            if secret.value.text in word.text and (secret.value.pointer == word.pointer or _is_distinctive(secret))
        ]


def stand_in_for(value: str) -> str:
    """What the sandbox gets for a value that may be no secret at all. It is no decoy, so a server may repeat it."""
    if _UUID.fullmatch(value):
        return "a1a1a1a1-a1a1-41a1-a1a1-a1a1a1a1a1a1"
    return (("1" if value.isdigit() else "a1") * len(value))[: len(value)]


def _stand_in(part: Part) -> str:
    return part.value if HIDDEN.fullmatch(part.value) else stand_in_for(part.value)


def _is_distinctive(secret: Secret) -> bool:
    return len(secret.value.text) >= 12 and secret.likelihood != "unlikely"


def _check(text: str, start: int, end: int, parts: Sequence[Part]) -> str:
    """Where all of a value is taken for the secret, a digest stands for the hosts and paths in it."""
    inside = [each for each in parts if start <= each.start and each.end <= end]
    if len(inside) == 1 and (inside[0].start, inside[0].end) == (start, end):
        return inside[0].check if len(inside[0].check) > 4 else ""
    harmless = with_parts_hidden(text[:end], inside)[start:]
    return digest(harmless)[:16] if inside and _NAMES_A_PLACE.search(unquote(unquote(harmless))) else ""


def _places(secret: str, text: str) -> Iterator[tuple[int, int]]:
    is_a_short_password = f":{secret}@" in text and len(secret) < 12
    pattern = f"(?<=:){re.escape(secret)}(?=@)" if is_a_short_password else re.escape(secret)
    return (found.span() for found in re.finditer(pattern, text))


def _names_of_the_code(invocation: Invocation) -> Iterator[str]:
    yield from (_LOGIN_OR_QUERY.sub("", download.spec.text) for download in invocation.downloads)
    yield from (command[0].text for command in invocation.commands if not re.search(r"[\s=]|://", command[0].text))
    yield from filter(None, [invocation.program, invocation.module])
    yield from (each for each in invocation.also_install if "://" not in each)
    match invocation.source:
        case Folder(path, entry):
            yield str(entry or path)
        case Archive(path):
            yield str(path)
