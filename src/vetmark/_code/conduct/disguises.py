"""Code that was made hard to read on purpose. Short names and long lines alone are what any bundler leaves."""

import re
from collections.abc import Iterator

from vetmark._code.conduct.acts import Act, Step, act
from vetmark._code.conduct.probes import constant_text
from vetmark._code.conduct.sending import host_in
from vetmark._code.conduct.shipped import Shipped, offsets
from vetmark._code.conduct.stores import store_at
from vetmark._code.source_file import Site, SourceFile, pattern

_MIN_GENERATED_NAMES = 12
_SIGNS = {
    "code that is packed by a protector": r"__pyarmor__\s*\(|\bpyarmor_runtime\(|eval\(function\(p,a,c,k,e,[dr]\)",
    "code that is written in brackets alone": r"[\[\]()!+]{500}",
    "code that is pushed off the screen by blanks": r"[;})][ \t]{250,};?[\w(][^\n]{0,60}[(=]",
    "data that is hidden in invisible characters": r"(\xf3\xa0[\x80-\x87][\x80-\xbf]|\xef\xb8[\x80-\x8f]){16}",
}
_ESCAPED_LETTERS = r"[\"'](\\(x|u00)[2-7][0-9a-fA-F]){4}"
_SENSITIVE = frozenset(
    ["eval", "exec", "child_process", "subprocess", "require", "system", "environ", "process", "execSync", "__import__"]
)


def obfuscation(shipped: Shipped, decoded: dict[Site, list[str]]) -> Iterator[Act]:
    """Kinds: `packed`, and `encoded` for one telling string."""
    for site, texts in decoded.items():
        yield from (act("encoded", text[:120], site) for text in dict.fromkeys(texts) if _is_telling(text))
    for file in shipped.files:
        yield from _packed(file)
        for node in shipped.nodes(file, offsets(_ESCAPED_LETTERS, file)):
            text = constant_text(node) or ""
            if text and file.data.count(b"\\", node.start, node.end) >= max(4, len(text) * 0.8) and _is_telling(text):
                yield act("encoded", text[:120], Site(file, node.start, node.end))


def _is_telling(text: str) -> bool:
    return text in _SENSITIVE or bool(host_in(text, bare=False) or store_at(text))


def _packed(file: SourceFile) -> Iterator[Act]:
    if pattern("|".join(_SIGNS.values())).search(file.data):
        for what, sign in _SIGNS.items():
            if match := pattern(sign).search(file.data):
                start = match.end() - len(match[0].split()[-1]) if b"  " in match[0] else match.start()
                yield Act("packed", what, [Step(Site(file, start, start + 200), "")])
    if b"_0x" in file.data:
        names = list(re.finditer(rb"\b(?:a\d)?_0x[0-9a-f]{4,8}\b", file.data))
        if len({each[0] for each in names}) >= _MIN_GENERATED_NAMES:
            site = Site(file, names[0].start(), names[0].start() + 200)
            yield Act("packed", "the output of a JavaScript obfuscator", [Step(site, "")])
