"""What a release's authors wrote for its users."""

import re
from contextlib import suppress

from vetmark._untrusted.files import decode_lossily, read_head
from vetmark.errors import InputError
from vetmark.model._release import Release

_README = re.compile(r"(?i)readme[^/]*|PKG-INFO|[^/]+-info/METADATA")
_MOST_FILES = 4
_LONGEST = 2**19


def readme_of(release: Release, names: re.Pattern[str] = _README) -> str:
    """Its READMEs as one text. A wheel has its own in its metadata."""
    texts = []
    for file in list(filter(names.fullmatch, release.files))[:_MOST_FILES]:
        with suppress(InputError):
            data = read_head(release.root / file, _LONGEST)
            texts.append(decode_lossily(data))
    return "\n".join(texts)
